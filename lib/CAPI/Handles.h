// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What the C API's opaque pointers point to.

#ifndef CONVND_LIB_CAPI_HANDLES_H
#define CONVND_LIB_CAPI_HANDLES_H

#include "ConvNd-c/Runtime.h"
#include "ConvNd/Runtime/Session.h"

#include <map>
#include <mutex>

namespace mlir::convnd {

/// A device, and the lock under which its sessions take turns.
struct SharedDevice {
  std::string target;
  /// Of a GPU that was opened by its number.
  std::optional<int> number;
  std::unique_ptr<runtime::Device> device;
  std::map<void *, runtime::Memory> allocations;
  std::mutex mutex;
};

} // namespace mlir::convnd

struct ConvNdError {
  std::string message;
};

struct ConvNdDevice {
  std::shared_ptr<mlir::convnd::SharedDevice> shared;
};

/// Its methods are called with the device locked.
struct ConvNdSession {
  using Shape = mlir::convnd::runtime::Shape;
  using Status = mlir::convnd::runtime::Status;
  struct Needs {
    std::vector<Shape> resultShapes;
    int64_t workspaceBytes = 0;
  };

  virtual ~ConvNdSession() = default;
  /// Checks the inputs of `call`.
  virtual mlir::convnd::runtime::Result<Needs>
  getNeeds(const ConvNdCall &call) = 0;
  virtual Status prepare(const ConvNdCall &call) = 0;
  virtual Status run(const ConvNdCall &call) = 0;
  virtual const mlir::convnd::runtime::Program *getProgram() const {
    return nullptr;
  }
  /// The program with its constants, which `getProgram` leaves out.
  virtual mlir::convnd::runtime::Result<mlir::convnd::runtime::Program>
  copyProgram() {
    return mlir::convnd::runtime::error("the interpreter has no program");
  }

  std::shared_ptr<mlir::convnd::SharedDevice> device;
  std::vector<ConvNdPort> inputs, results;
  /// The back end's features, for convndSave.
  std::string features;
  /// The schedules that came from the tuning database, by key.
  std::map<std::string, std::string> tuned;
};

namespace mlir::convnd {

using SessionResult = runtime::Result<std::unique_ptr<ConvNdSession>>;

/// The session keeps `loadMLIR`, and so whatever that holds.
SessionResult createProgramSession(std::shared_ptr<SharedDevice> device,
                                   runtime::Program program,
                                   runtime::Loader loadMLIR = {});

runtime::Shape getShape(const ConvNdArray &array);
/// Fails unless result `index` of `call` has the shape `expected`.
runtime::Status checkResult(const ConvNdCall &call, int64_t index,
                            const runtime::Shape &expected);

inline ConvNdError *wrap(const runtime::Status &status) {
  return status.failed() ? new ConvNdError{status.message()} : nullptr;
}

/// Hands the caller the session, or else null.
inline ConvNdError *release(SessionResult created, ConvNdSession **session) {
  *session = created.failed() ? nullptr : created->release();
  return wrap(created.status());
}

} // namespace mlir::convnd

#endif // CONVND_LIB_CAPI_HANDLES_H
