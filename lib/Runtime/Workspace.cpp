// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Lays out a plan's temporary and persistent buffers.

#include "Workspace.h"

#include <algorithm>

using namespace mlir::convnd::runtime;

namespace {
/// A buffer, and the first and last step that use it.
struct Lifetime {
  BufferId buffer = 0;
  int64_t bytes = 0, offset = 0;
  int first = -1, last = -1;
};
} // namespace

/// Beyond any memory, and small enough that sums of sizes cannot overflow.
static constexpr int64_t kMaxBytes = int64_t(1) << 56;

static std::vector<Lifetime> getLifetimes(const Program &program,
                                          const Sizes &sizes) {
  std::vector<Lifetime> lifetimes(program.buffers.size());
  int time = 0;
  for (const Step &step : program.steps) {
    for (const Argument &argument : step.arguments) {
      if (argument.kind == Argument::Kind::Scalar)
        continue;
      Lifetime &life = lifetimes[argument.buffer];
      life.buffer = argument.buffer;
      life.bytes = sizes.values[program.buffers[argument.buffer].bytes];
      life.first = life.first < 0 ? time : life.first;
      life.last = time;
    }
    ++time;
  }
  return lifetimes;
}

/// Puts `life` in the lowest gap that it fits. `placed` is sorted by offset.
static void place(Lifetime &life, std::vector<Lifetime> &placed) {
  for (const Lifetime &other : placed) {
    if (other.last < life.first || life.last < other.first)
      continue;
    if (life.offset + life.bytes <= other.offset)
      break;
    life.offset = std::max(life.offset, other.offset + other.bytes);
  }
  auto isLower = [](const Lifetime &a, const Lifetime &b) {
    return a.offset < b.offset;
  };
  placed.insert(std::upper_bound(placed.begin(), placed.end(), life, isLower),
                life);
}

Status mlir::convnd::runtime::planMemory(const Program &program, Sizes &sizes) {
  std::vector<Lifetime> lifetimes = getLifetimes(program, sizes), placed;
  // Large buffers go first, and small ones fill the gaps that they leave.
  std::sort(lifetimes.begin(), lifetimes.end(),
            [](const Lifetime &a, const Lifetime &b) {
              return std::pair(b.bytes, a.buffer) <
                     std::pair(a.bytes, b.buffer);
            });
  sizes.offsets.assign(program.buffers.size(), 0);
  for (Lifetime &life : lifetimes) {
    if (life.bytes == 0)
      break;
    if (std::max({life.bytes, sizes.workspaceBytes, sizes.persistentBytes}) >
        kMaxBytes)
      return error("the buffers need more than ", kMaxBytes, " bytes");
    life.bytes = (life.bytes + kBufferAlignment - 1) & -kBufferAlignment;
    Buffer::Kind kind = program.buffers[life.buffer].kind;
    if (kind == Buffer::Kind::Persistent) {
      life.offset = sizes.persistentBytes;
      sizes.persistentBytes += life.bytes;
    } else if (kind == Buffer::Kind::Temporary) {
      place(life, placed);
      sizes.workspaceBytes =
          std::max(sizes.workspaceBytes, life.offset + life.bytes);
    }
    sizes.offsets[life.buffer] = life.offset;
  }
  return {};
}
