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
  void start();

  void (*entry)();
  std::unique_ptr<char[]> stack;
  std::jmp_buf inside = {}, outside = {};
};

} // namespace mlir::convnd::simulator

#endif // CONVND_LIB_SIMULATOR_FIBER_H
