// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Lowers to AMD's matrix cores: MFMA and WMMA.

#include "Fragments.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;
using namespace mlir::convnd::gpugen::lowering;

/// Both instructions give 16 x 16 sums.
static constexpr uint32_t kSide = 16;

static FragmentType getType(Value factor) {
  return cast<FragmentType>(factor.getType());
}

namespace {
/// A fragment is one vector, or a lone scalar.
struct MatrixCore : InstructionLowering {
  SmallVector<Type> getRegisterTypes(FragmentType type) const override {
    int64_t count = type.getNumOwnElements();
    Type element = getSignlessElement(type);
    return {count == 1 ? element : VectorType::get(count, element)};
  }

  Values toRegisters(Emitter &emitter, FragmentType type,
                     ValueRange elements) const override {
    int64_t count = type.getNumOwnElements();
    return count == 1 ? Values(elements) : packEach(emitter, elements, count);
  }

  Values toElements(Emitter &emitter, FragmentType type,
                    ValueRange registers) const override {
    return type.getNumOwnElements() == 1 ? Values(registers)
                                         : unpackAll(emitter, registers);
  }
};

struct MFMA : MatrixCore {
  bool isOn(const GPUTarget &target) const override {
    return target.matrixUnit == MatrixUnit::MFMA;
  }

  Values multiply(OpEmitter &emitter, tile::MmaOp op) const override {
    auto depth = uint32_t(getType(op.getLeft()).getShape()[1]);
    return {amdgpu::MFMAOp::create(emitter, kSide, kSide, depth, /*blocks=*/1U,
                                   emitter.lookup(op.getLeft()),
                                   emitter.lookup(op.getRight()),
                                   getSums(emitter, op).front())};
  }
};

struct WMMA : MatrixCore {
  explicit WMMA(unsigned amdVersion) : amdVersion(amdVersion) {}

  bool isOn(const GPUTarget &target) const override {
    return target.matrixUnit == MatrixUnit::WMMA &&
           target.amdVersion == amdVersion;
  }

  Values multiply(OpEmitter &emitter, tile::MmaOp op) const override {
    return {amdgpu::WMMAOp::create(
        emitter, kSide, kSide, kSide, emitter.lookup(op.getLeft()),
        emitter.lookup(op.getRight()), getSums(emitter, op).front(),
        /*subwordOffset=*/0U,
        getType(op.getLeft()).getElementType().isUnsignedInteger(),
        getType(op.getRight()).getElementType().isUnsignedInteger())};
  }

  unsigned amdVersion;
};
} // namespace

const InstructionLowering &lowering::getMFMALowering() {
  static const MFMA lowering;
  return lowering;
}

const InstructionLowering &lowering::getWMMALowering(unsigned amdVersion) {
  static const WMMA rdna3(11), rdna4(12);
  return amdVersion == 11 ? rdna3 : rdna4;
}
