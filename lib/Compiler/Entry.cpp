// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Reads a user's module, and finds the function to compile.

#include "ConvNd/Compiler/Entry.h"

#include "ConvNd/Analysis/Atoms.h"
#include "ConvNd/Codegen/Passes.h"
#include "ConvNd/Pipelines/ImportPipeline.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace mlir::convnd;

/// MLIR's parser recurses at each bracket, and would overflow the stack.
static constexpr int kMaxNesting = 500;

static bool isEscaped(StringRef before) {
  return (before.size() - before.rtrim('\\').size()) % 2;
}

static bool nestsTooDeeply(StringRef text) {
  int depth = 0;
  for (size_t at = 0; at < text.size() && depth <= kMaxNesting; ++at) {
    StringRef rest = text.substr(at);
    if (rest.starts_with("->") || rest.starts_with("<=") ||
        rest.starts_with(">=")) {
      ++at;
    } else if (rest.starts_with("//")) {
      at = std::min(text.find('\n', at), text.size());
    } else if (rest[0] == '"') {
      // A string may hold a gigabyte of weights, so it is searched, not
      // scanned.
      do
        at = std::min(text.find('"', at + 1), text.size());
      while (at < text.size() && isEscaped(text.take_front(at)));
    } else {
      depth += StringRef("([{<").contains(rest[0]) -
               StringRef(")]}>").contains(rest[0]);
    }
  }
  return depth > kMaxNesting;
}

OwningOpRef<ModuleOp>
convnd::parseModule(std::unique_ptr<llvm::MemoryBuffer> file,
                    const std::shared_ptr<llvm::SourceMgr> &files,
                    MLIRContext &context) {
  StringRef text = file->getBuffer(), name = file->getBufferIdentifier();
  Location loc = UnknownLoc::get(&context);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    emitError(loc, "'") << name << "' is UTF-16; save it as UTF-8";
    return {};
  }
  if (!isBytecode(*file) && nestsTooDeeply(text)) {
    emitError(loc, "brackets in '")
        << name << "' nest more than " << kMaxNesting << " deep";
    return {};
  }
  if (text.contains("\"stablehlo.convolution\""))
    context.allowUnregisteredDialects();
  if (text.consume_front("\xEF\xBB\xBF"))
    file = llvm::MemoryBuffer::getMemBufferCopy(text, name);
  files->AddNewSourceBuffer(std::move(file), SMLoc());
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(files, &context);
  if (!module || !needsImport(*module))
    return module;
  PassManager pm(&context);
  buildImportPipeline(pm);
  return succeeded(pm.run(*module)) ? std::move(module) : nullptr;
}

bool convnd::isStorable(Type type) {
  return type.isIndex() || (type.isIntOrFloat() &&
                            llvm::is_contained({1u, 8u, 16u, 32u, 64u},
                                               type.getIntOrFloatBitWidth()));
}

static LogicalResult checkTypes(func::FuncOp entry, StringRef role,
                                TypeRange types) {
  for (auto [i, type] : llvm::enumerate(types)) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    Type element = tensor ? tensor.getElementType() : type;
    if (!isStorable(element))
      return emitError(entry.getLoc())
             << role << ' ' << i << " of @" << entry.getName() << " is " << type
             << "; an entry takes and gives ranked tensors and scalars of 1, "
                "8, 16, 32 or 64 bits";
    int64_t bytes = getElementBytes(element);
    for (int64_t extent : tensor ? tensor.getShape() : ArrayRef<int64_t>())
      if (ShapedType::isStatic(extent) &&
          llvm::MulOverflow(bytes, extent, bytes))
        return emitError(entry.getLoc(), "the size of ")
               << type << " overflows 64 bits";
  }
  return success();
}

FailureOr<func::FuncOp> convnd::findEntry(ModuleOp module, StringRef name) {
  auto defined =
      llvm::filter_to_vector(module.getOps<func::FuncOp>(),
                             [](func::FuncOp f) { return !f.isExternal(); });
  auto exported = llvm::filter_to_vector(
      defined, [](func::FuncOp f) { return f.isPublic(); });
  StringRef wanted = !name.empty()          ? name
                     : exported.size() == 1 ? exported[0].getName()
                                            : "main";
  auto *found = llvm::find_if(
      defined, [&](func::FuncOp f) { return f.getName() == wanted; });
  if (found == defined.end()) {
    InFlightDiagnostic error = emitError(module.getLoc());
    if (defined.empty())
      return error << "the module defines no function";
    error << "no entry function @" << wanted << "; name one of ";
    llvm::interleaveComma(defined, error,
                          [&](func::FuncOp f) { error << '@' << f.getName(); });
    return error;
  }
  if (failed(checkTypes(*found, "argument", found->getArgumentTypes())) ||
      failed(checkTypes(*found, "result", found->getResultTypes())))
    return failure();
  return *found;
}

LogicalResult convnd::markConstants(func::FuncOp entry,
                                    ArrayRef<unsigned> indices) {
  for (unsigned index : indices) {
    if (index >= entry.getNumArguments())
      return emitError(entry.getLoc(), "argument ")
             << index << " cannot be constant: @" << entry.getName()
             << " has only " << entry.getNumArguments() << ", counted from 0";
    entry.setArgAttr(index, kConstantAttrName,
                     UnitAttr::get(entry.getContext()));
  }
  return success();
}
