// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Counts operations and bytes over the atom graph.

#include "ConvNd/Analysis/Cost.h"

#include "ConvNd/Analysis/Atoms.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/STLExtras.h"

#include <cmath>

using namespace mlir;
using namespace mlir::convnd;

/// The operations that one evaluation of an atom stands for.
static double getWeight(const Atom &atom) {
  if (!atom.usesData || atom.type.isIndex())
    return 0;
  switch (atom.opcode) {
  case Opcode::Fma:
    return 2;
  case Opcode::CastF:
  case Opcode::CastS:
  case Opcode::CastU:
  case Opcode::Bitcast:
  case Opcode::Fold:
    return 0;
  default:
    return !llvm::is_contained(
        {AtomKind::Read, AtomKind::Write, AtomKind::Slide}, atom.getKind());
  }
}

namespace {
class Counter {
public:
  explicit Counter(function_ref<int64_t(const Atom *)> getExtent)
      : getExtent(getExtent) {}

  Cost count(const AtomGraph &graph);

private:
  double multiply(ArrayRef<const Atom *> extents, uint64_t chosen = ~0ull);
  double getBytes(const AtomTensor &tensor, double elements = INFINITY);
  void count(const AtomTensor &tensor);

  function_ref<int64_t(const Atom *)> getExtent;
  Cost cost;
  /// The elements that are read from each input and constant.
  llvm::MapVector<const AtomTensor *, double> sourceReads;
};
} // namespace

double Counter::multiply(ArrayRef<const Atom *> extents, uint64_t chosen) {
  double product = 1;
  for (auto [dim, extent] : llvm::enumerate(extents)) {
    std::optional<int64_t> known = extent->getInteger();
    if (chosen >> dim & 1)
      product *= known ? *known : getExtent(extent);
  }
  return product;
}

double Counter::getBytes(const AtomTensor &tensor, double elements) {
  return std::min(elements, multiply(tensor.shape)) *
         getElementBytes(tensor.elementType);
}

void Counter::count(const AtomTensor &tensor) {
  std::vector<const Atom *> atoms = getReachableAtoms(tensor.formula);
  double outputs = multiply(tensor.shape);
  double terms = outputs * multiply(tensor.reduction);
  for (const Atom *atom : atoms)
    if (atom->opcode == Opcode::Multiple)
      terms /= multiply(atom->operands[1]);

  llvm::MapVector<const AtomTensor *, double> reads;
  for (const Atom *atom : atoms) {
    bool isRepeated =
        atom->steps || atom->usesCarried || atom->getKind() == AtomKind::Reduce;
    cost.operations += getWeight(*atom) * (isRepeated ? terms : outputs);
    if (atom->opcode == Opcode::Load)
      reads[atom->tensor] += multiply(tensor.shape, atom->positions) *
                             multiply(tensor.reduction, atom->steps);
  }
  for (auto [source, elements] : reads) {
    if (source->formula)
      cost.intermediateBytes += getBytes(*source, elements);
    else
      sourceReads[source] += elements;
  }
}

Cost Counter::count(const AtomGraph &graph) {
  for (const AtomTensor *tensor : graph.getLiveTensors()) {
    bool isResult = llvm::any_of(graph.results, [&](const auto &result) {
      return result.tensor == tensor;
    });
    if (tensor->formula)
      count(*tensor);
    if (tensor->formula && !isResult)
      cost.intermediateBytes += getBytes(*tensor);
    if (!tensor->formula && isResult)
      sourceReads[tensor] = INFINITY;
  }
  for (const AtomGraph::Result &result : graph.results)
    cost.bytes += getBytes(*result.tensor);
  for (auto [source, elements] : sourceReads)
    cost.bytes += getBytes(*source, elements);
  return cost;
}

Cost convnd::getCost(const AtomGraph &graph,
                     function_ref<int64_t(const Atom *)> getExtent) {
  return Counter(getExtent).count(graph);
}

std::optional<Cost> convnd::getCost(Operation *op, int64_t dynamicExtent) {
  if (std::unique_ptr<AtomGraph> graph = tryDecompose(op))
    return getCost(*graph, [&](const Atom *) { return dynamicExtent; });
  return std::nullopt;
}
