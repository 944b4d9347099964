// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// An operand's stages in shared memory.

#include "SharedTile.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;
using namespace mlir::convnd::gpugen::staged;

static MemRefType getWorkgroupType(Type element, int64_t size) {
  return MemRefType::get(
      size, element, AffineMap(),
      gpu::AddressSpaceAttr::get(element.getContext(),
                                 gpu::AddressSpace::Workgroup));
}

Value staged::addWorkgroupBuffer(Emitter &emitter, Type elementType,
                                 int64_t size) {
  return emitter.getBlock()
      ->getParent()
      ->getParentOfType<gpu::LaunchOp>()
      .addWorkgroupAttribution(getWorkgroupType(elementType, size),
                               emitter.getLoc());
}

std::pair<SharedTile, SharedTile> SharedTile::allocate(Emitter &emitter,
                                                       const Plan &plan) {
  int64_t used = 0;
  auto allocateOne = [&](const TilePlan &tile) -> SharedTile {
    int64_t size = plan.schedule.stages * tile.getStageSize();
    if (!isDynamic(plan.target))
      return {tile, addWorkgroupBuffer(emitter, tile.type, size)};
    Value bytes = gpu::DynamicSharedMemoryOp::create(
        emitter, getWorkgroupType(emitter.getI8Type(), ShapedType::kDynamic));
    Idx start = std::exchange(used, used + size * tile.getElementBytes());
    return {tile,
            memref::ViewOp::create(emitter, getWorkgroupType(tile.type, size),
                                   bytes, start.get(emitter), ValueRange())};
  };
  return {allocateOne(plan.input), allocateOne(plan.filter)};
}

Value SharedTile::getSignlessBuffer(Emitter &emitter) const {
  if (!plan.type.isUnsignedInteger())
    return buffer;
  Type type = cast<MemRefType>(buffer.getType()).clone(emitter.getI8Type());
  return UnrealizedConversionCastOp::create(emitter, type, buffer).getResult(0);
}
