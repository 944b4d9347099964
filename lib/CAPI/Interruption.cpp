// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Lets the caller follow and stop a long compilation.

#include "Interruption.h"

#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/thread.h"

#include <future>

using namespace mlir;
using namespace mlir::convnd;

static thread_local ConvNdInterruptCheck threadsCheck = {};
static thread_local ConvNdProgress threadsProgress = {"", 0, 0};

ConvNdProgress convndGetProgress() { return threadsProgress; }

void convndSetInterruptCheck(ConvNdInterruptCheck check) {
  threadsCheck = check;
}

runtime::Status Interruption::run(function_ref<void()> work) {
  constexpr std::chrono::milliseconds kPeriod(50);
  constexpr unsigned kStackBytes = 8 << 20;
  ConvNdInterruptCheck check = threadsCheck;
  if (!check.shouldStop) {
    work();
    return {};
  }
  std::packaged_task<void()> task(work);
  std::future<void> done = task.get_future();
  llvm::thread worker(std::optional(kStackBytes), [&] { task(); });
  while (!isInterrupted &&
         done.wait_for(kPeriod) != std::future_status::ready) {
    {
      std::scoped_lock lock(mutex);
      threadsProgress = progress;
    }
    isInterrupted = check.shouldStop(check.userData);
  }
  worker.join();
  return getStatus();
}

runtime::Status Interruption::advance(const ConvNdProgress &reached) {
  std::scoped_lock lock(mutex);
  progress = reached;
  return getStatus();
}

std::function<void(size_t, size_t)> Interruption::followJets() {
  return [this](size_t done, size_t total) {
    std::ignore = advance({"compiling", done, total});
  };
}

runtime::Status Interruption::getStatus() const {
  return isInterrupted ? runtime::error("interrupted") : runtime::Status();
}

namespace {
class StopPasses : public PassInstrumentation {
public:
  explicit StopPasses(const std::atomic<bool> &stops) : stops(stops) {}

  void runBeforePass(Pass *pass, Operation *) override {
    if (stops)
      signalPassFailure(pass);
  }

private:
  const std::atomic<bool> &stops;
};
} // namespace

void Interruption::watch(PassManager &pm) const {
  pm.addInstrumentation(std::make_unique<StopPasses>(isInterrupted));
}
