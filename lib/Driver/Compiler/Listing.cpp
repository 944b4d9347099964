// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Shows a compilation as text: the IR of each stage, and the code.

#include "ConvNd/Driver/Compiler/Listing.h"

#include "Backends/Machines.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/SPIRV/Deserialization.h"
#include "llvm-c/Disassembler.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::convnd;
using runtime::error;
using runtime::Result;
using Format = runtime::Binary::Format;

namespace {
class StageLister : public PassInstrumentation {
public:
  explicit StageLister(std::function<void(StringRef, StringRef)> receive)
      : receive(std::move(receive)) {}

  void runAfterPass(Pass *pass, Operation *op) override {
    // A pass without an argument only runs other passes.
    if (pass->getArgument().empty())
      return;
    constexpr int64_t kMostElements = 64;
    std::string ir;
    llvm::raw_string_ostream os(ir);
    (isa<ModuleOp>(op) ? op : op->getParentOfType<ModuleOp>())
        ->print(os, OpPrintingFlags().useLocalScope().elideLargeElementsAttrs(
                        kMostElements));
    if (ir != last)
      receive(pass->getArgument(), last = std::move(ir));
  }

private:
  std::function<void(StringRef, StringRef)> receive;
  std::string last;
};
} // namespace

void convnd::listStages(PassManager &pm,
                        std::function<void(StringRef, StringRef)> receive) {
  pm.addInstrumentation(std::make_unique<StageLister>(std::move(receive)));
}

static void printFunction(LLVMDisasmContextRef disassembler, StringRef bytes,
                          raw_ostream &os) {
  std::vector<uint8_t> code(bytes.begin(), bytes.end());
  for (size_t at = 0; at < code.size();) {
    std::array<char, 256> line = {};
    size_t size =
        LLVMDisasmInstruction(disassembler, &code[at], code.size() - at, at,
                              line.data(), line.size());
    os << llvm::formatv("{0,6:x-}:{1}\n", at,
                        size ? line.data() : "\t<unknown>");
    at += std::max<size_t>(size, 1);
  }
}

static Result<Listing> disassemble(StringRef data, StringRef chip) {
  initializeMachines();
  auto object = llvm::object::ObjectFile::createELFObjectFile({data, "code"});
  if (!object)
    return error("cannot read the code: ", toString(object.takeError()));
  llvm::Triple triple = (*object)->makeTriple();
  // The simulator's chip is a GPU, but its code is the host's.
  std::string cpu = triple.isAMDGPU() ? chip.str() : "";
  std::unique_ptr<void, void (*)(void *)> disassembler(
      LLVMCreateDisasmCPUFeatures(triple.str().c_str(), cpu.c_str(),
                                  triple.isAArch64() ? "+all" : "", nullptr, 0,
                                  nullptr, nullptr),
      LLVMDisasmDispose);
  if (!disassembler)
    return error("LLVM has no disassembler for ", triple.str());

  Listing listing = {triple.getArchName().str(), ""};
  llvm::raw_string_ostream os(listing.text);
  // The file is the compiler's own, so it is well formed.
  for (llvm::object::ELFSymbolRef symbol : (*object)->symbols()) {
    if (symbol.getELFType() != llvm::ELF::STT_FUNC || !symbol.getSize())
      continue;
    llvm::object::SectionRef section = *cantFail(symbol.getSection());
    uint64_t offset = cantFail(symbol.getAddress()) - section.getAddress();
    os << cantFail(symbol.getName()) << ":\n";
    printFunction(
        disassembler.get(),
        cantFail(section.getContents()).substr(offset, symbol.getSize()), os);
  }
  return listing;
}

static Result<Listing> disassembleSPIRV(StringRef data) {
  std::vector<uint32_t> words(data.size() / sizeof(uint32_t));
  std::memcpy(words.data(), data.data(), words.size() * sizeof(uint32_t));
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<spirv::SPIRVDialect>();
  std::string cause;
  context.getDiagEngine().registerHandler(
      [&](Diagnostic &diagnostic) { cause = diagnostic.str(); });
  spirv::DeserializationOptions options;
  options.enableControlFlowStructurization = false;
  OwningOpRef<spirv::ModuleOp> module =
      spirv::deserialize(words, &context, options);
  if (!module)
    return error("cannot read the SPIR-V: ", cause);
  Listing listing = {"spirv", ""};
  llvm::raw_string_ostream os(listing.text);
  module->print(os, OpPrintingFlags().assumeVerified());
  return listing;
}

Result<Listing> convnd::listCode(const runtime::Binary &binary,
                                 StringRef chip) {
  switch (binary.format) {
  case Format::Object:
  case Format::HSACO:
    return disassemble(binary.data, chip);
  case Format::SPIRV:
    return disassembleSPIRV(binary.data);
  case Format::PTX:
    return Listing{"ptx", binary.data};
  case Format::MLIR:
    return Listing{"mlir", binary.data};
  default:
    return error("this format of code cannot be listed");
  }
}
