// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Finds the steps of a plan that can run once, when the weights are bound.

#include "HostToPlan.h"

#include <map>

using namespace mlir;
using namespace mlir::convnd::runtime;

static auto getBufferArguments(const Step &step) {
  return llvm::make_filter_range(step.arguments, [](const Argument &argument) {
    return argument.kind != Argument::Kind::Scalar;
  });
}

/// All that a step's output depends on, if the step alone fills what it writes
/// and what it reads never changes again.
static std::optional<std::vector<int64_t>>
describeWork(const Program &program, const Step &step, ArrayRef<int> writers) {
  std::vector<int64_t> work = {step.binary};
  llvm::append_range(work, step.kernel);
  llvm::append_range(work, step.grid);
  for (const Argument &argument : step.arguments) {
    if (argument.kind == Argument::Kind::Scalar)
      work.push_back(argument.scalar);
    else if (argument.kind == Argument::Kind::TensorMap ||
             writers[argument.buffer] > 1)
      return std::nullopt;
    else
      work.push_back(argument.isWritten ? program.buffers[argument.buffer].bytes
                                        : argument.buffer);
  }
  return work;
}

/// Keeps one packed copy of the weights of a layer that runs many times, as for
/// each tile or each frame.
static void shareSetupSteps(Program &program) {
  std::vector<int> writers(program.buffers.size());
  for (const Step &step : program.steps)
    for (const Argument &argument : getBufferArguments(step))
      writers[argument.buffer] += argument.isWritten;
  auto shared = llvm::to_vector(llvm::seq<BufferId>(program.buffers.size()));
  std::map<std::vector<int64_t>, size_t> firsts;
  std::vector<Step> kept;
  for (Step &step : program.steps) {
    for (Argument &argument : step.arguments)
      if (argument.kind != Argument::Kind::Scalar)
        argument.buffer = shared[argument.buffer];
    std::optional<std::vector<int64_t>> work;
    if (step.isSetup)
      work = describeWork(program, step, writers);
    size_t first = work ? firsts.try_emplace(*work, kept.size()).first->second
                        : kept.size();
    if (first == kept.size()) {
      kept.push_back(std::move(step));
      continue;
    }
    for (auto [own, other] :
         llvm::zip_equal(step.arguments, kept[first].arguments))
      if (own.isWritten)
        shared[own.buffer] = other.buffer;
  }
  program.steps = std::move(kept);
}

void convnd::markSetupSteps(Program &program) {
  // Begins by assuming that every step is setup and every temporary is fixed,
  // and withdraws what is contradicted until nothing is.
  std::vector<bool> isFixed;
  isFixed.reserve(program.buffers.size());
  for (const Buffer &buffer : program.buffers)
    isFixed.push_back(buffer.kind == Buffer::Kind::Constant ||
                      buffer.kind == Buffer::Kind::Temporary);
  for (const Port &port : program.inputs)
    if (port.buffer)
      isFixed[*port.buffer] = port.isConstant;

  for (bool changed = true; changed;) {
    changed = false;
    std::vector<bool> isUsedByCall(program.buffers.size());
    for (Step &step : program.steps) {
      // Moving a write ahead of a step that runs on every call would change
      // what that step sees.
      step.isSetup =
          llvm::all_of(getBufferArguments(step), [&](const Argument &argument) {
            return isFixed[argument.buffer] &&
                   !(argument.isWritten && isUsedByCall[argument.buffer]);
          });
      if (step.isSetup)
        continue;
      for (const Argument &argument : getBufferArguments(step)) {
        isUsedByCall[argument.buffer] = true;
        if (argument.isWritten && isFixed[argument.buffer]) {
          isFixed[argument.buffer] = false;
          changed = true;
        }
      }
    }
  }

  for (const Step &step : program.steps)
    for (const Argument &argument : getBufferArguments(step))
      if (Buffer::Kind &kind = program.buffers[argument.buffer].kind;
          step.isSetup && kind == Buffer::Kind::Temporary)
        kind = Buffer::Kind::Persistent;
  shareSetupSteps(program);
}
