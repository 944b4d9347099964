// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Fibers start as a ucontext and then switch by _longjmp, which unlike
// swapcontext makes no system call.

#include "Fiber.h"

#include "llvm/Support/Compiler.h"

#include <ucontext.h>
#if LLVM_ADDRESS_SANITIZER_BUILD
#include <sanitizer/common_interface_defs.h>
#endif

using namespace mlir::convnd::simulator;

/// Unoptimised kernels have large frames. Pages that stay untouched are free.
static constexpr size_t kStackBytes = 2 << 20;

Fiber::Fiber(void (*entry)()) : entry(entry) {}

void Fiber::leave(Side &from, const Side &to) {
#if LLVM_ADDRESS_SANITIZER_BUILD
  __sanitizer_start_switch_fiber(&from.shadow, to.bottom, to.bytes);
#endif
}

void Fiber::arrive(Side &from, const Side &to) {
#if LLVM_ADDRESS_SANITIZER_BUILD
  __sanitizer_finish_switch_fiber(to.shadow, &from.bottom, &from.bytes);
#endif
}

/// It never returns, so AddressSanitizer would not clear its frame's guards.
LLVM_NO_SANITIZE("address") void Fiber::start() {
  static thread_local Fiber *starting = nullptr;
  void (*begin)() = [] {
    arrive(starting->caller, starting->own);
    starting->entry();
  };
  starting = this;
  stack.reset(new char[kStackBytes]);
  own = {stack.get(), kStackBytes, nullptr};
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stack.get();
  context.uc_stack.ss_size = kStackBytes;
  context.uc_link = nullptr;
  makecontext(&context, begin, 0);
  leave(caller, own);
  setcontext(&context);
}

void Fiber::resume() {
  if (_setjmp(outside))
    return arrive(own, caller);
  if (!stack)
    start();
  leave(caller, own);
  _longjmp(inside, 1);
}

void Fiber::pause() {
  if (_setjmp(inside))
    return arrive(caller, own);
  leave(own, caller);
  _longjmp(outside, 1);
}
