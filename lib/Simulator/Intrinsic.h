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

/// One lane's use of an intrinsic: its result, then its arguments.
struct Call {
  static constexpr unsigned kSlotBytes = 32, kMaxArguments = 11;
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

  Slot result;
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
  /// The call that it is in.
  Call *call = nullptr;
  unsigned resultBytes = 0;
  /// Asynchronous copies that have not landed: the open group is the last.
  std::deque<std::vector<Copy>> copies;
};

struct Intrinsic {
  /// Who must arrive before it is carried out.
  enum class Scope : uint8_t { Lane, Warp, Block };

  /// The start of LLVM's name for it.
  const char *name;
  Scope scope;
  /// Takes the one lane, or the first of the warp's. A barrier has none.
  void (*run)(Lane *lanes);
};

/// Stands for the start of a block's shared memory.
constexpr const char *kSharedMemoryName = "shared memory";

const std::vector<Intrinsic> &getIntrinsics();
std::vector<Intrinsic> getMatrixIntrinsics();

/// Ends the process, as a fault of a kernel does.
[[noreturn]] void fault(const std::string &message);

} // namespace mlir::convnd::simulator

#endif // CONVND_LIB_SIMULATOR_INTRINSIC_H
