// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Computes the elements of an atom graph's tensors on demand, each once.

#ifndef CONVND_LIB_INTERPRETER_MACHINE_H
#define CONVND_LIB_INTERPRETER_MACHINE_H

#include "ConvNd/Interpreter/Interpreter.h"
#include "Evaluator.h"

namespace mlir::convnd {

/// Every method that fails has emitted a diagnostic.
class Machine {
public:
  /// Decomposes `function`, binds its arguments, and checks their sizes.
  static std::unique_ptr<Machine> create(Operation *function,
                                         ArrayRef<ArrayView> arguments,
                                         Precision precision);

  const AtomGraph &getGraph() const { return *graph; }

  /// The value of an integer atom that has no variables.
  FailureOr<int64_t> evaluate(const Atom *atom);
  FailureOr<SmallVector<int64_t>> evaluate(ArrayRef<const Atom *> atoms);

  /// The storage of a tensor that a result needs.
  Storage &getStorage(const AtomTensor &tensor) {
    return *storages[tensor.number];
  }

  /// Makes the elements at these distinct offsets known.
  LogicalResult compute(const AtomTensor &tensor, std::vector<int64_t> offsets);
  LogicalResult computeAll(const AtomTensor &tensor);

  /// Calls `visit(offset, value, variance)` for elements that are known.
  void forEach(const AtomTensor &tensor, ArrayRef<int64_t> offsets,
               function_ref<void(int64_t, Word, double)> visit);

private:
  Machine(Operation *function, std::unique_ptr<AtomGraph> graph,
          Precision precision)
      : function(function), graph(std::move(graph)), precision(precision),
        storages(this->graph->tensors.size()) {}

  LogicalResult bind(ArrayRef<ArrayView> arguments);
  LogicalResult checkRequirements();
  LogicalResult allocate(const AtomTensor &tensor);
  LogicalResult allocateSources(const Atom *root);
  LogicalResult computeWanted(const Atom *root);

  Operation *function;
  std::unique_ptr<AtomGraph> graph;
  Precision precision;
  std::vector<std::unique_ptr<Storage>> storages;
};

/// Calls `visit` with consecutive runs of the offsets below `size`, until it
/// fails.
LogicalResult
forEachSlab(int64_t size,
            function_ref<LogicalResult(const std::vector<int64_t> &)> visit);

} // namespace mlir::convnd

#endif // CONVND_LIB_INTERPRETER_MACHINE_H
