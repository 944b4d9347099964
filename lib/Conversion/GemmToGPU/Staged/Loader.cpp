// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Gathers one operand's tiles from global into shared memory.

#include "Loader.h"

#include "../Access.h"
#include "ConvNd/Codegen/Elements.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;
using namespace mlir::convnd::gpugen::staged;

Loader::Loader(Emitter &emitter, const Plan &plan, const Problem &problem,
               const SharedTile &shared, Idx group, Idx tileIndex, Idx thread)
    : emitter(emitter), problem(problem), shared(shared), tile(shared.plan),
      view(tile.isInput ? problem.input : problem.filter),
      zeroPoint(tile.isInput ? problem.inputZeroPoint
                             : problem.filterZeroPoint),
      terms(Space::ofTerms(problem, plan.termRoles)), group(group),
      width(plan.getReadWidth(tile, problem)),
      async(plan.copiesAsync(tile, problem)) {
  bool alongDepth = tile.readsAlongDepth;
  int64_t length = alongDepth ? tile.depth : tile.rows;
  int64_t allLines = alongDepth ? tile.rows : tile.depth;
  int64_t threadsAlong = std::min(length / width, plan.getThreads());
  int64_t threadsAcross = std::min(plan.getThreads() / threadsAlong, allLines);
  lines = allLines / threadsAcross;
  isActive = thread < threadsAlong * threadsAcross;

  // To transpose, a thread takes neighbouring lines and stores across them.
  bool transposes = alongDepth != tile.storesAlongDepth && !async;
  Idx start = takeDigit(thread, threadsAlong) * width;
  Idx firstLine = thread % threadsAcross * (transposes ? lines : 1);
  origin = alongDepth ? PointOf<Idx>{firstLine, start}
                      : PointOf<Idx>{start, firstLine};

  Space rows = plan.getRows(tile, problem);
  for (int64_t along = 0; along < length; along += threadsAlong * width) {
    for (int64_t line = 0; line < lines; ++line) {
      int64_t across = line * (transposes ? 1 : threadsAcross);
      Point shift = alongDepth ? Point{across, along} : Point{along, across};
      accesses.push_back(
          {shift, rows.locate(tileIndex, tile.rows, origin.row + shift.row,
                              alongDepth ? 1 : width)
                      .coordinates});
    }
  }
}

Loader::Source Loader::locate(const Access &access, Idx step) const {
  // A constant part goes last, where it folds into the instruction.
  Role last = terms.roles.back();
  int64_t shift = access.shift.column;
  bool isFixed =
      terms.isTiledBy(tile.depth) && !(tile.isInput && last.isAxis());
  Space::Place term =
      terms.locate(step, tile.depth, origin.column + (isFixed ? 0 : shift),
                   tile.readsAlongDepth ? width : 1);

  ByRole invariant = access.row.with(Role::g(), group);
  ByRole varying = term.coordinates;
  Cond isReal = true;
  for (auto [number, axis] : llvm::enumerate(problem.axes)) {
    if (!tile.isInput || axis.isPointwise())
      continue;
    Role role = Role::axis(number);
    invariant[role] = axis.getPosition(invariant[role], 0);
    varying[role] *= axis.dilation;
    Axis::Source source = axis.locate(invariant[role] + varying[role]);
    isReal = isReal && source.isReal;
    if (!axis.isPlain())
      invariant[role] = 0, varying[role] = source.index;
  }
  return {view.offsetOf(invariant) + dot(varying, view.strides) +
              view.strides[last] * (isFixed ? shift : 0),
          term.isInside, isReal};
}

Idx Loader::getDestination(Point shift, Idx stage) const {
  return shared.getOffset(origin.row, origin.column) + shared.getStart(stage) +
         shared.getOffset(shift.row, shift.column);
}

void Loader::copyAsync(const Source &source, Idx destination) const {
  // Elements that are not read are filled with zeros.
  Idx count = select(source.isTerm && source.isReal, width, 0);
  bool bypassesL1 = width * tile.getElementBytes() == kVectorBytes;
  Value to = destination.get(emitter), from = source.offset.get(emitter);
  nvgpu::DeviceAsyncCopyOp::create(
      emitter, emitter.getType<nvgpu::DeviceAsyncTokenType>(), shared.buffer,
      to, view.buffer, from, emitter.getIndexAttr(width),
      count.is(width) ? Value() : count.get(emitter),
      bypassesL1 ? emitter.getUnitAttr() : UnitAttr());
}

void Loader::copy(Idx step, Idx stage) const {
  if (async)
    emitter.when(isActive, [&] {
      for (const Access &access : accesses)
        copyAsync(locate(access, step), getDestination(access.shift, stage));
    });
}

Values Loader::fetch(Idx step) const {
  if (async)
    return {};
  double fill = fillsPadding() ? problem.paddingValue.getValueAsDouble() : 0;
  return llvm::map_to_vector(accesses, [&](const Access &access) {
    Source source = locate(access, step);
    return load(emitter, {view.buffer, source.offset, 1, width},
                isActive && source.isTerm && source.isReal, fill);
  });
}

/// The elements as shared memory holds them.
Values Loader::finish(Value vector, const Access &access, Idx step) const {
  // Masked loads give zeros, but those change with a fill or a zero point.
  Cond counts = true;
  if (fillsPadding() || !zeroPoint.isZero()) {
    Source source = locate(access, step);
    counts = source.isTerm && (source.isReal || fillsPadding());
  }
  Values elements;
  for (int64_t lane = 0; lane < width; ++lane) {
    Value element = getLane(emitter, vector, lane);
    if (zeroPoint.isZero()) {
      element = convert(emitter, element, tile.type);
    } else {
      ByRole channel = access.row.with(Role::g(), group);
      channel[Role::k()] += tile.readsAlongDepth ? 0 : lane;
      element = widenOperand(emitter, problem, element, zeroPoint, channel);
    }
    if (!counts.isTrue())
      element = arith::SelectOp::create(emitter, counts.get(emitter), element,
                                        emitter.zero(tile.type));
    elements.push_back(element);
  }
  return elements;
}

void Loader::deposit(ValueRange fetched, Idx step, Idx stage) const {
  if (async)
    return;
  auto write = [&](ValueRange elements, size_t access, int64_t line) {
    Idx offset = getDestination(accesses[access].shift, stage);
    store(emitter, pack(emitter, elements),
          {shared.buffer, offset + line * tile.pitch, 1,
           int64_t(elements.size())});
  };
  emitter.when(isActive, [&] {
    SmallVector<Values> vectors;
    for (auto [vector, access] : llvm::zip_equal(fetched, accesses))
      vectors.push_back(finish(vector, access, step));
    if (tile.readsAlongDepth == tile.storesAlongDepth) {
      for (auto [access, vector] : llvm::enumerate(vectors))
        write(vector, access, 0);
      return;
    }
    for (size_t first = 0; first < vectors.size(); first += lines)
      for (int64_t lane = 0; lane < width; ++lane)
        write(
            llvm::map_to_vector(ArrayRef(vectors).slice(first, lines),
                                [&](const Values &line) { return line[lane]; }),
            first, lane);
  });
}
