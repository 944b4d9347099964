// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A ring of stages, and positions in it that a loop carries.

#ifndef CONVND_LIB_CODEGEN_GPU_HOPPER_RING_H
#define CONVND_LIB_CODEGEN_GPU_HOPPER_RING_H

#include "../SharedTile.h"

namespace mlir::convnd::gpugen {

/// Emits the ops of `convnd_tile.ring`. A position wraps after two laps.
class Ring {
public:
  Ring(Emitter &emitter, int64_t stages)
      : emitter(emitter), stages(stages),
        ring(tile::RingOp::create(emitter,
                                  emitter.getType<tile::RingType>(stages))) {}

  void initialize(int64_t producers, int64_t consumers) const {
    tile::InitRingOp::create(emitter, ring, uint32_t(producers),
                             uint32_t(consumers));
  }

  Value getStart() const { return asI32(emitter, 0); }
  Idx getPosition(Value carried) const {
    return {emitter, carried, 0, 2 * stages - 1};
  }
  Value getNext(Idx position) const {
    return asI32(emitter, select(position < 2 * stages - 1, position + 1, 0));
  }
  /// The previous stage, a lap later.
  Idx getPrevious(Idx position) const { return position + (stages - 1); }
  Idx getStage(Idx position) const { return position % stages; }

  void acquire(Idx position) const { create<tile::AcquireOp>(position); }
  /// Returns the barrier that the stage's TMA loads signal.
  Value expect(Idx position, int64_t bytes) const {
    return create<tile::ExpectOp>(position, uint32_t(bytes));
  }
  void publish(Idx position) const { create<tile::PublishOp>(position); }
  void await(Idx position) const { create<tile::AwaitStageOp>(position); }
  void release(Idx position) const { create<tile::ReleaseOp>(position); }
  void releaseAfterMma(Idx position) const {
    create<tile::ReleaseAfterMmaOp>(position);
  }

private:
  template <typename OpT, typename... More>
  OpT create(Idx position, More... more) const {
    auto [indices, known] = Position::encode(emitter, {position});
    return OpT::create(emitter, ring, indices, known, more...);
  }

  Emitter &emitter;
  int64_t stages;
  Value ring;
};

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CODEGEN_GPU_HOPPER_RING_H
