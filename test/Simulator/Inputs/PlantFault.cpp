// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Plants a fault in a layer's Hopper kernel, and verifies it in the simulator.
//
//   convnd-fault-test PROBLEM SCHEDULE [FAULT [CHIP]]

#include "ConvNd/Driver/Registration/Register.h"
#include "ConvNd/Runner/Runner.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace mlir::convnd;

/// Whether `op` is in a loop of the consumers, which are those that multiply.
static bool isInConsumer(Operation *op) {
  auto loop = op->getParentOfType<scf::ForOp>();
  return loop
      .walk([](NVVM::WgmmaMmaAsyncOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

template <typename OpT>
static void dropAll(Operation *root) {
  root->walk([](OpT op) { op.erase(); });
}

/// Moves each `OpT` past the next `scf.if`, in which one lane signals a
/// barrier.
template <typename OpT>
static void delayPastNextBranch(Operation *root) {
  SmallVector<OpT> found;
  root->walk([&](OpT op) { found.push_back(op); });
  for (OpT op : found) {
    Operation *next = op;
    while (next && !isa<scf::IfOp>(next))
      next = next->getNextNode();
    if (next)
      op->moveAfter(next);
  }
}

static void plant(StringRef fault, Operation *root) {
  if (fault == "no-wgmma-fence")
    dropAll<NVVM::WgmmaFenceAlignedOp>(root);
  else if (fault == "no-commit")
    dropAll<NVVM::WgmmaGroupSyncAlignedOp>(root);
  else if (fault == "no-proxy-fence")
    dropAll<NVVM::FenceProxyOp>(root);
  else if (fault == "late-proxy-fence")
    delayPastNextBranch<NVVM::FenceProxyOp>(root);
  else if (fault == "late-wait")
    delayPastNextBranch<NVVM::WgmmaWaitGroupSyncOp>(root);
  else if (fault == "no-last-wait")
    root->walk([](NVVM::WgmmaWaitGroupSyncOp wait) {
      if (wait.getGroup() == 0)
        wait.erase();
    });
  else if (fault == "no-full-wait")
    root->walk([](NVVM::MBarrierTryWaitParityOp wait) {
      if (isInConsumer(wait))
        wait.erase();
    });
  else if (fault == "no-sums-wait")
    root->walk([](NVVM::MBarrierTryWaitParityOp wait) {
      if (!wait->getBlock()->getOps<NVVM::Tcgen05LdOp>().empty())
        wait.erase();
    });
}

namespace {
struct Planter : PassInstrumentation {
  explicit Planter(StringRef fault) : fault(fault) {}
  void runAfterPass(Pass *pass, Operation *op) override {
    if (pass->getArgument() == "convnd-outline-kernels")
      plant(fault, op);
  }
  StringRef fault;
};
} // namespace

int main(int argc, char **argv) {
  RunnerOptions options;
  options.problem = argv[1];
  options.schedule = argv[2];
  options.target.target = "simulator";
  options.target.chip = argc > 4 ? argv[4] : "sm_90a";
  options.verify = true;
  options.compile.fallBack = false;
  options.compile.configurePasses = [&](PassManager &pm) {
    pm.addInstrumentation(std::make_unique<Planter>(argc > 3 ? argv[3] : ""));
  };

  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerDialects(registry);
  MLIRContext context(registry);
  return static_cast<int>(runRunner(options, context));
}
