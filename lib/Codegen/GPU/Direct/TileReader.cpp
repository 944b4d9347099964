// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Reads the elements of an operand around a thread's origin, each once.

#include "TileReader.h"
#include "../Access.h"
#include "ConvNd/Codegen/Common/Elements.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

TileReader::TileReader(Emitter &emitter, const Problem &problem,
                       const View &view, const ZeroPoint &zeroPoint,
                       ArrayRef<Dim> dims, double fill, Block *prologue)
    : emitter(emitter), problem(problem), view(view), zeroPoint(zeroPoint),
      dims(dims), fill(fill), prologue(prologue), base(view.offset) {
  for (const Dim &dim : dims) {
    if (!dim.axis.isPlain())
      continue;
    base += dim.origin * view.strides[dim.role];
    if (dim.span == 1 || !view.strides[dim.role].is(1))
      continue;
    vectorRole = dim.role;
    width = std::min(getVectorWidth(view, dim.role, dim.axis.input),
                     int64_t(llvm::PowerOf2Ceil(dim.span)));
    width = getPowerOfTwoFactor(dim.origin, width);
  }
}

TileReader::Loaded TileReader::loadVector(const Delta &first) {
  // The constant part goes last, where it folds into the instruction.
  Idx varying = base, fixed = 0;
  Cond isReal = true;
  for (const Dim &dim : dims) {
    Axis::Source source = dim.axis.locate(dim.origin + first[dim.role]);
    isReal = isReal && source.isReal;
    if (dim.axis.isPlain())
      fixed += view.strides[dim.role] * first[dim.role];
    else
      varying += view.strides[dim.role] * source.index;
  }
  Loaded loaded{
      load(emitter, {view.buffer, varying + fixed, 1, width}, isReal, fill),
      isReal};
  if (prologue && !isReal.isFalse())
    loaded.vector = runPrologue(first, loaded);
  return loaded;
}

/// Padding does not pass through the prologue.
Value TileReader::runPrologue(const Delta &first, Loaded raw) const {
  Values arguments = {raw.vector};
  for (const View &extra : problem.prologueExtras) {
    // With no mask along other roles, a tile's loads of an extra are equal.
    ByRole position;
    Cond exists = true;
    for (const Dim &dim : dims) {
      if (extra.strides[dim.role].is(0))
        continue;
      Axis::Source source = dim.axis.locate(dim.origin + first[dim.role]);
      position[dim.role] = source.index;
      exists = exists && source.isReal;
    }
    arguments.push_back(
        load(emitter, Run::along(extra, vectorRole, position, width), exists));
  }
  Value mapped = broadcastLike(
      emitter, emitElementwise(emitter, *prologue, arguments).front(),
      raw.vector.getType());
  return emitter.createOrFold<arith::SelectOp>(raw.isReal.get(emitter), mapped,
                                               raw.vector);
}

Value TileReader::read(const Delta &delta) {
  auto [known, isNew] = elements.try_emplace(delta);
  if (!isNew)
    return known->second;

  Delta first = delta;
  for (const Dim &dim : dims)
    first[dim.role] += dim.shift;
  int64_t lane = llvm::mod(first[vectorRole], width);
  first[vectorRole] -= lane;
  auto found = vectors.find(first);
  if (found == vectors.end())
    found = vectors.emplace(first, loadVector(first)).first;
  auto [vector, isReal] = found->second;
  if (isReal.isFalse() && fill == 0)
    return {};

  // A tile's surplus channels take the last real channel's zero point.
  ByRole channel;
  if (zeroPoint.view)
    for (const Dim &dim : dims)
      channel[dim.role] =
          minOf(dim.origin + delta[dim.role], dim.axis.input - 1);
  Value element = widenOperand(emitter, problem, getLane(emitter, vector, lane),
                               zeroPoint, channel);
  if (!zeroPoint.isZero() && !isReal.isTrue())
    element = arith::SelectOp::create(emitter, isReal.get(emitter), element,
                                      emitter.zero(problem.sumType));
  return known->second = element;
}
