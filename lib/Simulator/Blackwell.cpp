// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Blackwell's tensor memory and tcgen05.mma, for one block and 64 rows. The
// sections named here are in the PTX ISA's chapter on those instructions.

#include "Formats.h"
#include "SharedMatrix.h"

using namespace mlir::convnd;
using namespace mlir::convnd::simulator;

namespace {
struct TensorMemory {
  static constexpr uint32_t kLanes = 128, kColumns = 512;

  static TensorMemory &get() {
    static thread_local TensorMemory memory;
    return memory;
  }

  /// An address has the lane in its upper half, and the column in its lower.
  uint32_t &at(uint32_t address, uint32_t lane, uint32_t column) {
    lane += address >> 16;
    column += address & 0xFFFF;
    if (lane >= kLanes || column < first || column >= kColumns)
      fault("an access lies outside the block's tensor memory");
    return words[lane * kColumns + column];
  }

  /// A block gets the last columns, so that its address is not always 0.
  uint32_t first = kColumns;
  std::vector<uint32_t> words;
};

/// By "Instruction descriptor".
struct InstructionDescriptor {
  uint32_t getField(unsigned bit, unsigned length) const {
    return bits >> bit & ((1U << length) - 1);
  }
  uint32_t getType(unsigned side) const { return getField(7 + 3 * side, 3); }
  bool transposes(unsigned side) const { return getField(15 + side, 1); }
  uint32_t getColumns() const { return getField(17, 6) << 3; }
  uint32_t getRows() const { return getField(24, 5) << 4; }

  uint32_t bits;
};

/// LLVM's numbers for `.kind`.
enum class Kind : uint8_t { F16, TF32, F8, I8 };
} // namespace

static void allocate(Lane *lanes) {
  TensorMemory &memory = TensorMemory::get();
  if (memory.first != TensorMemory::kColumns)
    fault("a block has left tensor memory allocated");
  memory.first -= lanes->call->get<uint32_t>(1);
  // As floats, these bits are NaN.
  memory.words.assign(size_t(TensorMemory::kLanes) * TensorMemory::kColumns,
                      ~0U);
  *lanes->call->get<uint32_t *>(0) = memory.first;
}

static void deallocate(Lane *lanes) {
  TensorMemory &memory = TensorMemory::get();
  if (lanes->call->get<uint32_t>(0) != memory.first)
    fault("a block frees tensor memory that it does not have");
  memory.first += lanes->call->get<uint32_t>(1);
}

/// The arguments are the sums' address, the factors' descriptors, the
/// instruction's, whether to keep the sums, and the kind.
template <typename Sum, typename Code0, typename Code1 = Code0>
static void multiply(Lane *lane, InstructionDescriptor instruction) {
  constexpr uint32_t depth = 32 / sizeof(Code0);
  const Call &call = *lane->call;
  auto read = [&](unsigned side, uint32_t rows) {
    SharedMatrix matrix{lane, call.get<uint64_t>(1 + side),
                        instruction.transposes(side)};
    // By "Shared memory descriptor", which has one more bit for the swizzle.
    if ((matrix.descriptor >> 46 & 0xFFFF) != 1)
      fault("a descriptor is not in tcgen05's form");
    return instruction.getType(side) == 1 ? matrix.read<Sum, Code1>(0, rows)
                                          : matrix.read<Sum, Code0>(0, rows);
  };
  auto address = call.get<uint32_t>(0);
  uint32_t rows = instruction.getRows(), columns = instruction.getColumns();
  lane->hazards->issueTensorMma(lane->thread, address & 0xFFFF, columns);
  std::vector<Sum> left = read(0, rows), right = read(1, columns);
  for (uint32_t i = 0; i < rows; ++i) {
    for (uint32_t j = 0; j < columns; ++j) {
      // By "Layout F", which uses half of each warp's lanes.
      uint32_t &word = TensorMemory::get().at(address, i / 16 * 32 + i % 16, j);
      Sum sum = 0;
      if (call.get<int64_t>(4))
        std::memcpy(&sum, &word, sizeof(word));
      for (uint32_t k = 0; k < depth; ++k)
        sum += left[i * depth + k] * right[j * depth + k];
      std::memcpy(&word, &sum, sizeof(word));
    }
  }
}

static void tensorMma(Lane *lane) {
  InstructionDescriptor instruction{lane->call->get<uint32_t>(3)};
  auto kind = lane->call->get<Kind>(5);
  if (instruction.getRows() != 64 ||
      instruction.getField(4, 2) != (kind == Kind::I8 ? 2 : 1) ||
      (instruction.getType(0) == 2) != (kind == Kind::TF32))
    fault("tcgen05.mma is simulated only for 64 rows and 32-bit sums");
  switch (kind) {
  case Kind::F16:
    return multiply<float, Half, BFloat>(lane, instruction);
  case Kind::TF32:
    return multiply<float, TensorFloat>(lane, instruction);
  case Kind::F8:
    return multiply<float, E4M3, E5M2>(lane, instruction);
  case Kind::I8:
    return multiply<Word, uint8_t, int8_t>(lane, instruction);
  }
}

/// By "Matrix fragments for shape .16x256b".
static void loadSums(Lane *lanes) {
  auto address = lanes->call->get<uint32_t>(0);
  if ((address >> 16) / 32 != lanes->thread / 32 % 4)
    fault("a warp reads another warp's lanes of tensor memory");
  for (unsigned lane = 0; lane < 32; ++lane) {
    for (unsigned i = 0; i < lanes->resultBytes / 4; ++i) {
      uint32_t column = i / 4 * 8 + lane % 4 * 2 + i % 2;
      lanes->hazards->readColumn(lanes[lane].thread,
                                 (address & 0xFFFF) + column);
      lanes[lane].call->set(
          TensorMemory::get().at(address, lane / 4 + i / 2 % 2 * 8, column), i);
    }
  }
}

std::vector<Intrinsic> simulator::getBlackwellIntrinsics() {
  constexpr auto lane = Intrinsic::Scope::Lane, warp = Intrinsic::Scope::Warp;
  auto ignore = [](Lane *) {};
  return {{"llvm.nvvm.tcgen05.alloc", warp, allocate},
          {"llvm.nvvm.tcgen05.dealloc", warp, deallocate},
          {"llvm.nvvm.tcgen05.mma.shared", lane, tensorMma},
          {"llvm.nvvm.tcgen05.ld.16x256b", warp, loadSums},
          {"llvm.nvvm.tcgen05.relinq", warp, ignore},
          {"llvm.nvvm.tcgen05.wait.ld", warp, ignore},
          {"llvm.nvvm.tcgen05.fence", lane, ignore}};
}
