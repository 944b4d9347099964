// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The device instructions that the simulator carries out itself.

#ifndef CONVND_LIB_SIMULATOR_INTRINSIC_H
#define CONVND_LIB_SIMULATOR_INTRINSIC_H

#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

namespace mlir::convnd::simulator {

class Hazards;

/// One lane's use of an intrinsic: its result, then its arguments.
struct Call {
  static constexpr unsigned kSlotBytes = 32, kMaxArguments = 140;
  /// The widest wgmma gives 128 words.
  static constexpr unsigned kResultBytes = 512;
  using Slot = std::array<unsigned char, kSlotBytes>;

  /// Element `index` of an argument. Integer scalars are widened to 64 bits.
  template <typename T>
  T get(unsigned argument, unsigned index = 0) const {
    T value;
    std::memcpy(static_cast<void *>(&value),
                &arguments[argument][index * sizeof(T)], sizeof(T));
    return value;
  }
  template <typename T>
  void set(T value, unsigned index = 0) {
    std::memcpy(&result[index * sizeof(T)], static_cast<void *>(&value),
                sizeof(T));
  }

  std::array<unsigned char, kResultBytes> result;
  std::array<Slot, kMaxArguments> arguments;
};

/// What one thread of a block knows.
struct Lane {
  struct Copy {
    char *to;
    const char *from;
    int64_t bytes, bytesRead;
  };

  int64_t thread = 0, block = 0;
  char *shared = nullptr;
  Hazards *hazards = nullptr;
  /// The call that it is in.
  Call *call = nullptr;
  const char *name = nullptr;
  unsigned numArguments = 0, resultBytes = 0;
  /// Asynchronous copies that have not landed: the open group is the last.
  std::deque<std::vector<Copy>> copies;
};

struct Intrinsic {
  enum class Scope : uint8_t {
    Lane,
    /// Is carried out again and again, until its result is true.
    Poll,
    /// Is carried out once all lanes of the warp have arrived.
    Warp,
    /// Its optional arguments are the barrier's number and its threads.
    Barrier,
  };

  /// The start of LLVM's name for it, or a part of its inline assembly.
  const char *name;
  Scope scope;
  /// Takes the one lane, or the first of the warp's. A barrier has none.
  void (*run)(Lane *lanes);
};

/// Stands for the start of a block's shared memory.
constexpr const char *kSharedMemoryName = "shared memory";
/// The instructions whose results come asynchronously.
constexpr const char *kWgmmaName = "wgmma.mma_async",
                     *kTensorCopyName = "llvm.nvvm.cp.async.bulk.tensor.g2s.";
/// What `insertProbes` adds. The first two take an address and a size.
constexpr const char *kLoadProbe = "probe load", *kStoreProbe = "probe store",
                     *kLatestWgmmaProbe = "probe latest wgmma",
                     *kSumsProbe = "probe sums";

const std::vector<Intrinsic> &getIntrinsics();
std::vector<Intrinsic> getMatrixIntrinsics();
std::vector<Intrinsic> getHopperIntrinsics();
std::vector<Intrinsic> getBlackwellIntrinsics();

/// Where `ldmatrix` and `stmatrix` keep one of a lane's 16-bit elements. Lanes
/// 8i to 8i + 7 point at the rows of matrix i, and each lane has two
/// neighbouring elements of every matrix.
uint16_t *findInMatrices(const Lane *lanes, unsigned lane, unsigned element,
                         bool transposes);

/// Ends the process, as a fault of a kernel does.
[[noreturn]] void fault(const std::string &message);

} // namespace mlir::convnd::simulator

#endif // CONVND_LIB_SIMULATOR_INTRINSIC_H
