// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Parses the convolution descriptors and options of oneDNN's benchdnn.

#include "ProblemParsers.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::convnd;
using runtime::error;
using runtime::Result;
using runtime::Status;

using Fields = llvm::StringMap<int64_t>;

/// The quantities of an axis; each is followed by d, h or w.
static constexpr StringLiteral kAxisFields = "iokspd";

/// Options that say how to run a problem, rather than which one.
static constexpr StringLiteral kIgnoredOptions[] = {"alg",
                                                    "allow-enum-tags-only",
                                                    "attr-scratchpad",
                                                    "cold-cache",
                                                    "conv",
                                                    "engine",
                                                    "fast-ref",
                                                    "fix-times-per-prb",
                                                    "max-ms-per-prb",
                                                    "mode",
                                                    "mode-modifier",
                                                    "perf-template",
                                                    "reset",
                                                    "skip-impl",
                                                    "verbose"};

static Result<Fields> parseFields(StringRef text) {
  Fields fields;
  // `n` begins the problem's name, and `*` a count of repeats.
  for (; !text.empty() && text[0] != 'n' && text[0] != '*';
       text = text.ltrim('_')) {
    StringRef name = text.take_while(llvm::isAlpha);
    StringRef digits = text.drop_front(name.size()).take_while([](char c) {
      return llvm::isDigit(c) || c == '-';
    });
    bool isOfAxis = name.size() == 2 && kAxisFields.contains(name[0]) &&
                    StringRef("dhw").contains(name[1]);
    if (!isOfAxis && !llvm::is_contained({"g", "mb", "ic", "oc"}, name))
      return error("'", text,
                   "' begins with no field of a benchdnn descriptor, and the "
                   "line is no MIOpenDriver command");
    int64_t least = name[0] == 'p'                   ? -INT32_MAX
                    : name[0] == 'd' || name == "mb" ? 0
                                                     : 1;
    CONVND_TRY(parseNumber(name, digits, least, fields[name]));
    text = text.drop_front(name.size() + digits.size());
  }
  return fields;
}

static Status addAxis(const Fields &fields, char name, ProblemLine &problem) {
  auto get = [&](char field) -> std::optional<int64_t> {
    auto found = fields.find(std::string{field, name});
    return found == fields.end() ? std::nullopt : std::optional(found->second);
  };
  std::optional<int64_t> input = get('i'), filter = get('k'), output = get('o');
  if (!input || !filter)
    return error("the descriptor needs ", std::string{input ? 'k' : 'i', name});
  ProblemLine::Axis axis{*input, *filter, get('s').value_or(1),
                         get('d').value_or(0) + 1};
  axis.padLow = axis.padHigh = get('p').value_or(0);
  if (output) {
    auto [wide, narrow] = problem.isTransposed ? std::pair(*output, *input)
                                               : std::pair(*input, *output);
    int64_t total = (narrow - 1) * axis.stride + axis.getSpan() - wide;
    axis.padLow = get('p').value_or(total / 2);
    // Equal paddings are kept where they give the same number of windows.
    int64_t unused = 2 * axis.padLow - total;
    axis.padHigh = !problem.isTransposed && unused >= 0 && unused < axis.stride
                       ? axis.padLow
                       : total - axis.padLow;
  }
  problem.axes.push_back(axis);
  return {};
}

static Status parseDescriptor(StringRef text, ProblemLine &problem) {
  Result<Fields> fields = parseFields(text);
  CONVND_TRY(fields);
  if (!fields->contains("ic") || !fields->contains("oc"))
    return error("the descriptor needs ic and oc");
  problem.c = fields->lookup("ic");
  problem.k = fields->lookup("oc");
  problem.n = fields->try_emplace("mb", 2).first->second;
  problem.groups = fields->try_emplace("g", 1).first->second;

  // The first axis that is named sets the rank. A later one that is left out
  // repeats the one before it.
  char source = '\0';
  for (char name : StringRef("dhw")) {
    if (llvm::any_of(kAxisFields, [&](char field) {
          return fields->contains(std::string{field, name});
        }))
      source = name;
    if (source)
      CONVND_TRY(addAxis(*fields, source, problem));
  }
  return source ? Status() : error("the descriptor needs iw, ih or id");
}

static Status parseTypes(StringRef text, ProblemLine &problem) {
  SmallVector<std::string> types;
  for (StringRef name : llvm::split(text, ':')) {
    types.push_back(llvm::StringSwitch<StringRef>(name)
                        .Cases({"f64", "f32", "f16", "bf16"}, name)
                        .Case("f8_e4m3", "f8E4M3FN")
                        .Case("f8_e5m2", "f8E5M2")
                        .Case("s8", "i8")
                        .Case("u8", "ui8")
                        .Case("s32", "i32")
                        .Default("")
                        .str());
    if (types.back().empty())
      return error("unknown type '", name, "' in --dt");
  }
  if (types.size() != 1 && types.size() != 3)
    return error("--dt takes one type, or three as SRC:WEI:DST");
  problem.inputType = types.front();
  problem.filterType = types[types.size() / 2];
  problem.resultType = types.back();
  return {};
}

/// `plain` is the tensor's layout in oneDNN's logical order, which a tag such
/// as acdb permutes.
static Status parseTag(StringRef tag, StringRef plain, std::string &layout) {
  std::string channelsLast =
      (plain.take_front(1) + plain.drop_front(2) + plain.substr(1, 1)).str();
  layout =
      llvm::StringSwitch<std::string>(tag)
          .Cases({"", "any", "abx", "ncx", "ncw", "nchw", "ncdhw", "oix", "oiw",
                  "oihw", "oidhw", "goiw", "goihw", "goidhw"},
                 plain.str())
          .Cases({"axb", "nxc", "nwc", "nhwc", "ndhwc", "owi", "ohwi", "odhwi"},
                 channelsLast)
          .Cases(
              {"xba", "wio", "hwio", "dhwio"},
              (plain.drop_front(2) + plain.substr(1, 1) + plain.take_front(1))
                  .str())
          .Default("");
  std::string letters = StringRef("abcde").take_front(plain.size()).str();
  if (std::is_permutation(tag.begin(), tag.end(), letters.begin(),
                          letters.end()))
    for (char letter : tag)
      layout += plain[letter - 'a'];
  return layout.empty() ? error("the tag '", tag, "' is not a plain layout of ",
                                plain.size(), " dimensions, such as abx or axb")
                        : Status();
}

Result<ProblemLine> convnd::parseBenchdnn(ArrayRef<StringRef> words) {
  llvm::StringMap<StringRef> options = {{"dt", "f32"}, {"dir", "FWD_D"}};
  SmallVector<StringRef> descriptors;
  for (StringRef word : words) {
    if (word.starts_with("-v"))
      continue;
    if (!word.consume_front("--")) {
      descriptors.push_back(word);
      continue;
    }
    auto [name, value] = word.split('=');
    // `--cfg` is the earlier name of `--dt`.
    name = name == "cfg" ? "dt" : name;
    if (!llvm::is_contained(
            {"deconv", "dt", "dir", "mb", "stag", "wtag", "dtag"}, name) &&
        !llvm::is_contained(kIgnoredOptions, name))
      return error("the benchdnn option '--", name, "' is not understood");
    options[name] = value;
  }
  if (descriptors.size() != 1)
    return error("expected a MIOpenDriver command, or one benchdnn descriptor "
                 "such as mb8ic64ih56oc64kh3ph1");

  ProblemLine problem;
  problem.isTransposed = options.contains("deconv");
  CONVND_TRY(parseDescriptor(descriptors[0], problem));
  CONVND_TRY(parseTypes(options["dt"], problem));
  if (options.contains("mb") && options["mb"] != "0")
    CONVND_TRY(parseNumber("--mb", options["mb"], 1, problem.n));
  problem.hasBias = options["dir"] == "FWD_B";
  problem.passes = llvm::StringSwitch<unsigned>(options["dir"])
                       .Cases({"FWD_B", "FWD_D", "FWD_I"}, ProblemLine::Forward)
                       .Case("BWD_D", ProblemLine::InputGradient)
                       .Case("BWD_W", ProblemLine::FilterGradient)
                       .Default(0);
  if (!problem.passes)
    return error("--dir is '", options["dir"],
                 "', not FWD_B, FWD_D, FWD_I, BWD_D or BWD_W");
  std::string axes = StringRef("012").take_front(problem.axes.size()).str();
  CONVND_TRY(parseTag(options["stag"], "nC" + axes, problem.inputLayout));
  CONVND_TRY(parseTag(options["wtag"], "Kc" + axes, problem.filterLayout));
  CONVND_TRY(parseTag(options["dtag"], "nK" + axes, problem.resultLayout));
  return problem;
}
