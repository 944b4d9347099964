// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Splits a reduction among blocks, and adds the parts in a fixed order.

#include "SplitReduction.h"
#include "Access.h"
#include "ConvNd/Codegen/Elements.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

SplitReduction::SplitReduction(GPUEmitter &emitter, const Problem &problem,
                               Idx parts)
    : emitter(emitter), problem(problem), parts(parts) {
  if (parts.is(1))
    return;
  // An output has no `c`, so that role can count the parts.
  SmallVector<std::pair<Role, Idx>> dims = {
      {Role::c(), select(parts > 1, parts, 0)}};
  for (Role role : getRolesByStride(problem))
    dims.emplace_back(role, problem.getOutputExtent(role));
  partials = View::allocate(emitter, problem.sumType, dims);
  partSize = std::exchange(partials.strides[Role::c()], 0);
}

Problem SplitReduction::selectPart(Idx part) const {
  Problem partial = problem;
  if (!parts.is(1)) {
    partial.output = partials;
    partial.output.offset = part * partSize;
    partial.extras.clear();
    partial.epilogue = nullptr;
  }
  return partial;
}

std::pair<Idx, Idx> SplitReduction::getSteps(Idx part, Idx steps) const {
  // Not `part * steps / parts`, which could pass a shader's 32 bits.
  Idx each = steps / parts, left = steps % parts;
  return {part * each + minOf(part, left),
          (part + 1) * each + minOf(part + 1, left)};
}

void SplitReduction::finish() {
  if (parts.is(1))
    return;
  SmallVector<Role> roles = getRolesByStride(problem);
  SmallVector<Idx> extents = llvm::map_to_vector(
      roles, [&](Role role) { return problem.getOutputExtent(role); });
  // Many parts mean few outputs, which need every thread they can get.
  int64_t width = parts.getMax() > 32
                      ? 1
                      : getVectorWidth(partials, roles.back(), extents.back());
  extents.back() = extents.back() / width;

  auto combine = [&](Idx thread) {
    OutputRun run{{}, roles.back(), width, true};
    for (auto [role, index] : llvm::zip(roles, delinearize(thread, extents)))
      run.start[role] = role == run.role ? index * width : index;
    Values extras = run.loadExtras(emitter, problem);

    // Loads in batches, so that their latencies overlap.
    int64_t batch = std::min<int64_t>(parts.getMax(), 16);
    Value zero = emitter.zero(VectorType::get(width, problem.sumType));
    Values sum = emitter.loop(0, parts, batch, zero, [&](Idx first, auto sums) {
      Values terms;
      for (int64_t i = 0; i < batch; ++i) {
        Run part = Run::along(partials, run.role, run.start, width);
        part.offset += (first + i) * partSize;
        terms.push_back(load(emitter, part, first + i < parts));
      }
      Value total = sums.front();
      for (Value term : terms)
        total = add(emitter, total, term);
      return Values{total};
    });
    run.store(emitter, problem,
              emitEpilogue(emitter, problem, sum.front(), extras));
  };
  emitter.forEach("combine", select(parts > 1, product(extents), 0), combine,
                  /*threads=*/128);
  partials.release(emitter);
}
