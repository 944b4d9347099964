// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The one interface behind which a target lowers, assembles and runs kernels.

#ifndef CONVND_DRIVER_COMPILER_BACKEND_H
#define CONVND_DRIVER_COMPILER_BACKEND_H

#include "ConvNd/Dialect/ConvNd/IR/Attributes.h"
#include "ConvNd/Runtime/Device.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace mlir::convnd {

class ImplicitGemmOp;

struct TargetOptions {
  std::string target = "cpu";
  /// Empty for the device's own, or the target's default if there is no device.
  std::string chip;
  bool fastMath = false;
  /// What is emitted; unset to run in this process. An object is finished by
  /// `packageProgram`.
  std::optional<runtime::Binary::Format> format;
};

struct DeviceOptions {
  /// For CPU kernels; 0 is one for each core.
  unsigned threads = 0;
  bool guardPages = false;
  /// Which CUDA or HIP device; by default the thread's current one.
  std::optional<int> number = {};
};

/// Opens the device of a target.
runtime::Result<std::unique_ptr<runtime::Device>>
openDevice(StringRef target, const DeviceOptions &options);

/// All methods may be called from several threads at once.
class Backend {
public:
  /// `device` is where the code will run, or null if it is only emitted.
  static runtime::Result<std::unique_ptr<Backend>>
  create(const TargetOptions &options, const runtime::DeviceInfo *device);
  virtual ~Backend() = default;

  /// The options, with the chip filled in.
  const TargetOptions &getOptions() const { return options; }
  /// Spells whatever else changes the code, such as processor features.
  virtual std::string getVariant() const = 0;
  /// What the code may need of a processor, beyond its being the same chip.
  virtual SmallVector<StringRef> getFeatures() const { return {}; }

  /// The candidates for a bufferized op, the cost model's choice first.
  virtual SmallVector<ScheduleAttr> listSchedules(ImplicitGemmOp op) const = 0;
  /// Says why the op cannot have a schedule. By default only candidates can.
  virtual llvm::Error checkSchedule(ImplicitGemmOp op,
                                    ScheduleAttr schedule) const;
  /// The most that one core or multiprocessor can do with products of `type`.
  virtual double getOperationsPerCycle(Type type) const = 0;

  /// Changes a whole bufferized function, before its ops are compiled apart.
  virtual void buildHostPipeline(OpPassManager &) const {}
  /// Replaces the ops of a bufferized function by launches of kernels.
  virtual void buildKernelPipeline(OpPassManager &pm) const = 0;
  /// Lowers a module that holds only kernels, for `emitBinary`.
  virtual void buildLoweringPipeline(OpPassManager &pm) const = 0;
  virtual FailureOr<runtime::Binary>
  emitBinary(ModuleOp module, ArrayRef<std::string> kernels) const = 0;

protected:
  explicit Backend(TargetOptions options) : options(std::move(options)) {}

  TargetOptions options;
};

} // namespace mlir::convnd

#endif // CONVND_DRIVER_COMPILER_BACKEND_H
