// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Lowers to Blackwell's tcgen05 instructions. The sections named here are in
// the PTX ISA's chapter on the fifth generation of tensor cores.

#include "Fragments.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;
using namespace mlir::convnd::gpugen::lowering;

using NVVM::Tcgen05FenceKind;
using NVVM::Tcgen05MMAKind;

static constexpr auto kOneBlock = NVVM::CTAGroupKind::CTA_1;

static Value getTensorPointer(Emitter &emitter, Value address) {
  return LLVM::IntToPtrOp::create(emitter,
                                  emitter.getType<LLVM::LLVMPointerType>(
                                      unsigned(NVVM::NVVMMemorySpace::Tensor)),
                                  address);
}

static void inFirstWarp(OpEmitter &emitter, function_ref<void()> body) {
  emitter.when(emitter.getThread() < emitter.kernel.target.warpSize, body);
}

/// A barrier that also orders accesses to tensor memory.
static void synchronize(Emitter &emitter) {
  NVVM::Tcgen05FenceOp::create(emitter, Tcgen05FenceKind::BEFORE_THREAD_SYNC);
  gpu::BarrierOp::create(emitter);
  NVVM::Tcgen05FenceOp::create(emitter, Tcgen05FenceKind::AFTER_THREAD_SYNC);
}

static Value lowerAllocateSums(OpEmitter &emitter, tile::AllocateSumsOp op) {
  Value word = getSharedPointer(emitter, emitter.kernel.rings.at(op));
  inFirstWarp(emitter, [&] {
    NVVM::Tcgen05AllocOp::create(emitter, word, asI32(emitter, op.getColumns()),
                                 kOneBlock);
    NVVM::Tcgen05RelinquishAllocPermitOp::create(emitter, kOneBlock);
  });
  synchronize(emitter);
  return LLVM::LoadOp::create(emitter, emitter.getI32Type(), word);
}

static void lowerFreeSums(OpEmitter &emitter, tile::FreeSumsOp op) {
  // One lane of the producer has run a loop of its own.
  NVVM::SyncWarpOp::create(emitter, asI32(emitter, -1));
  synchronize(emitter);
  inFirstWarp(emitter, [&] {
    NVVM::Tcgen05DeallocOp::create(
        emitter, getTensorPointer(emitter, emitter.lookup(op.getAddress())),
        asI32(emitter, op.getColumns()), kOneBlock);
  });
}

static Tcgen05MMAKind getKind(Type type) {
  if (type.isInteger())
    return Tcgen05MMAKind::I8;
  if (type.isF32())
    return Tcgen05MMAKind::TF32;
  return type.isFloat(8) ? Tcgen05MMAKind::F8F6F4 : Tcgen05MMAKind::F16;
}

/// By "Instruction descriptor". A type's code depends on the kind.
static int64_t describe(tile::MatrixType left, tile::MatrixType right) {
  auto getCode = [](tile::MatrixType matrix) -> int64_t {
    Type type = matrix.getElementType();
    if (type.isF32())
      return 2;
    return type.isBF16() || isa<Float8E5M2Type>(type) ||
           type.isSignlessInteger();
  };
  int64_t sums = left.getElementType().isInteger() ? 2 : 1;
  return sums << 4 | getCode(left) << 7 | getCode(right) << 10 |
         int64_t(left.getTransposed()) << 15 |
         int64_t(right.getTransposed()) << 16 | right.getShape()[0] / 8 << 17 |
         left.getShape()[0] / 16 << 24;
}

static void lowerTensorMma(OpEmitter &emitter, tile::TensorMmaOp op) {
  tile::MatrixType left = op.getLeft().getType();
  NVVM::Tcgen05MMAOp::create(
      emitter, getKind(left.getElementType()), kOneBlock,
      NVVM::Tcgen05MMACollectorOp::DISCARD, /*aShift=*/false,
      getTensorPointer(emitter, emitter.lookup(op.getAddress())),
      emitter.lookup(op.getLeft()), emitter.lookup(op.getRight()),
      asI32(emitter, describe(left, op.getRight().getType())),
      emitter.lookup(op.getKeeps()), Value(), Value());
}

/// By "Layout F", each 16 of the 64 rows lie in the first 16 of a warp's 32
/// lanes of tensor memory. "Matrix fragments for shape .16x256b" then gives
/// each thread the elements that it would hold of a wgmma.
static Values lowerLoadSums(OpEmitter &emitter, tile::LoadSumsOp op) {
  constexpr int64_t laneStride = 1 << 16, mostWords = 128;
  FragmentType type = op.getType();
  Idx lane = getThreadIn(emitter, type) / 32 * 32;
  NVVM::Tcgen05FenceOp::create(emitter, Tcgen05FenceKind::AFTER_THREAD_SYNC);
  Values vectors;
  for (int64_t first = 0, all = type.getNumOwnElements(); first < all;) {
    auto words =
        std::min(mostWords, int64_t(llvm::bit_floor(uint64_t(all - first))));
    Value address =
        arith::AddIOp::create(emitter, emitter.lookup(op.getAddress()),
                              asI32(emitter, lane * laneStride + 2 * first));
    vectors.push_back(NVVM::Tcgen05LdOp::create(
        emitter, VectorType::get(words, emitter.getI32Type()), /*pack=*/false,
        NVVM::Tcgen05LdStShape::SHAPE_16X256B,
        getTensorPointer(emitter, address), Value()));
    first += words;
  }
  NVVM::Tcgen05WaitOp::create(emitter, NVVM::Tcgen05WaitKind::LOAD);
  NVVM::Tcgen05FenceOp::create(emitter, Tcgen05FenceKind::BEFORE_THREAD_SYNC);
  Values elements = unpackAll(emitter, vectors);
  for (Value &element : elements)
    element =
        emitter.createOrFold<arith::BitcastOp>(type.getElementType(), element);
  return InstructionLowering::get(type).toRegisters(emitter, type, elements);
}

void lowering::addTensorMemoryPatterns(Patterns &patterns) {
  patterns.addAll(lowerAllocateSums, lowerFreeSums, lowerTensorMma,
                  lowerLoadSums);
}
