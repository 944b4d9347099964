// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Runs the prologue on a stage in shared memory, between TMA and wgmma.

#include "Prologue.h"

#include "../Access.h"
#include "ConvNd/Codegen/Common/Elements.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

llvm::Error Prologue::check(const Planner &planner,
                            const WgmmaSchedule &schedule) {
  const FoldedProblem &folded = planner.folded;
  const Folding &folding = schedule.folding;
  Block *body = folded.shape.prologue;
  if (!body)
    return llvm::Error::success();
  Type type = body->getArgument(0).getType();
  if (type != folded.inputType || !(type.isFloat(16) || type.isF32()) ||
      type != body->getTerminator()->getOperand(0).getType())
    return illegal(
        "a prologue must take and give floats of 16 or 32 bits, of one type");
  if (folded.copiesInput || folding.gatherInput || folding.transposeInput ||
      folding.groups > 1 || !isAllOnes(folding.taps))
    return illegal("a prologue needs TMA to load the input's own channels, "
                   "where they lie");
  return llvm::Error::success();
}

bool Prologue::variesByLine(const WgmmaPlan &plan, const Tiles &tiles,
                            const View &extra) {
  return llvm::any_of(tiles.rowRoles, [&](Role role) {
    return !extra.strides[role].is(0) &&
           (role.isAxis() ||
            !plan.input->countRunsInImage(tiles.pixels, plan.getRows()));
  });
}

Prologue::Prologue(const LoaderContext &context, const Step &step)
    : LoaderContext(context), step(step),
      width(kVectorBytes / plan.elementBytes) {
  const Problem &problem = tile.problem;
  column = takeDigit(member, plan.input->lineLength / width) * width;
  Idx index = tile.getFirstChannel(step) + column;
  hasChannels = index < problem.g * problem.c;
  channel[Role::c()] = problem.g.is(1) ? index : takeDigit(index, problem.c);
  channel[Role::g()] = problem.g.is(1) ? 0 : index;

  for (const View &extra : problem.prologueExtras)
    sharedExtras.push_back(
        variesByLine(plan, tiles, extra)
            ? nullptr
            : loadExtra(extra, ByRole().with(Role::n(), tile.corner.front()),
                        hasChannels));
}

Value Prologue::loadExtra(const View &extra, ByRole pixel, Cond isReal) const {
  for (Role role : {Role::g(), Role::c()})
    pixel[role] = channel[role];
  return load(emitter, Run::along(extra, Role::c(), pixel, width), isReal);
}

Prologue::Line Prologue::read(Idx stage, Idx line) const {
  const Problem &problem = tile.problem;
  int64_t lines = plan.input->numMatrices * plan.input->numLines;
  Cond exists = line < lines, isReal = hasChannels;
  line = minOf(line, lines - 1);
  ByRole pixel = plan.input->locateLine(tiles, tile, step, line);
  isReal = isReal && pixel[Role::n()] < problem.n;
  for (auto [number, axis] : llvm::enumerate(problem.axes))
    isReal = isReal && inRange(pixel[Role::axis(number)], axis.input);

  Idx row = takeDigit(line, plan.input->numLines);
  Line result{{stage, line, row, column}, exists, isReal, {}};
  // A thread past the end must not read the last line while its owner writes.
  auto type = VectorType::get(width, shared.getType().getElementType());
  result.arguments.push_back(emitter.valueOr(
      exists, [&] { return shared.read(result.place, width); },
      emitter.zero(type)));
  for (auto [extra, loaded] :
       llvm::zip_equal(problem.prologueExtras, sharedExtras))
    result.arguments.push_back(loaded ? loaded
                                      : loadExtra(extra, pixel, isReal));
  return result;
}

/// As many as the registers hold, in batches of even size.
int64_t Prologue::countLinesInFlight() const {
  constexpr int64_t forAddresses = 36, forLine = 6, most = 4;
  int64_t spare = plan.producerRegisters - forAddresses, each = forLine;
  for (Value extra : sharedExtras)
    if (extra)
      spare -= width;
    else
      each += width;
  int64_t passes = llvm::divideCeilSigned(
      plan.loadedInputBytes, kVectorBytes * plan.getPrologueThreads());
  return llvm::divideCeilSigned(
      passes, llvm::divideCeilSigned(
                  passes, std::clamp<int64_t>(spare / each, 1, most)));
}

void Prologue::apply(Idx stage) const {
  int64_t inPass = plan.getPrologueThreads() * width / plan.input->lineLength;
  int64_t lines = plan.input->numMatrices * plan.input->numLines;
  int64_t batch = countLinesInFlight(), whole = lines / (batch * inPass);
  // With the rest apart, no thread of the loop has to ask if its line exists.
  emitter.loop(0, whole, 1, [&](Idx number) {
    applyBatch(stage, number * (batch * inPass), batch, inPass);
  });
  int64_t done = whole * batch * inPass;
  applyBatch(stage, done, llvm::divideCeilSigned(lines - done, inPass), inPass);
}

void Prologue::applyBatch(Idx stage, Idx first, int64_t passes,
                          int64_t inPass) const {
  SmallVector<Line, 0> lines;
  for (int64_t pass = 0; pass < passes; ++pass)
    lines.push_back(read(stage, first + pass * inPass + member));
  // Padding keeps the zeros that TMA gave it. A branch around the arithmetic
  // would keep the lines from interleaving.
  for (const Line &line : lines) {
    Value raw = line.arguments.front();
    Value mapped =
        emitElementwise(emitter, *tile.problem.prologue, line.arguments)
            .front();
    mapped = broadcastLike(emitter, mapped, raw.getType());
    auto words = VectorType::get(kVectorBytes / 4, emitter.getI32Type());
    Value kept = emitter.createOrFold<arith::SelectOp>(
        line.isReal.get(emitter),
        vector::BitCastOp::create(emitter, words, mapped), emitter.zero(words));
    mapped = vector::BitCastOp::create(emitter, cast<VectorType>(raw.getType()),
                                       kept);
    emitter.when(line.exists, [&] { shared.write(mapped, line.place); });
  }
}
