// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Parses the convolution commands of AMD's MIOpenDriver.

#include "ProblemParsers.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace mlir::convnd;
using runtime::error;
using runtime::Result;
using runtime::Status;

namespace {
struct Flag {
  char letter;
  StringLiteral name, fallback;
};

struct Operator {
  StringLiteral name, operandType, resultType;
};
} // namespace

// clang-format off
static constexpr Flag kFlags[] = {
    {'n', "batchsize", "100"},   {'c', "in_channels", "3"},   {'k', "out_channels", "32"},
    {'!', "in_d", "32"},         {'H', "in_h", "32"},         {'W', "in_w", "32"},
    {'@', "fil_d", "3"},         {'y', "fil_h", "3"},         {'x', "fil_w", "3"},
    {'$', "pad_d", "0"},         {'p', "pad_h", "0"},         {'q', "pad_w", "0"},
    {'#', "conv_stride_d", "1"}, {'u', "conv_stride_h", "1"}, {'v', "conv_stride_w", "1"},
    {'^', "dilation_d", "1"},    {'l', "dilation_h", "1"},    {'j', "dilation_w", "1"},
    {'I', "in_layout", ""},      {'f', "fil_layout", ""},     {'O', "out_layout", ""},
    {'g', "group_count", "1"},   {'_', "spatial_dim", "2"},   {'m', "mode", "conv"},
    {'F', "forw", "1"},          {'b', "bias", "0"},          {'z', "pad_mode", "default"},
    {'%', "trans_output_pad_d", "0"},
    {'Y', "trans_output_pad_h", "0"},
    {'X', "trans_output_pad_w", "0"}};
// clang-format on

/// Flags that say how to run a problem, rather than which one.
static constexpr StringLiteral kIgnoredLetters = "tViwsSPodeaDCrZLGEM";
static constexpr StringLiteral kIgnoredNames[] = {"time",
                                                  "verify",
                                                  "iter",
                                                  "wall",
                                                  "search",
                                                  "solution",
                                                  "printconv",
                                                  "dump_output",
                                                  "in_data",
                                                  "weights",
                                                  "in_bias",
                                                  "dout_data",
                                                  "verification_cache",
                                                  "pad_val",
                                                  "tensor_vect",
                                                  "vector_length",
                                                  "gpubuffer_check",
                                                  "gpualloc",
                                                  "init_output_nan",
                                                  "math_type"};

static constexpr Operator kOperators[] = {
    {"conv", "f32", "f32"},          {"convfp16", "f16", "f16"},
    {"convbfp16", "bf16", "bf16"},   {"convfp64", "f64", "f64"},
    {"convint8", "i8", "i32"},       {"convfp8", "f8E4M3FN", "f8E4M3FN"},
    {"convbfp8", "f8E5M2", "f8E5M2"}};

using Flags = llvm::StringMap<StringRef>;

static Result<Flags> parseFlags(ArrayRef<StringRef> words) {
  Flags flags;
  for (const Flag &flag : kFlags)
    flags[flag.name] = flag.fallback;
  for (size_t i = 0; i < words.size(); ++i) {
    auto [word, value] = words[i].split('=');
    char letter = word.size() == 2 && word[0] == '-' ? word[1] : '\0';
    StringRef name = word.starts_with("--") ? word.drop_front(2) : "";
    const Flag *flag = llvm::find_if(kFlags, [&](const Flag &flag) {
      return flag.letter == letter || flag.name == name;
    });
    if (flag == std::end(kFlags) && !kIgnoredLetters.contains(letter) &&
        !llvm::is_contained(kIgnoredNames, name))
      return error("unknown MIOpenDriver flag '", word, "'");
    if (value.empty() && i + 1 == words.size())
      return error("the flag '", word, "' needs a value");
    if (value.empty())
      value = words[++i];
    if (flag != std::end(kFlags))
      flags[flag->name] = value;
  }
  return flags;
}

static Status getNumber(const Flags &flags, const Twine &name, int64_t least,
                        int64_t &value) {
  return parseNumber("--" + name.str(), flags.lookup(name.str()), least, value);
}

static Status addAxis(const Flags &flags, StringRef axisName,
                      ProblemLine &problem) {
  ProblemLine::Axis &axis = problem.axes.emplace_back();
  int64_t outputPadding = 0;
  CONVND_TRY(getNumber(flags, "in_" + axisName, 1, axis.input));
  CONVND_TRY(getNumber(flags, "fil_" + axisName, 1, axis.filter));
  CONVND_TRY(getNumber(flags, "conv_stride_" + axisName, 1, axis.stride));
  CONVND_TRY(getNumber(flags, "dilation_" + axisName, 1, axis.dilation));
  CONVND_TRY(getNumber(flags, "pad_" + axisName, 0, axis.padLow));
  CONVND_TRY(
      getNumber(flags, "trans_output_pad_" + axisName, 0, outputPadding));
  axis.padHigh = axis.padLow - (problem.isTransposed ? outputPadding : 0);

  StringRef mode = flags.lookup("pad_mode");
  if (!llvm::is_contained({"default", "same", "valid"}, mode))
    return error("--pad_mode is '", mode, "', not default, same or valid");
  if (mode == "default" || problem.isTransposed)
    return {};
  int64_t lastStart = (axis.input - 1) / axis.stride * axis.stride;
  int64_t total =
      mode == "same"
          ? std::max<int64_t>(lastStart + axis.getSpan() - axis.input, 0)
          : 0;
  axis.padLow = total / 2;
  axis.padHigh = total - axis.padLow;
  return {};
}

/// `roles` are what MIOpen's N and C stand for in this tensor.
static Status getLayout(const Flags &flags, StringRef name, StringRef roles,
                        size_t rank, std::string &layout) {
  std::string plain = rank == 3 ? "NCDHW" : "NCHW";
  std::string given =
      flags.lookup(name).empty() ? plain : flags.lookup(name).upper();
  if (!std::is_permutation(given.begin(), given.end(), plain.begin(),
                           plain.end()))
    return error("--", name, " is '", given, "', which is not an order of ",
                 plain);
  for (char letter : given)
    layout += (roles.str() + "012")[plain.find(letter)];
  return {};
}

Result<ProblemLine> convnd::parseMIOpen(ArrayRef<StringRef> words) {
  const Operator *op = llvm::find_if(
      kOperators, [&](const Operator &op) { return op.name == words[0]; });
  if (op == std::end(kOperators))
    return error(
        "unknown MIOpenDriver operation '", words[0], "'; there are: ",
        llvm::join(llvm::map_range(
                       kOperators,
                       [](const Operator &op) -> StringRef { return op.name; }),
                   ", "));
  Result<Flags> parsed = parseFlags(words.drop_front());
  CONVND_TRY(parsed);
  const Flags &flags = *parsed;

  ProblemLine problem;
  problem.inputType = problem.filterType = op->operandType;
  problem.resultType = op->resultType;
  int64_t rank = 0, passes = 0, bias = 0;
  CONVND_TRY(getNumber(flags, "batchsize", 0, problem.n));
  CONVND_TRY(getNumber(flags, "in_channels", 1, problem.c));
  CONVND_TRY(getNumber(flags, "out_channels", 1, problem.k));
  CONVND_TRY(getNumber(flags, "group_count", 1, problem.groups));
  CONVND_TRY(getNumber(flags, "spatial_dim", 0, rank));
  CONVND_TRY(getNumber(flags, "forw", 0, passes));
  CONVND_TRY(getNumber(flags, "bias", 0, bias));
  if (rank != 2 && rank != 3)
    return error("--spatial_dim is ", rank, ", not 2 or 3");
  constexpr int64_t kAllPasses = 7;
  if (passes > kAllPasses)
    return error("--forw is ", passes,
                 "; it adds up 1 (forward), 2 (input gradient) and 4 (filter "
                 "gradient), or is 0 for all");
  StringRef mode = flags.lookup("mode");
  if (mode != "conv" && mode != "trans")
    return error("--mode is '", mode, "', not conv or trans");
  problem.isTransposed = mode == "trans";
  problem.passes = passes ? passes : kAllPasses;
  problem.hasBias = bias != 0;

  for (int64_t i = 3 - rank; i < 3; ++i)
    CONVND_TRY(addAxis(flags, StringRef("dhw").substr(i, 1), problem));
  CONVND_TRY(getLayout(flags, "in_layout", "nC", rank, problem.inputLayout));
  CONVND_TRY(getLayout(flags, "fil_layout", problem.isTransposed ? "Ck" : "Kc",
                       rank, problem.filterLayout));
  CONVND_TRY(getLayout(flags, "out_layout", "nK", rank, problem.resultLayout));
  return problem;
}
