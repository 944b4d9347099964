// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Fibers start as a ucontext and then switch by _longjmp, which unlike
// swapcontext makes no system call.

#include "Fiber.h"

#include <ucontext.h>

using namespace mlir::convnd::simulator;

/// Unoptimised kernels have large frames. Pages that stay untouched are free.
static constexpr size_t kStackBytes = 2 << 20;

Fiber::Fiber(void (*entry)()) : entry(entry) {}

void Fiber::start() {
  stack.reset(new char[kStackBytes]);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stack.get();
  context.uc_stack.ss_size = kStackBytes;
  context.uc_link = nullptr;
  makecontext(&context, entry, 0);
  setcontext(&context);
}

void Fiber::resume() {
  if (_setjmp(outside))
    return;
  if (!stack)
    start();
  _longjmp(inside, 1);
}

void Fiber::pause() {
  if (!_setjmp(inside))
    _longjmp(outside, 1);
}
