// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Rewrites a GPU's LLVM IR so that the host can compile it.

#include "ConvNd/Simulator/Simulator.h"

#include "Grid.h"
#include "Probes.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"

using namespace llvm;
using namespace mlir::convnd;
using simulator::Call;
using simulator::kSharedAddressSpace;

static constexpr const char *kGridSymbol = "convndSimulateGrid";
static constexpr const char *kIntrinsicSymbol = "convndSimulateIntrinsic";

static void callSimulator(IRBuilder<> &builder, StringRef symbol,
                          ArrayRef<Value *> arguments) {
  auto *type = FunctionType::get(
      builder.getVoidTy(),
      map_to_vector(arguments, [](Value *one) { return one->getType(); }),
      /*isVarArg=*/false);
  builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(symbol, type),
      arguments);
}

namespace {
class KernelRewriter {
public:
  explicit KernelRewriter(Function &kernel)
      : kernel(kernel), layout(kernel.getDataLayout()),
        builder(&*kernel.getEntryBlock().getFirstInsertionPt()) {
    AllocaInst *memory =
        builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), sizeof(Call)));
    memory->setAlignment(Align(Call::kSlotBytes));
    record = memory;
  }

  runtime::Status run();

private:
  runtime::Result<Value *> emitIntrinsic(StringRef name, Type *type,
                                         ArrayRef<Value *> arguments);
  void placeSharedMemory(Value *base);
  void makeAddressesRelative(Value *base);

  Function &kernel;
  const DataLayout &layout;
  IRBuilder<> builder;
  /// The `Call` that all intrinsics use.
  Value *record;
  StringMap<Value *> names;
};
} // namespace

runtime::Result<Value *>
KernelRewriter::emitIntrinsic(StringRef name, Type *type,
                              ArrayRef<Value *> arguments) {
  const std::vector<simulator::Intrinsic> &all = simulator::getIntrinsics();
  auto found = find_if(
      all, [&](const auto &known) { return name.contains(known.name); });
  if (found == all.end() || arguments.size() > Call::kMaxArguments)
    return runtime::error("the simulator does not know '", name, "'");
  for (auto [index, argument] : enumerate(arguments))
    builder.CreateStore(
        argument->getType()->isIntegerTy()
            ? builder.CreateZExt(argument, builder.getInt64Ty())
            : argument,
        builder.CreateConstGEP1_64(builder.getInt8Ty(), record,
                                   offsetof(Call, arguments) +
                                       index * Call::kSlotBytes));
  uint64_t bytes =
      type->isVoidTy() ? 0 : layout.getTypeStoreSize(type).getFixedValue();
  Value *&text = names[name];
  if (!text)
    text = builder.CreateGlobalString(name);
  callSimulator(builder, kIntrinsicSymbol,
                {builder.getInt64(found - all.begin()), text, record,
                 builder.getInt64(arguments.size()), builder.getInt64(bytes)});
  return bytes
             ? builder.CreateAlignedLoad(type, record, Align(Call::kSlotBytes))
             : nullptr;
}

/// Lays out the shared variables that the kernel uses, from `base`.
void KernelRewriter::placeSharedMemory(Value *base) {
  auto isHere = [&](const Use &use) {
    auto *user = dyn_cast<Instruction>(use.getUser());
    return user && user->getFunction() == &kernel;
  };
  uint64_t used = 0;
  for (GlobalVariable &global : kernel.getParent()->globals()) {
    if (global.getAddressSpace() != kSharedAddressSpace)
      continue;
    convertUsersOfConstantsToInstructions(&global, &kernel);
    if (none_of(global.uses(), isHere))
      continue;
    used = alignTo(used, global.getAlign().valueOrOne());
    global.replaceUsesWithIf(
        builder.CreateConstGEP1_64(builder.getInt8Ty(), base, used), isHere);
    used += layout.getTypeAllocSize(global.getValueType());
  }
}

/// As an integer, an address in shared memory counts from its start.
void KernelRewriter::makeAddressesRelative(Value *base) {
  auto isShared = [&](Value *value) {
    return value->getType() == base->getType();
  };
  for (Instruction &cast : make_early_inc_range(instructions(kernel))) {
    Value *relative = nullptr;
    builder.SetInsertPoint(&cast);
    if (isa<PtrToIntInst>(cast) && isShared(cast.getOperand(0)))
      relative = builder.CreateTrunc(
          builder.CreatePtrDiff(builder.getInt8Ty(), cast.getOperand(0), base),
          cast.getType());
    else if (isa<IntToPtrInst>(cast) && isShared(&cast))
      relative = builder.CreatePtrAdd(base, cast.getOperand(0));
    if (relative)
      cast.replaceAllUsesWith(relative);
  }
}

runtime::Status KernelRewriter::run() {
  kernel.setCallingConv(CallingConv::C);
  kernel.setAttributes({});
  simulator::insertProbes(kernel);
  runtime::Result<Value *> base = emitIntrinsic(
      simulator::kSharedMemoryName, builder.getPtrTy(kSharedAddressSpace), {});
  CONVND_TRY(base);
  // The insertion point must stay ahead of the instructions that constants
  // become.
  builder.SetInsertPoint(builder.CreateFence(AtomicOrdering::Acquire));
  placeSharedMemory(*base);
  makeAddressesRelative(*base);

  for (Instruction &instruction : make_early_inc_range(instructions(kernel))) {
    auto *call = dyn_cast<CallInst>(&instruction);
    StringRef name = call ? simulator::getDeviceName(*call) : "";
    if (!name.empty()) {
      builder.SetInsertPoint(call);
      runtime::Result<Value *> result = emitIntrinsic(
          name, call->getType(), SmallVector<Value *>(call->args()));
      CONVND_TRY(result);
      if (*result)
        call->replaceAllUsesWith(*result);
    }
    // Lanes take turns on one thread, so they need no fences.
    if (!name.empty() || isa<FenceInst>(instruction))
      instruction.eraseFromParent();
  }
  return {};
}

runtime::Status simulator::replaceDeviceFeatures(Module &module) {
  for (Function &function : module)
    if (!function.isDeclaration())
      CONVND_TRY(KernelRewriter(function).run());
  for (GlobalVariable &global : make_early_inc_range(module.globals())) {
    global.removeDeadConstantUsers();
    if (global.use_empty())
      global.eraseFromParent();
  }
  return {};
}

void simulator::launchAsGrid(Function &thread, uint64_t numArguments,
                             int64_t warpSize) {
  auto *launch =
      Function::Create(thread.getFunctionType(), Function::ExternalLinkage, "",
                       thread.getParent());
  launch->takeName(&thread);
  thread.setLinkage(Function::InternalLinkage);
  IRBuilder<> builder(BasicBlock::Create(thread.getContext(), "", launch));
  callSimulator(builder, kGridSymbol,
                {&thread, launch->getArg(0), builder.getInt64(numArguments),
                 builder.getInt64(warpSize)});
  builder.CreateRetVoid();
}

/// What LLVM calls to round to bf16, and older C runtimes lack. The result is
/// the low half of a floating-point register.
template <typename T>
static float truncateToBFloat(T value) {
  APFloat number(value);
  bool isInexact = false;
  number.convert(APFloat::BFloat(), APFloat::rmNearestTiesToEven, &isInexact);
  return number.bitcastToAPInt().zext(32).bitsToFloat();
}

std::vector<std::pair<const char *, void *>> simulator::getSymbols() {
  return {{kGridSymbol, reinterpret_cast<void *>(runGrid)},
          {kIntrinsicSymbol, reinterpret_cast<void *>(runIntrinsic)},
          {"__truncsfbf2", reinterpret_cast<void *>(truncateToBFloat<float>)},
          {"__truncdfbf2", reinterpret_cast<void *>(truncateToBFloat<double>)}};
}
