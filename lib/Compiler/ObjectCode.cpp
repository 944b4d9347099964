// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The last step from LLVM IR to an object file for a CPU.

#include "ObjectCode.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;

std::unique_ptr<llvm::TargetMachine>
convnd::createMachine(const CPUTarget &cpu) {
  llvm::Triple triple(cpu.triple);
  std::string message;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, message);
  assert(target && "a CPUTarget is made from a registered target");
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, cpu.chip, cpu.features, {}, llvm::Reloc::PIC_));
}

convnd::runtime::Result<std::string>
convnd::emitObjectCode(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr,
                                  llvm::CodeGenFileType::ObjectFile))
    return runtime::error("LLVM cannot write object code for ",
                          machine.getTargetTriple().str());
  passes.run(module);
  return std::string(object);
}
