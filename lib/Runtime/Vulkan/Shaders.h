// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Loads SPIR-V and dispatches its entry points.

#ifndef CONVND_LIB_RUNTIME_VULKAN_SHADERS_H
#define CONVND_LIB_RUNTIME_VULKAN_SHADERS_H

#include "Queue.h"

namespace mlir::convnd::runtime::vulkan {

/// Makes modules. Those with the same bytes share their pipelines.
class Shaders {
public:
  struct Code;

  explicit Shaders(Queue &queue) : queue(queue) {}
  Result<std::unique_ptr<Module>> load(const Binary &binary);

private:
  Queue &queue;
  std::map<std::string, std::weak_ptr<Code>> cache;
};

} // namespace mlir::convnd::runtime::vulkan

#endif // CONVND_LIB_RUNTIME_VULKAN_SHADERS_H
