// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Compares results with the interpreter's, on samples if they are many.

#include "ConvNd/Interpreter/Interpreter.h"
#include "Machine.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

#include <random>

using namespace mlir;
using namespace mlir::convnd;

//===----------------------------------------------------------------------===//
// Sampling
//===----------------------------------------------------------------------===//

static constexpr int64_t kMinSamples = 128;

/// Estimates the work of computing `samples` elements of each result, and the
/// elements of each tensor that these need.
static double estimateWork(Machine &machine,
                           ArrayRef<const AtomTensor *> tensors, double samples,
                           std::vector<double> &needed) {
  // Finding, checking and keeping one element, in multiply-adds.
  constexpr double overhead = 32;
  needed.assign(machine.getGraph().tensors.size(), 0);
  for (const AtomGraph::Result &result : machine.getGraph().results)
    needed[result.tensor->number] = samples;
  double work = 0;
  for (const AtomTensor *tensor : llvm::reverse(tensors)) {
    if (!tensor->formula)
      continue;
    const Storage &storage = machine.getStorage(*tensor);
    double elements = std::min<double>(needed[tensor->number], storage.size);
    work += elements * llvm::product_of(storage.reduction, 1.0) +
            elements * overhead;
    for (const Atom *atom : getReachableAtoms(tensor->formula)) {
      if (atom->opcode != Opcode::Load)
        continue;
      double reads = elements;
      for (auto [step, extent] : llvm::enumerate(storage.reduction))
        reads *= atom->steps >> step & 1 ? extent : 1;
      needed[atom->tensor->number] += reads;
    }
  }
  return work;
}

/// Chooses how many elements of each result to check, and computes the tensors
/// that these need in full.
static FailureOr<int64_t> prepare(Machine &machine, double budget) {
  std::vector<const AtomTensor *> tensors = machine.getGraph().getLiveTensors();
  std::vector<double> needed;
  // A normalisation makes even one sample need nearly everything.
  budget = std::max(budget,
                    1.5 * estimateWork(machine, tensors, kMinSamples, needed));
  int64_t samples = int64_t(1) << 40;
  while (estimateWork(machine, tensors, samples, needed) > budget)
    samples /= 2;
  for (const AtomTensor *tensor : tensors)
    if (needed[tensor->number] >= machine.getStorage(*tensor).size &&
        failed(machine.computeAll(*tensor)))
      return failure();
  return samples;
}

/// About `count` offsets in order: the corners, then points with some
/// coordinates near an edge, and points anywhere.
static std::vector<int64_t> drawSamples(ArrayRef<int64_t> shape,
                                        int64_t count) {
  constexpr int64_t border = 3;
  constexpr size_t maxCorners = 4096;
  std::vector<int64_t> offsets = {0};
  int64_t stride = 1;
  for (int64_t extent : llvm::reverse(shape)) {
    if (extent > 1)
      for (size_t corner : llvm::seq(std::min(offsets.size(), maxCorners)))
        offsets.push_back(offsets[corner] + (extent - 1) * stride);
    stride *= extent;
  }
  std::mt19937_64 random;
  for (int64_t sample : llvm::seq(count)) {
    int64_t offset = 0;
    for (int64_t extent : shape) {
      int64_t index = random() % extent;
      if (sample % 2 && random() % 2)
        index = random() % 2 ? index % border : extent - 1 - index % border;
      offset = offset * extent + index;
    }
    offsets.push_back(offset);
  }
  llvm::sort(offsets);
  offsets.erase(llvm::unique(offsets), offsets.end());
  return offsets;
}

//===----------------------------------------------------------------------===//
// Comparing
//===----------------------------------------------------------------------===//

/// The error as a fraction of the tolerance.
static double getRatio(const NumberType &type, Word actual, Word expected,
                       double tolerance) {
  if (actual == expected)
    return 0;
  if (!type.isFloat())
    return std::abs(double(type.wrap(uint64_t(actual) - expected))) / tolerance;
  double a = toReal(actual), e = toReal(expected);
  // An infinity turns into NaN wherever a kernel multiplies it by a zero.
  if (a == e || (std::isnan(a) && !std::isfinite(e)))
    return 0;
  return std::isfinite(a - e) ? std::abs(a - e) / tolerance : INFINITY;
}

namespace {
/// Compares one result, and adds what it finds to a verdict.
struct Comparison {
  void compare(int64_t offset, Word expected, double variance);
  std::string format(Word word) const;
  std::string describe(unsigned number) const;

  const ArrayView &actual;
  const NumberType &type;
  bool isUnsigned;

  int64_t checked = 0, wrong = 0;
  struct {
    double ratio = 0, tolerance = 0;
    int64_t offset = 0;
    Word actual = 0, expected = 0;
  } worst = {};
};
} // namespace

void Comparison::compare(int64_t offset, Word expected, double variance) {
  if (std::isinf(variance))
    return;
  Word given = 0;
  type.load(actual.data, &offset, &given, 1);
  double tolerance = kSpreads * std::sqrt(variance);
  // The square of a smaller spread would underflow.
  if (type.isFloat() && type.width == 64)
    tolerance += 1e-150;
  double ratio = getRatio(type, given, expected, tolerance);
  ++checked;
  wrong += ratio > 1;
  auto distance = [](Word a, Word b) {
    return std::abs(double(a) - double(b));
  };
  if (ratio > worst.ratio ||
      (ratio == worst.ratio && !type.isFloat() &&
       distance(given, expected) > distance(worst.actual, worst.expected)))
    worst = {ratio, tolerance, offset, given, expected};
}

std::string Comparison::format(Word word) const {
  if (!type.isFloat())
    return isUnsigned || type.width == 1 ? std::to_string(type.toUnsigned(word))
                                         : std::to_string(word);
  return llvm::formatv(
      "{0}", llvm::format("%.*g", type.width == 64 ? 17 : 9, toReal(word)));
}

std::string Comparison::describe(unsigned number) const {
  SmallVector<int64_t> index(actual.shape);
  int64_t rest = worst.offset;
  for (int64_t &entry : llvm::reverse(index)) {
    int64_t extent = entry;
    entry = rest % extent;
    rest /= extent;
  }
  return llvm::formatv("result {0} at [{1}] is {2}, but should be {3} within "
                       "{4}; {5} of {6} checked elements are wrong",
                       number, llvm::make_range(index.begin(), index.end()),
                       format(worst.actual), format(worst.expected),
                       llvm::format("%.3g", worst.tolerance), wrong, checked);
}

static bool isUnsignedResult(Operation *op, unsigned number) {
  auto function = dyn_cast<FunctionOpInterface>(op);
  return function && number < function.getNumResults() &&
         getElementTypeOrSelf(function.getResultTypes()[number])
             .isUnsignedInteger();
}

FailureOr<Verdict> convnd::verifyResults(Operation *function,
                                         ArrayRef<ArrayView> arguments,
                                         ArrayRef<ArrayView> results,
                                         const VerifyOptions &options) {
  std::unique_ptr<Machine> machine = Machine::create(
      function, arguments, {/*tracksSpread=*/true, options.fastMath});
  if (!machine)
    return failure();
  ArrayRef<AtomGraph::Result> expected = machine->getGraph().results;
  if (results.size() != expected.size())
    return emitError(function->getLoc())
           << "got " << results.size() << " results; expected "
           << expected.size();
  FailureOr<int64_t> samples = prepare(*machine, options.budget);
  if (failed(samples))
    return failure();

  Verdict verdict;
  for (auto [number, actual] : llvm::enumerate(results)) {
    const AtomTensor &tensor = *expected[number].tensor;
    FailureOr<SmallVector<int64_t>> shape =
        machine->evaluate(expected[number].shape);
    if (failed(shape))
      return failure();
    if (*shape != actual.shape) {
      verdict.mismatch = llvm::formatv(
          "result {0} has shape [{1}], but should have [{2}]", number,
          llvm::make_range(actual.shape.begin(), actual.shape.end()),
          llvm::make_range(shape->begin(), shape->end()));
      return verdict;
    }

    const Storage &storage = machine->getStorage(tensor);
    Comparison comparison{actual, storage.type,
                          isUnsignedResult(function, number)};
    auto check = [&](const std::vector<int64_t> &offsets) {
      if (failed(machine->compute(tensor, offsets)))
        return failure();
      machine->forEach(tensor, offsets, [&](int64_t at, Word word, double var) {
        comparison.compare(at, word, var);
      });
      return success();
    };
    if (failed(*samples >= storage.size ? forEachSlab(storage.size, check)
                                        : check(drawSamples(*shape, *samples))))
      return failure();
    verdict.checked += comparison.checked;
    verdict.total += storage.size;
    if (comparison.wrong && comparison.worst.ratio > verdict.worstRatio)
      verdict.mismatch = comparison.describe(number);
    verdict.worstRatio = std::max(verdict.worstRatio, comparison.worst.ratio);
  }
  return verdict;
}
