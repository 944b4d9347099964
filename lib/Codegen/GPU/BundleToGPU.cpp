// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Makes one launch of the ops of a bundle.
//
// Each op is lowered as if it were alone, and the bodies of the launches are
// then put together.

#include "ConvNd/Dialect/Tile/TileOps.h"
#include "LinalgToGPU.h"
#include "Parts.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

using Launches = SmallVector<gpu::LaunchOp>;

static int64_t countBlocks(gpu::LaunchOp op) {
  return getConstantIntValue(op.getGridSizeX()).value_or(0);
}

/// The launches of a chain must run in order, and so in one block.
static int64_t countBlocks(const Launches &chain) {
  return chain.size() == 1 ? countBlocks(chain.front()) : !chain.empty();
}

namespace {
/// Copies the bodies of launches into the one that is being emitted.
class BodyCopier {
public:
  BodyCopier(GPUEmitter &emitter, Idx thread)
      : emitter(emitter), thread(thread.get(emitter)),
        whole(cast<gpu::LaunchOp>(emitter.getBlock()->getParentOp())) {}

  void copy(gpu::LaunchOp op, Idx block);

private:
  GPUEmitter &emitter;
  Value thread;
  gpu::LaunchOp whole;
  /// A block runs one body at a time, so all have the same shared memory.
  DenseMap<std::pair<Type, unsigned>, Value> shared;
};
} // namespace

void BodyCopier::copy(gpu::LaunchOp op, Idx block) {
  IRMapping mapping;
  mapping.map(op.getBlockIds().x, block.get(emitter));
  mapping.map(op.getThreadIds().x, thread);
  DenseMap<Type, unsigned> taken;
  for (Value own : op.getWorkgroupAttributions()) {
    Value &buffer = shared[{own.getType(), taken[own.getType()]++}];
    if (!buffer)
      buffer = whole.addWorkgroupAttribution(own.getType(), own.getLoc());
    mapping.map(own, buffer);
  }
  for (Operation &inner : op.getBody().front().without_terminator())
    if (!isa<tile::AwaitPreviousLaunchOp>(inner))
      emitter.clone(inner, mapping);
}

static void emitChains(GPUEmitter &emitter, ArrayRef<Launches> chains,
                       Idx block, Idx thread) {
  BodyCopier copier(emitter, thread);
  emitter.awaitPreviousLaunch();
  int64_t first = 0;
  for (const Launches &chain : chains) {
    int64_t end = first + countBlocks(chain);
    emitter.when(block >= first && block < end, [&] {
      if (chain.size() == 1)
        return copier.copy(chain.front(), block - first);
      for (gpu::LaunchOp op : chain) {
        bool sharesMemory = op.getNumWorkgroupAttributions() > 0;
        emitter.loop(0, countBlocks(op), 1, [&](Idx turn) {
          copier.copy(op, turn);
          if (sharesMemory)
            gpu::BarrierOp::create(emitter);
        });
        if (!sharesMemory && op != chain.back())
          gpu::BarrierOp::create(emitter);
      }
    });
    first = end;
  }
}

LogicalResult gpugen::lowerBundle(GPUEmitter &emitter, BundleOp op) {
  // A shader's barrier does not order its accesses to global memory.
  if (emitter.target.isShader)
    return op.emitOpError("cannot become a shader");
  GPUTarget oneBlock = emitter.target;
  oneBlock.multiprocessors = 1;
  SmallVector<Launches> chains;
  int64_t blocks = 0;
  for (Region &region : op.getChains()) {
    auto members = llvm::to_vector(llvm::make_pointer_range(region.getOps()));
    for (Operation *member : members) {
      GPUEmitter own(member, members.size() > 1 ? oneBlock : emitter.target);
      if (failed(lowerGeneric(own, member)))
        return failure();
      member->erase();
    }
    Launches chain(region.getOps<gpu::LaunchOp>());
    if (!llvm::all_of(chain, [](gpu::LaunchOp one) {
          return countBlocks(one) &&
                 isConstantIntValue(one.getBlockSizeX(), Sharing::kThreads);
        }))
      return op.emitOpError("needs small ops of static sizes");
    // A reduction that is split is too long for one block.
    bool staysApart = members.size() == 1 && chain.size() > 1;
    for (Operation &host : llvm::make_early_inc_range(region.front()))
      if (isa<memref::DeallocOp>(host))
        host.moveAfter(op);
      else if (staysApart || !isa<gpu::LaunchOp>(host))
        host.moveBefore(op);
    if (!staysApart)
      blocks += countBlocks(chains.emplace_back(chain));
  }
  emitter.launch("bundle", {blocks, Sharing::kThreads},
                 [&](Idx block, Idx thread) {
                   emitChains(emitter, chains, block, thread);
                 });
  return success();
}
