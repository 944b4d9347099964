// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// One thread's loads and stores of global memory, as wide as alignment allows.

#include "Access.h"
#include "ConvNd/Codegen/Common/Elements.h"
#include "ConvNd/Codegen/Common/ScheduleParameters.h"
#include "ConvNd/Dialect/Tile/TileOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

int64_t gpugen::getPowerOfTwoFactor(Idx value, int64_t limit) {
  int64_t factor = 1;
  while (factor * 2 <= limit && value.isMultipleOf(factor * 2))
    factor *= 2;
  return factor;
}

int64_t gpugen::getVectorWidth(const View &view, Role role, Idx extent) {
  if (!view.strides[role].is(1))
    return 1;
  int64_t width =
      getPowerOfTwoFactor(extent, kVectorBytes / view.getElementBytes());
  width = getPowerOfTwoFactor(view.offset, width);
  for (Idx stride : view.strides.with(role, 0))
    width = getPowerOfTwoFactor(stride, width);
  return width;
}

Value gpugen::pack(Emitter &emitter, ValueRange scalars) {
  auto type =
      VectorType::get(int64_t(scalars.size()), scalars.front().getType());
  return emitter.createOrFold<vector::FromElementsOp>(type, scalars);
}

Value gpugen::getLane(Emitter &emitter, Value vector, int64_t lane) {
  return emitter.createOrFold<vector::ExtractOp>(vector, lane);
}

Value gpugen::reinterpretBytes(Emitter &emitter, Value vector, Type element) {
  Type type = withElementType(vector.getType(), element);
  if (type == vector.getType())
    return vector;
  return UnrealizedConversionCastOp::create(emitter, type, vector).getResult(0);
}

namespace {
/// A run cut into pieces that are one instruction each.
struct Pieces {
  explicit Pieces(const Run &run) : element(getElementTypeOrSelf(run.buffer)) {
    // A vector of i1 is packed into bits, but a buffer of them is not.
    isBit = element.isInteger(1);
    int64_t bytes = View{run.buffer, {}, {}}.getElementBytes();
    if (run.stride.is(1) && !isBit)
      length = getPowerOfTwoFactor(
          run.offset, getPowerOfTwoFactor(run.count, kVectorBytes / bytes));
    type = VectorType::get(length, element);
    alignment = llvm::Align(length * bytes);
  }

  Type element;
  bool isBit;
  int64_t length = 1;
  VectorType type;
  llvm::MaybeAlign alignment;
};
} // namespace

static Value emitFill(Emitter &emitter, Type type, double fill) {
  Type element = getElementTypeOrSelf(type);
  if (!element.isIntOrFloat() || element.isSignlessInteger())
    return emitter.zero(type);
  // Through the bits, since arith has no constants of unsigned types.
  APInt bits(element.getIntOrFloatBitWidth(), 0);
  if (isa<FloatType>(element))
    bits = emitter.getFloatAttr(element, fill).getValue().bitcastToAPInt();
  Type integers =
      cast<VectorType>(type).clone(emitter.getIntegerType(bits.getBitWidth()));
  Value value = emitter.constant(integers, bits.getSExtValue());
  if (isa<FloatType>(element) && bits.getBitWidth() > 8)
    return emitter.createOrFold<arith::BitcastOp>(type, value);
  return UnrealizedConversionCastOp::create(emitter, type, value).getResult(0);
}

static Value loadPiece(Emitter &emitter, Value buffer, Idx offset,
                       const Pieces &pieces, Cond mask, double fill) {
  if (mask.isFalse())
    return emitFill(emitter, pieces.type, fill);
  Value index = offset.get(emitter);
  if (pieces.isBit) {
    auto load = [&] { return memref::LoadOp::create(emitter, buffer, index); };
    return pack(emitter,
                emitter.valueOr(mask, load, emitter.zero(pieces.element)));
  }
  if (mask.isTrue())
    return vector::LoadOp::create(emitter, pieces.type, buffer, index,
                                  /*nontemporal=*/false, pieces.alignment);
  Value lanes = vector::BroadcastOp::create(
      emitter, withElementType(pieces.type, emitter.getI1Type()),
      mask.get(emitter));
  return vector::MaskedLoadOp::create(
      emitter, pieces.type, buffer, index, lanes,
      emitFill(emitter, pieces.type, fill), pieces.alignment);
}

Value gpugen::load(Emitter &emitter, const Run &run, Cond mask, double fill) {
  Pieces pieces(run);
  Values lanes;
  Value piece;
  for (int64_t first = 0; first < run.count; first += pieces.length) {
    if (!piece || !run.stride.is(0))
      piece = loadPiece(emitter, run.buffer, run.offset + run.stride * first,
                        pieces, mask, fill);
    if (pieces.length == run.count)
      return piece;
    for (int64_t lane = 0; lane < pieces.length; ++lane)
      lanes.push_back(getLane(emitter, piece, lane));
  }
  return pack(emitter, lanes);
}

void gpugen::store(Emitter &emitter, Value vector, const Run &run) {
  Pieces pieces(run);
  for (int64_t first = 0; first < run.count; first += pieces.length) {
    Value index = (run.offset + run.stride * first).get(emitter);
    if (pieces.length == 1) {
      memref::StoreOp::create(emitter, getLane(emitter, vector, first),
                              run.buffer, index);
      continue;
    }
    auto lanes = llvm::to_vector(llvm::seq(first, first + pieces.length));
    Value piece =
        emitter.createOrFold<vector::ShuffleOp>(vector, vector, lanes);
    vector::StoreOp::create(emitter, piece, run.buffer, index,
                            /*nontemporal=*/false, pieces.alignment);
  }
}

int64_t gpugen::limitRun(const Problem &problem, Role role, int64_t width) {
  if (!problem.unfolded)
    return width;
  if (role.isAxis())
    return problem.unfolded->unfolds(role.getAxis()) ? 1 : width;
  if (role != Role::k())
    return width;
  RoleDigit last = problem.unfolded->digits.back();
  return last.role == role ? getPowerOfTwoFactor(last.extent, width) : 1;
}

/// The run by the output's own coordinates.
static OutputRun findStored(OutputRun run, const Problem &problem) {
  if (!problem.unfolded)
    return run;
  const UnfoldedColumns &columns = *problem.unfolded;
  ByRole column = columns.splitColumn(run.start[Role::k()]);
  run.start[Role::k()] = column[Role::k()];
  for (unsigned axis = 0; axis < problem.getNumAxes(); ++axis) {
    if (!columns.unfolds(axis))
      continue;
    Idx &index = run.start[Role::axis(axis)];
    index = columns.getOutput(axis, index, column);
    run.isInside =
        run.isInside && index > -1 && index < columns.extents[Role::axis(axis)];
  }
  return run;
}

Value OutputRun::loadExtra(Emitter &emitter, const Problem &problem,
                           const View &extra) const {
  OutputRun run = findStored(*this, problem);
  return load(emitter, Run::along(extra, role, run.start, count), run.isInside);
}

Values OutputRun::loadExtras(Emitter &emitter, const Problem &problem) const {
  return llvm::map_to_vector(problem.extras, [&](const View &extra) {
    return loadExtra(emitter, problem, extra);
  });
}

static void emitTileStore(Emitter &emitter, Value vector, const Run &run) {
  // Any stride beyond 32 bits will do to rule out 32-bit indices.
  int64_t stride = std::min<int64_t>(run.stride.getMax(), UINT32_MAX);
  Type type = emitter.getIndexTypeFor(
      run.offset.getMin(), run.offset.getMax() + stride * (run.count - 1));
  Value offset = run.offset.get(emitter, type);
  tile::StoreOp::create(emitter, vector, run.buffer, offset,
                        (run.count > 1 ? run.stride : 1).get(emitter, type),
                        getPowerOfTwoFactor(run.offset, run.count));
}

Values OutputWriter::add(const OutputRun &run, Value sums, ValueRange extras) {
  Values results = emitEpilogue(emitter, problem, sums, extras);
  Values terms(ArrayRef(results).take_back(problem.combined.size()));
  results.pop_back_n(terms.size());
  pending.emplace_back(findStored(run, problem), results);
  return terms;
}

void OutputWriter::flush() {
  for (const auto &finished : pending) {
    const OutputRun &run = finished.first;
    ValueRange results = finished.second;
    Run first = Run::along(problem.output, run.role, run.start, run.count);
    emitter.when(run.isInside, [&] {
      emitTileStore(emitter, results.front(), first);
      for (auto [output, vector] :
           llvm::zip_equal(problem.furtherOutputs, results.drop_front()))
        emitTileStore(emitter, vector,
                      Run::along(output, run.role, run.start, run.count));
    });
  }
  pending.clear();
}

Values gpugen::addTerms(Emitter &emitter, const Combiner &combiner,
                        ValueRange totals, ValueRange terms, Cond isInside) {
  Values tuple = combiner.lift(emitter, terms);
  int64_t width = cast<VectorType>(tuple.front().getType()).getNumElements();
  if (!isInside.isTrue())
    for (auto [value, neutral] :
         llvm::zip_equal(tuple, combiner.getNeutral(emitter, width)))
      value = emitter.createOrFold<arith::SelectOp>(isInside.get(emitter),
                                                    value, neutral);
  return totals.empty() ? tuple : combiner.combine(emitter, totals, tuple);
}

bool gpugen::keepsChannelsOnly(const Problem &problem) {
  const ByRole &strides = problem.combined.front().strides;
  return llvm::all_of(problem.getOutputRoles(), [&](Role role) {
    return role == Role::n() || problem.getOutputExtent(role).is(1) ||
           strides[role].is(0) == role.isAxis();
  });
}

llvm::Error gpugen::checkCombiners(const Problem &problem) {
  constexpr size_t mostTotals = 4;
  if (!keepsChannelsOnly(problem) || problem.combined.size() > mostTotals ||
      !llvm::all_of(problem.combiner->getTypes(), llvm::IsaPred<Float32Type>))
    return illegal(
        "it combines only f32, over all axes, into at most {0} outputs",
        mostTotals);
  return llvm::Error::success();
}

SmallVector<Role> gpugen::getRolesByStride(const Problem &problem) {
  SmallVector<Role> roles = problem.getOutputRoles();
  llvm::stable_sort(roles, [&](Role a, Role b) {
    return problem.output.getSpacing(a) > problem.output.getSpacing(b);
  });
  return roles;
}

Role gpugen::getContiguousRole(const Problem &problem) {
  return getRolesByStride(problem).back();
}
