// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What the C API's opaque pointers point to.

#ifndef CONVND_LIB_CAPI_HANDLES_H
#define CONVND_LIB_CAPI_HANDLES_H

#include "ConvNd-c/Runtime.h"
#include "ConvNd/Runtime/Session.h"

#include <mutex>

struct ConvNdError {
  std::string message;
};

/// Members are destroyed in reverse, each before what it refers to.
struct ConvNdSession {
  /// Loads `program` on `device`.
  mlir::convnd::runtime::Status
  start(const mlir::convnd::runtime::Loader &loadMLIR = {});

  /// Whatever `loadMLIR` needs.
  std::shared_ptr<void> compiler;
  std::unique_ptr<mlir::convnd::runtime::Device> device;
  mlir::convnd::runtime::Program program;
  std::unique_ptr<mlir::convnd::runtime::Session> session;
  std::mutex mutex;
  /// The inputs, then the results.
  std::vector<mlir::convnd::runtime::Shape> shapes;
  std::vector<ConvNdPort> ports;
};

namespace mlir::convnd {

inline ConvNdError *wrap(const runtime::Status &status) {
  return status.failed() ? new ConvNdError{status.message()} : nullptr;
}

/// Hands the caller a new session if `fill` succeeds on it, and else null.
template <typename Fill>
ConvNdError *createSession(ConvNdSession **result, Fill fill) {
  auto session = std::make_unique<ConvNdSession>();
  runtime::Status status = fill(*session);
  *result = status.failed() ? nullptr : session.release();
  return wrap(status);
}

} // namespace mlir::convnd

#endif // CONVND_LIB_CAPI_HANDLES_H
