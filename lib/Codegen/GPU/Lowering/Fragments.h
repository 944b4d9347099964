// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The interface behind which one matrix instruction is lowered.

#ifndef CONVND_LIB_CODEGEN_GPU_LOWERING_FRAGMENTS_H
#define CONVND_LIB_CODEGEN_GPU_LOWERING_FRAGMENTS_H

#include "SharedMemory.h"

namespace mlir::convnd::gpugen::lowering {

using tile::FragmentType;

/// Only `multiply` is required. By default a fragment is one scalar for each of
/// a thread's elements, which move to and from shared memory as its layout
/// says.
class InstructionLowering {
public:
  static const InstructionLowering &get(FragmentType type);
  virtual ~InstructionLowering() = default;

  virtual bool isOn(const GPUTarget &target) const = 0;

  /// The registers of the result, from those of the op's operands.
  virtual Values multiply(OpEmitter &emitter, tile::MmaOp op) const = 0;

  /// The registers that hold a fragment. Elements in them are signless.
  virtual SmallVector<Type> getRegisterTypes(FragmentType type) const;
  virtual Values toRegisters(Emitter &emitter, FragmentType type,
                             ValueRange elements) const {
    return elements;
  }
  virtual Values toElements(Emitter &emitter, FragmentType type,
                            ValueRange registers) const {
    return registers;
  }

  virtual Values splat(Emitter &emitter, FragmentType type,
                       int64_t value) const;
  virtual Values load(OpEmitter &emitter, FragmentType type,
                      const Place &place) const;
  virtual void store(OpEmitter &emitter, FragmentType type,
                     ValueRange registers, const Place &place) const;

protected:
  /// The registers of an op's sums, which are zeros if it has none.
  Values getSums(OpEmitter &emitter, tile::MmaOp op) const;
};

/// The thread's number among those that hold a fragment.
Idx getThreadIn(OpEmitter &emitter, FragmentType type);
Type getSignlessElement(FragmentType type);

/// A vector for each `length` scalars, and the reverse.
Values packEach(Emitter &emitter, ValueRange scalars, int64_t length);
Values unpackAll(Emitter &emitter, ValueRange vectors);

const InstructionLowering &getMmaSyncLowering();
const InstructionLowering &getWgmmaLowering();
const InstructionLowering &getMFMALowering();
const InstructionLowering &getWMMALowering(unsigned amdVersion);
const InstructionLowering &getCooperativeLowering();

} // namespace mlir::convnd::gpugen::lowering

#endif // CONVND_LIB_CODEGEN_GPU_LOWERING_FRAGMENTS_H
