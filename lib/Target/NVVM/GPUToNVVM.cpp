// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Lowers kernels to the LLVM and NVVM dialects, with no device library.

#include "ConvNd/Target/NVVM/Passes.h"
#include "FloatBits.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_GPUTONVVM
#include "ConvNd/Target/NVVM/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;
using namespace mlir::convnd;

static void passTensorMapsByValue(LLVM::LLVMFuncOp kernel) {
  constexpr int64_t mapBytes = 128, mapAlignment = 64;
  Builder builder(kernel.getContext());
  kernel.walk([&](NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp load) {
    auto map = dyn_cast<BlockArgument>(load.getTmaDescriptor());
    if (!map || !map.getOwner()->isEntryBlock())
      return;
    unsigned index = map.getArgNumber();
    // The host already passes the address of a copy.
    if (kernel.getArgAttr(index,
                          LLVM::LLVMDialect::getDereferenceableAttrName()))
      return;
    kernel.setArgAttr(
        index, LLVM::LLVMDialect::getByValAttrName(),
        TypeAttr::get(LLVM::LLVMArrayType::get(builder.getI8Type(), mapBytes)));
    kernel.setArgAttr(index, LLVM::LLVMDialect::getAlignAttrName(),
                      builder.getI64IntegerAttr(mapAlignment));
    kernel.setArgAttr(index, NVVM::NVVMDialect::getGridConstantAttrName(),
                      builder.getUnitAttr());
  });
}

/// The i1 that every lane of `mask` holds, if it is a broadcast.
static Value getUniformMask(Value mask) {
  if (auto shuffle = mask.getDefiningOp<LLVM::ShuffleVectorOp>()) {
    if (!llvm::all_of(shuffle.getMask(),
                      [](int32_t lane) { return lane == 0; }))
      return {};
    mask = shuffle.getV1();
  } else if (cast<VectorType>(mask.getType()).getNumElements() != 1) {
    return {};
  }
  auto insert = mask.getDefiningOp<LLVM::InsertElementOp>();
  return insert && matchPattern(insert.getPosition(), m_Zero())
             ? insert.getValue()
             : Value();
}

/// `@$p ld.global.v2.b32 {$0, $1}, [$a];` whose results start as `words`.
static SmallVector<Value> emitPredicatedLoad(ImplicitLocOpBuilder &builder,
                                             Value address, Value predicate,
                                             ArrayRef<Value> words,
                                             int64_t bits) {
  size_t count = words.size();
  Type word = words.front().getType();
  SmallVector<std::string> results, constraints;
  for (size_t i = 0; i < count; ++i) {
    results.push_back("$" + std::to_string(i));
    constraints.emplace_back(bits < 32 ? "=h" : "=r");
  }
  constraints.append({"l", "b"});
  for (size_t i = 0; i < count; ++i)
    constraints.push_back(std::to_string(i));
  std::string text =
      count == 1 ? llvm::formatv("@$2 ld.global.b{0} $0, [$1];", bits).str()
                 : llvm::formatv("@${0} ld.global.v{1}.b32 {{{2}}, [${1}];",
                                 count + 1, count, llvm::join(results, ", "))
                       .str();

  SmallVector<Value> operands = {address, predicate};
  llvm::append_range(operands, words);
  Type type = count == 1 ? word
                         : LLVM::LLVMStructType::getLiteral(
                               word.getContext(), SmallVector(count, word));
  Value loaded =
      LLVM::InlineAsmOp::create(
          builder, type, operands, text, llvm::join(constraints, ","),
          /*has_side_effects=*/true, /*is_align_stack=*/false,
          LLVM::tailcallkind::TailCallKind::None, nullptr, nullptr)
          .getRes();
  if (count == 1)
    return {loaded};
  return llvm::map_to_vector(
      llvm::seq<int64_t>(count), [&](int64_t i) -> Value {
        return LLVM::ExtractValueOp::create(builder, loaded, i);
      });
}

static void predicateLoad(LLVM::MaskedLoadOp load) {
  auto type = cast<VectorType>(load.getType());
  Value predicate = getUniformMask(load.getMask());
  int64_t bits = type.getNumElements() * type.getElementTypeBitWidth();
  if (!predicate || !load.getPassThru() || bits > 128 || bits < 8 ||
      !llvm::isPowerOf2_64(bits) || int64_t(load.getAlignment()) * 8 < bits)
    return;

  ImplicitLocOpBuilder builder(load.getLoc(), load);
  auto getIndex = [&](int64_t i) {
    return LLVM::ConstantOp::create(builder, builder.getI32Type(), i);
  };
  auto wordsType =
      VectorType::get(llvm::divideCeilSigned(bits, 32),
                      builder.getIntegerType(std::min<int64_t>(bits, 32)));
  Value vector =
      LLVM::BitcastOp::create(builder, wordsType, load.getPassThru());
  SmallVector<Value> words;
  for (int64_t i = 0; i < wordsType.getNumElements(); ++i)
    words.push_back(
        LLVM::ExtractElementOp::create(builder, vector, getIndex(i)));
  // PTX has no 8-bit registers.
  if (bits == 8)
    words[0] = LLVM::ZExtOp::create(builder, builder.getI16Type(), words[0]);

  Value address = LLVM::AddrSpaceCastOp::create(
      builder,
      LLVM::LLVMPointerType::get(builder.getContext(),
                                 unsigned(NVVM::NVVMMemorySpace::Global)),
      load.getData());
  words = emitPredicatedLoad(builder, address, predicate, words, bits);
  if (bits == 8)
    words[0] = LLVM::TruncOp::create(builder, builder.getI8Type(), words[0]);
  for (auto [i, word] : llvm::enumerate(words))
    vector = LLVM::InsertElementOp::create(builder, vector, word,
                                           getIndex(int64_t(i)));
  load.replaceAllUsesWith(
      LLVM::BitcastOp::create(builder, type, vector).getResult());
  load.erase();
}

/// The NVPTX back end has no instruction for LLVM's own prefetch.
static void prefetchToL2(LLVM::Prefetch op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  NVVM::PrefetchOp::create(
      b, b.getAttr<NVVM::PrefetchCacheLevelAttr>(NVVM::PrefetchCacheLevel::L2),
      nullptr, op.getAddr(), Value());
  op.erase();
}

/// The PTX version, times 10, of an op that is newer than the first version of
/// some chip that has it; else 0.
static unsigned getPTXVersion(Operation *op) {
  if (auto wgmma = dyn_cast<NVVM::WgmmaMmaAsyncOp>(op))
    return wgmma.getTypeD() == NVVM::WGMMATypes::s32 &&
                   wgmma.getTypeA() != wgmma.getTypeB()
               ? 84
               : 0;
  // Only an `mma.sync` of f8 is such a call.
  if (auto call = dyn_cast<LLVM::CallIntrinsicOp>(op))
    return call.getIntrin().starts_with("llvm.nvvm.mma.") ? 84 : 0;
  return isa<NVVM::LdMatrixOp>(op) ? 65 : 0;
}

static void raisePTXVersion(gpu::GPUModuleOp module) {
  unsigned version = 0;
  module.walk(
      [&](Operation *op) { version = std::max(version, getPTXVersion(op)); });
  if (!version || !module.getTargetsAttr())
    return;
  auto isTooOld = [&](StringRef chip) {
    return version == 65 ? chip == "sm_75" : !chip.starts_with("sm_1");
  };
  SmallVector<Attribute> targets(module.getTargetsAttr().getValue());
  for (Attribute &target : targets)
    if (auto old = dyn_cast<NVVM::NVVMTargetAttr>(target);
        old && old.getFeatures().empty() && isTooOld(old.getChip()))
      target = NVVM::NVVMTargetAttr::get(
          old.getContext(), old.getO(), old.getTriple(), old.getChip(),
          "+ptx" + std::to_string(version), old.getFlags(), old.getLink(),
          old.getVerifyTarget());
  module.setTargetsAttr(ArrayAttr::get(module.getContext(), targets));
}

/// Upstream's pass would reject intrinsics such as `llvm.intr.sqrt`, which the
/// NVPTX back end has instructions for, in favour of calls of libdevice.
static LogicalResult convertToLLVM(gpu::GPUModuleOp module) {
  MLIRContext *context = module.getContext();
  LowerToLLVMOptions options(context);
  options.useBarePtrCallConv = true;
  LLVMTypeConverter converter(context, options);
  configureGpuToNVVMTypeConverter(converter);

  RewritePatternSet patterns(context);
  populateGpuToNVVMConversionPatterns(converter, patterns, /*benefit=*/10);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  LLVMConversionTarget target(*context);
  target.addLegalDialect<NVVM::NVVMDialect>();
  target.addLegalOp<gpu::GPUModuleOp>();
  return applyFullConversion(module, target, std::move(patterns));
}

namespace {
struct GPUToNVVM : convnd::impl::GPUToNVVMBase<GPUToNVVM> {
  void runOnOperation() final {
    constexpr uint64_t swizzleAlignment = 1024;
    gpu::GPUModuleOp module = getOperation();
    if (failed(convertToLLVM(module)))
      return signalPassFailure();
    for (auto global : module.getOps<LLVM::GlobalOp>())
      if (global.getAddrSpace() == unsigned(NVVM::NVVMMemorySpace::Shared))
        global.setAlignment(swizzleAlignment);
    module.walk(guardFloatBits);
    module.walk(predicateLoad);
    module.walk(prefetchToL2);
    raisePTXVersion(module);

    for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
      if (!function.isExternal()) {
        passTensorMapsByValue(function);
        continue;
      }
      function.emitError() << "a kernel calls '" << function.getName()
                           << "', which is not defined on the device";
      signalPassFailure();
    }
  }
};
} // namespace
