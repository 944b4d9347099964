// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Runs a whole function.

#include "ConvNd/Interpreter/Interpreter.h"

#include "Machine.h"

using namespace mlir;
using namespace mlir::convnd;

FailureOr<std::vector<OwnedArray>>
convnd::interpret(Operation *function, ArrayRef<ArrayView> arguments) {
  std::unique_ptr<Machine> machine = Machine::create(function, arguments, {});
  if (!machine)
    return failure();
  for (const AtomTensor *tensor : machine->getGraph().getLiveTensors())
    if (failed(machine->computeAll(*tensor)))
      return failure();

  std::vector<OwnedArray> arrays;
  for (const AtomGraph::Result &result : machine->getGraph().results) {
    FailureOr<SmallVector<int64_t>> shape = machine->evaluate(result.shape);
    if (failed(shape))
      return failure();
    const Storage &storage = machine->getStorage(*result.tensor);
    std::vector<char> bytes(storage.size * storage.type.bytes);
    (void)forEachSlab(storage.size, [&](ArrayRef<int64_t> slab) {
      machine->forEach(*result.tensor, slab,
                       [&](int64_t at, Word value, double) {
                         storage.type.store(value, bytes.data(), at);
                       });
      return success();
    });
    arrays.push_back({*shape, std::move(bytes)});
  }
  return arrays;
}

FailureOr<Cost> convnd::getCost(Operation *function,
                                ArrayRef<ArrayView> arguments) {
  std::unique_ptr<Machine> machine = Machine::create(function, arguments, {});
  if (!machine)
    return failure();
  return getCost(machine->getGraph(), [&](const Atom *extent) {
    return machine->evaluate(extent).value_or(0);
  });
}
