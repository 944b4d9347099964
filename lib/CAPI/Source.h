// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What the files of the C API's compiling half share.

#ifndef CONVND_LIB_CAPI_SOURCE_H
#define CONVND_LIB_CAPI_SOURCE_H

#include "ConvNd-c/Compiler.h"
#include "ConvNd/Runner/Runner.h"
#include "Handles.h"
#include "ThreadPool.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::convnd {

constexpr llvm::StringLiteral kInterpreter = "interpreter";

/// A caller's module, in a context of its own that keeps the errors.
class Source {
public:
  Source();
  LogicalResult parse(StringRef text);
  /// Parses the request's source, and gives the entry with its constants
  /// marked.
  FailureOr<func::FuncOp> load(const ConvNdRequest &request,
                               const RunnerOptions &options);
  /// Gives the errors since the last call, after `prefix`.
  runtime::Status takeErrors(StringRef prefix);

  ForkSafeThreadPool threads;
  MLIRContext context;
  OwningOpRef<ModuleOp> module;
  ConvNdReceiver remarks = {};

private:
  std::string errors;
};

void send(const ConvNdReceiver &receiver, const Twine &name, const Twine &text);

runtime::Result<std::shared_ptr<SharedDevice>> openSharedDevice(StringRef name);

/// `source` runs the ops that were left for the interpreter, and may be null.
SessionResult createSession(std::shared_ptr<SharedDevice> device,
                            runtime::Program program, const Backend &backend,
                            std::map<std::string, std::string> tuned,
                            std::shared_ptr<Source> source);

std::unique_ptr<ConvNdSession>
createInterpreterSession(std::shared_ptr<SharedDevice> device,
                         std::shared_ptr<Source> source, func::FuncOp entry);

} // namespace mlir::convnd

#endif // CONVND_LIB_CAPI_SOURCE_H
