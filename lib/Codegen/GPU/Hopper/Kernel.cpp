// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Puts the wgmma kernel together from its parts.

#include "ConvNd/Codegen/Common/Unfuse.h"
#include "Epilogue.h"
#include "Loaders/Filter.h"
#include "Mma.h"
#include "Prologue.h"
#include "ResidualPrefetch.h"
#include "Ring.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

namespace {
/// The operands as the host describes them to TMA. A gathered input has no map.
struct TensorMaps {
  Value input, filter;
};

/// The code of one block.
class BlockProgram {
public:
  BlockProgram(GPUEmitter &emitter, const Planner &planner,
               const WgmmaPlan &plan, const Tiles &tiles, TensorMaps maps,
               Idx block, Idx blocks)
      : emitter(emitter), planner(planner), plan(plan), tiles(tiles),
        maps(maps), block(block), blocks(blocks),
        inputTile(emitter, plan.getInputType(planner.folded.inputType)),
        filterTile(emitter, plan.getFilterType(planner.folded.filterType)),
        ring(emitter, plan.stages) {
    if (plan.schedule.resident)
      residentRing.emplace(emitter, 1);
    if (plan.hasPrologue)
      rawRing.emplace(emitter, plan.stages);
  }

  void emit(Idx thread);

private:
  Tile getTile(Idx index) const {
    return tiles.get(emitter.orient(index, tiles.getCount()));
  }
  /// `body` takes the ring's position, and gives the one after the tile.
  void forEachTile(function_ref<Value(const Tile &, Value)> body);
  /// Calls `body` with each step of a tile and its position, and gives the
  /// next.
  Value forEachStep(const Tile &tile, Value start,
                    function_ref<void(Idx, Idx)> body);
  void initializeRings();
  void fillStage(Loader &input, Loader &filter, Idx position, Idx thread);
  void produce(Idx thread);
  void runPrologue(Idx thread);
  void consume(Idx consumer, Idx thread);
  Values multiplyTile(const Mma &mma, const Tile &tile, Value start,
                      Cond isLeader);
  Values multiplyInTensorMemory(const Mma &mma, const Tile &tile, Value start,
                                Idx consumer, Idx thread);
  void specialize(Idx thread);

  GPUEmitter &emitter;
  const Planner &planner;
  const WgmmaPlan &plan;
  const Tiles &tiles;
  TensorMaps maps;
  Idx block, blocks;
  SharedTile inputTile, filterTile;
  Ring ring;
  /// A resident filter is one stage, which is filled once.
  std::optional<Ring> residentRing;
  /// With a prologue, this tells it that a stage's input has arrived.
  std::optional<Ring> rawRing;
  /// With tcgen05, the address of the block's sums.
  Value tensorMemory;
  /// That of the tile whose code is being emitted.
  Idx turn;
};
} // namespace

void BlockProgram::forEachTile(function_ref<Value(const Tile &, Value)> body) {
  emitter.loop(block, tiles.getCount(), blocks, ring.getStart(),
               [&](Idx index, ValueRange position) {
                 turn = index;
                 return Values{body(getTile(turn), position.front())};
               });
}

Value BlockProgram::forEachStep(const Tile &tile, Value start,
                                function_ref<void(Idx, Idx)> body) {
  auto advance = [&](Idx step, ValueRange carried) {
    Idx position = ring.getPosition(carried.front());
    body(step, position);
    return Values{ring.getNext(position)};
  };
  return emitter.loop(tile.begin, tile.end, 1, start, advance).front();
}

void BlockProgram::fillStage(Loader &input, Loader &filter, Idx position,
                             Idx thread) {
  Idx stage = ring.getStage(position);
  auto startCopies = [&] {
    int64_t raw = rawRing ? plan.loadedInputBytes : 0;
    Loader::Copy request{stage, ring.expect(position, plan.loadedBytes - raw)};
    input.copy(rawRing ? Loader::Copy{stage, rawRing->expect(position, raw)}
                       : request);
    filter.copy(request);
  };
  if (input.isAsync()) {
    ring.acquire(position);
    return startCopies();
  }
  Idx member = takeDigit(thread, plan.gather.getTeamThreads());
  emitter.when(position % plan.gather.teams == thread, [&] {
    input.forEachBatch([&](Cond isFirst) {
      // The first loads are under way while the team waits for the stage.
      Values fetched = input.fetch();
      emitter.when(isFirst, [&] {
        ring.acquire(position);
        emitter.when(member == 0, startCopies);
      });
      input.deposit(fetched, stage);
    });
    ring.publish(position);
  });
}

void BlockProgram::produce(Idx thread) {
  if (residentRing)
    emitter.when(thread == 0, [&] {
      Value barrier = residentRing->expect(0, plan.residentBytes);
      Tile first = getTile(block);
      FilterLoader({emitter, plan, tiles, first, filterTile, maps.filter})
          .copyResident(barrier);
    });
  forEachTile([&](const Tile &tile, Value start) {
    std::unique_ptr<Loader> input = plan.input->createLoader(
        {emitter, plan, tiles, tile, inputTile, maps.input,
         thread % plan.gather.getTeamThreads()});
    FilterLoader filter({emitter, plan, tiles, tile, filterTile, maps.filter});
    return forEachStep(tile, start, [&](Idx step, Idx position) {
      input->seek(step);
      filter.seek(step);
      fillStage(*input, filter, position, thread);
    });
  });
}

void BlockProgram::runPrologue(Idx thread) {
  forEachTile([&](const Tile &tile, Value start) {
    return forEachStep(tile, start, [&](Idx step, Idx position) {
      Prologue prologue({emitter, plan, tiles, tile, inputTile, {}, thread},
                        tile.getStep(step));
      rawRing->await(position);
      prologue.apply(ring.getStage(position));
      ring.publish(position);
    });
  });
}

/// Returns the accumulators, then the ring's position.
Values BlockProgram::multiplyTile(const Mma &mma, const Tile &tile, Value start,
                                  Cond isLeader) {
  // Keeping a step in flight hides the handover, but holds one more stage.
  bool lags = plan.core == TensorCore::Wgmma && !plan.promotes &&
              (plan.stages > 3 || plan.consumers * plan.schedule.ctas == 1);
  auto releasePrevious = [&](Idx position, Cond exists) {
    emitter.when(isLeader && exists,
                 [&] { ring.release(ring.getPrevious(position)); });
  };

  Values state = mma.getZeros();
  state.push_back(start);
  auto multiply = [&](Idx index, ValueRange carried) {
    Idx position = ring.getPosition(carried.back());
    Step step = tile.getStep(index);
    ring.await(position);
    Values next =
        mma.multiply(ring.getStage(position), tile, step, carried.drop_back());
    if (lags) {
      mma.await(1);
      releasePrevious(position, index > tile.begin);
    } else {
      if (plan.core == TensorCore::Wgmma)
        next = mma.await(0, next);
      emitter.when(isLeader, [&] { ring.release(position); });
    }
    next.push_back(ring.getNext(position));
    return next;
  };
  state = emitter.loop(tile.begin, tile.end, 1, state, multiply);
  if (lags) {
    llvm::copy(mma.await(0, ValueRange(state).drop_back()), state.begin());
    releasePrevious(ring.getPosition(state.back()), tile.begin < tile.end);
  }
  return state;
}

/// The same for tcgen05, where one thread multiplies for its warpgroup.
Values BlockProgram::multiplyInTensorMemory(const Mma &mma, const Tile &tile,
                                            Value start, Idx consumer,
                                            Idx thread) {
  Value end = forEachStep(tile, start, [&](Idx step, Idx position) {
    emitter.when(thread == 0, [&] {
      ring.await(position);
      mma.multiplyInto(tensorMemory, ring.getStage(position), tile, step);
      ring.releaseAfterMma(position);
    });
  });
  // The sums are finished once the last stage is empty. A thread that asked
  // too early would see an earlier lap.
  tile::SyncWarpgroupOp::create(emitter, asI32(emitter, consumer));
  auto load = [&] {
    ring.acquire(ring.getPrevious(ring.getPosition(end)));
    return mma.loadSums(tensorMemory);
  };
  Values state = emitter.choose(tile.begin < tile.end, load,
                                [&] { return mma.getZeros(); });
  state.push_back(end);
  return state;
}

void BlockProgram::consume(Idx consumer, Idx thread) {
  Mma mma(emitter, plan, inputTile, filterTile, planner.folded.shape.sumType,
          consumer, thread);
  if (residentRing)
    residentRing->await(0);
  forEachTile([&](const Tile &tile, Value start) {
    auto storeTo = [&](const Problem &target) {
      return Epilogue(emitter, plan, {planner, plan, tiles, tile, target},
                      consumer, thread);
    };
    if (!tile.isSplit.isTrue() && hasByteResidual(tile.target)) {
      Tile next = getTile(minOf(turn + blocks, tiles.getCount() - 1));
      prefetchResidual(emitter, plan, {planner, plan, tiles, next, next.target},
                       consumer, thread);
    }
    Epilogue whole = storeTo(tile.target);
    if (!tile.isSplit.isTrue())
      whole.prefetch();
    Values state =
        tensorMemory
            ? multiplyInTensorMemory(mma, tile, start, consumer, thread)
            : multiplyTile(mma, tile, start, thread % 32 == 0);
    SmallVector<Values> sums;
    for (int64_t index = 0; index < plan.blocks; ++index)
      sums.push_back(mma.getSums(state, index));
    emitter.when(
        tile.isSplit, [&] { storeTo(tile.partial).store(sums); },
        [&] { whole.store(sums); });
    return state.back();
  });
}

void BlockProgram::initializeRings() {
  // A stage is full once one thread expects its TMA loads, and each warp that
  // writes to it has published. Each warp that multiplies releases it.
  int64_t writers = plan.gathers() ? plan.gather.getTeamThreads()
                    : rawRing      ? plan.getPrologueThreads()
                                   : 0;
  int64_t readers =
      plan.core == TensorCore::Tcgen05 ? 1 : kWarpgroupThreads / kWarpLanes;
  ring.initialize(1 + writers / kWarpLanes, plan.consumers * readers);
  if (rawRing)
    rawRing->initialize(1, 0);
  if (residentRing)
    residentRing->initialize(1, 0);
}

void BlockProgram::emit(Idx thread) {
  emitter.when(thread == 0, [&] {
    for (Value map : {maps.input, maps.filter})
      if (map)
        tile::PrefetchMapOp::create(emitter, map);
    initializeRings();
  });
  gpu::BarrierOp::create(emitter);
  emitter.awaitPreviousLaunch();
  if (plan.core != TensorCore::Tcgen05)
    return specialize(thread);
  // Any earlier, a block could hold columns that the previous kernel waits for.
  auto columns = uint32_t(plan.getTensorColumns());
  tensorMemory =
      tile::AllocateSumsOp::create(emitter, emitter.getI32Type(), columns);
  specialize(thread);
  tile::FreeSumsOp::create(emitter, tensorMemory, columns);
}

void BlockProgram::specialize(Idx thread) {
  DenseI32ArrayAttr registers;
  if (plan.consumerRegisters)
    registers = emitter.getDenseI32ArrayAttr(
        {int32_t(plan.producerRegisters), int32_t(*plan.consumerRegisters)});
  auto roles = tile::SpecializeOp::create(emitter, registers,
                                          uint32_t(plan.schedule.producers));
  OpBuilder::InsertionGuard guard(emitter);
  emitter.createBlock(&roles.getProducer());
  if (plan.gathers())
    produce(thread.assume(0, kWarpgroupThreads - 1));
  else
    emitter.when(thread == 0, [&] { produce(0); });
  if (rawRing)
    emitter.when(thread >= kWarpLanes, [&] {
      runPrologue(
          (thread - kWarpLanes).assume(0, plan.getPrologueThreads() - 1));
    });

  Block *consumer = emitter.createBlock(&roles.getConsumer(), {},
                                        emitter.getI32Type(), emitter.getLoc());
  consume({emitter, consumer->getArgument(0), 0, plan.consumers - 1},
          thread % kWarpgroupThreads);
}

/// Asserts that run-time sizes fit TMA's 32-bit coordinates, and lets the
/// kernel rely on it.
static void boundSizes(Emitter &emitter, Problem &problem) {
  constexpr int64_t limit = int64_t(1) << 30;
  for (auto extent : {&Axis::input, &Axis::output}) {
    Cond fits = problem.n * product(problem.along(extent)) <= limit;
    if (!fits.isTrue())
      cf::AssertOp::create(
          emitter, fits.get(emitter),
          "convnd.conv: with dynamic sizes, the wgmma schedule "
          "takes at most 2^30 pixels");
    for (Axis &axis : problem.axes)
      axis.*extent = (axis.*extent).assume(0, limit);
  }
  problem.n = problem.n.assume(0, limit);
}

Problem WgmmaSchedule::rewrite(Packer &packer, const Problem &problem,
                               const GPUTarget &) const {
  return FoldedProblem(problem, folding).pack(packer);
}

ImplicitGemmOp WgmmaSchedule::shareOut(Emitter &emitter, ImplicitGemmOp op,
                                       const GPUTarget &target) const {
  if (split == 1 && !op.hasCombiner())
    return op;
  Planner planner(Problem::get(emitter, op), folding, target);
  WgmmaPlan plan = llvm::cantFail(planner.plan(*this));
  Tiles tiles(plan, planner, planner.folded.shape);
  if (op.hasCombiner())
    return combineInParts(emitter, op, Combine::countParts(plan, tiles));
  // Run-time sizes are split only as far as multiprocessors would idle.
  Idx parts = split;
  if (Idx count = tiles.getCount(); !count.isConstant()) {
    parts = minOf(target.multiprocessors / maxOf(count, 1), split);
    parts = select(parts > 1, parts, 0);
  }
  return splitReduction(emitter, op, parts,
                        plan.input->isTransposed && planner.storesRows
                            ? std::optional(tiles.rowRoles.back())
                            : std::nullopt);
}

void WgmmaSchedule::emit(GPUEmitter &emitter, const Problem &given) const {
  Planner planner(given, folding, emitter.target);
  WgmmaPlan plan = llvm::cantFail(planner.plan(*this));
  Problem problem = planner.folded.shape;
  boundSizes(emitter, problem);
  TensorMaps maps;
  if (!plan.gathers())
    maps.input = plan.input->emitTensorMap(emitter, problem);
  maps.filter = emitFilterMap(emitter, planner, plan, problem);
  Tiles tiles(plan, planner, problem);

  // With a resident filter, all of a block's tiles must share it.
  int64_t slots = emitter.target.multiprocessors * ctas;
  if (int64_t period = tiles.getNumFilterTiles(); resident)
    slots = std::max<int64_t>(slots / period, 1) * period;
  Idx grid = minOf(tiles.getCount(), slots);

  emitter.launch(kFamily,
                 {grid, (consumers + producers) * kWarpgroupThreads,
                  plan.sharedBytes, ctas},
                 [&](Idx block, Idx thread) {
                   BlockProgram(emitter, planner, plan, tiles, maps, block,
                                slots)
                       .emit(thread);
                 });
}
