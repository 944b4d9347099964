// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A program loaded on a device, with its weights and its workspace.

#ifndef CONVND_RUNTIME_SESSION_H
#define CONVND_RUNTIME_SESSION_H

#include "ConvNd/Runtime/Device.h"

namespace mlir::convnd::runtime {

/// Loads a binary that the device cannot, such as an op for the interpreter.
using Loader =
    std::function<Result<std::unique_ptr<Module>>(const Binary &, Device &)>;

/// The device and the program must outlive the session.
class Session {
public:
  static Result<std::unique_ptr<Session>>
  create(Device &device, const Program &program, const Loader &loadMLIR = {});

  /// Checks and adopts the shapes of the next calls.
  Status resize(const std::vector<InputSize> &inputs);
  const Program &getProgram() const { return program; }
  const Sizes &getSizes() const { return sizes; }

  /// Adopts the device addresses of the next calls; those of `index` scalars
  /// are ignored. Setup steps run now, unless they already have for the same
  /// sizes and the same addresses of weights. Temporaries go to `lent`, which
  /// holds `workspaceBytes`, or if that is null to the session's own workspace.
  Status bind(const std::vector<void *> &inputs,
              const std::vector<void *> &results, void *lent = nullptr);

  /// Makes the next `bind` run the setup steps again.
  void forgetWeights() { setupState.clear(); }

  /// Queues one call on the device.
  Status run();

  struct BoundStep {
    const Step *step;
    Launch launch;
  };
  /// The launches of one call.
  const std::vector<BoundStep> &getLaunches() const { return launches; }

  std::optional<KernelResources> getResources(const Step &step) const {
    return modules[step.binary]->getResources(step.kernel);
  }

  /// Where the device holds a buffer of the kind `Constant`.
  const void *getConstant(size_t buffer) const {
    return constants[buffer].get();
  }

  /// Sets every bit of the workspace, which reads as NaN in each float type.
  Status poisonWorkspace();

private:
  /// An allocation that only grows.
  struct Arena {
    Memory memory;
    int64_t bytes = 0;
  };

  Session(Device &device, const Program &program)
      : device(device), program(program) {}
  Status reserve(Arena &arena, Buffer::Kind kind, int64_t bytes);
  Status checkAddresses(const char *role, const std::vector<Port> &ports,
                        const std::vector<void *> &addresses) const;
  Frame getFrame(const std::vector<void *> &inputs,
                 const std::vector<void *> &results, void *lent) const;
  Result<std::vector<BoundStep>> prepare(const Frame &frame, bool setup);
  Status runSetup(const Frame &frame);

  Device &device;
  const Program &program;
  std::vector<std::unique_ptr<Module>> modules;
  /// By buffer; null for all but constants.
  std::vector<Memory> constants;
  Arena workspace, persistent;
  std::optional<std::vector<InputSize>> inputSizes;
  Sizes sizes;
  /// Every number and address that the setup steps last ran with.
  std::vector<int64_t> setupState;
  std::vector<BoundStep> launches;
  bool isBound = false;
};

} // namespace mlir::convnd::runtime

#endif // CONVND_RUNTIME_SESSION_H
