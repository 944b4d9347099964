// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Lets the caller follow and stop a long compilation.

#ifndef CONVND_LIB_CAPI_INTERRUPTION_H
#define CONVND_LIB_CAPI_INTERRUPTION_H

#include "ConvNd-c/Compiler.h"
#include "ConvNd/Runtime/Status.h"
#include "mlir/Support/LLVM.h"

#include <atomic>
#include <functional>
#include <mutex>

namespace mlir {
class PassManager;
} // namespace mlir

namespace mlir::convnd {

/// Serves convndSetInterruptCheck for one call of the C API.
class Interruption {
public:
  /// Does `work`. If this thread has a check, the work moves to another thread,
  /// and this one calls the check meanwhile. Fails if the check said to stop.
  runtime::Status run(function_ref<void()> work);
  /// Makes each pass fail that would start after the check said to stop.
  void watch(PassManager &pm) const;
  /// Notes, on any thread, what convndGetProgress gives. Fails if the check
  /// said to stop.
  runtime::Status advance(const ConvNdProgress &reached);
  /// Gives the `onJet` of a compilation that does so.
  std::function<void(size_t, size_t)> followJets();

private:
  runtime::Status getStatus() const;

  std::atomic<bool> isInterrupted = false;
  std::mutex mutex;
  ConvNdProgress progress = {"compiling", 0, 0};
};

} // namespace mlir::convnd

#endif // CONVND_LIB_CAPI_INTERRUPTION_H
