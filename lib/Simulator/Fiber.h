// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A function with its own stack, which can pause.

#ifndef CONVND_LIB_SIMULATOR_FIBER_H
#define CONVND_LIB_SIMULATOR_FIBER_H

#include <csetjmp>
#include <memory>

namespace mlir::convnd::simulator {

/// It must stay on the thread that made it, and is never unwound.
class Fiber {
public:
  /// `entry` starts on the first `resume`, and must never return.
  explicit Fiber(void (*entry)());

  /// Runs the fiber until it pauses.
  void resume();
  /// Called by the fiber itself.
  void pause();

private:
  /// What AddressSanitizer must be told of a stack, to follow a switch to it.
  struct Side {
    const void *bottom = nullptr;
    size_t bytes = 0;
    void *shadow = nullptr;
  };
  static void leave(Side &from, const Side &to);
  static void arrive(Side &from, const Side &to);

  void start();

  void (*entry)();
  std::unique_ptr<char[]> stack;
  std::jmp_buf inside = {}, outside = {};
  Side own, caller;
};

} // namespace mlir::convnd::simulator

#endif // CONVND_LIB_SIMULATOR_FIBER_H
