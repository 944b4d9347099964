// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Runs a block one warp at a time, each as far ahead of the others as barriers
// allow, so that a missing barrier gives a wrong result.

#include "Grid.h"

#include "Fiber.h"

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

using namespace mlir::convnd;
using namespace mlir::convnd::simulator;

/// No chip gives a block more in static allocations.
static constexpr int64_t kStaticSharedBytes = 65536;

void simulator::fault(const std::string &message) {
  std::fprintf(stderr, "error: a simulated kernel failed: %s\n",
               message.c_str());
  std::_Exit(1);
}

namespace {
class Block {
public:
  static Block &get() {
    static thread_local Block block;
    return block;
  }

  void configure(ThreadCode code, const int64_t *words, int64_t threads,
                 int64_t sharedBytes, int64_t warpSize);
  void run(int64_t block);
  void call(const Intrinsic &intrinsic, Call *call, int64_t resultBytes);

private:
  struct Thread {
    Fiber fiber{runThreads};
    /// What it has paused at; null once it has ended.
    const Intrinsic *awaited = nullptr;
    bool hasEnded = false;
  };

  static void runThreads();
  bool runWarp(size_t first);

  ThreadCode code = nullptr;
  const int64_t *words = nullptr;
  size_t warpSize = 0, current = 0;
  /// The fibers outlast a launch.
  std::vector<std::unique_ptr<Thread>> threads;
  std::vector<Lane> lanes;
  std::vector<std::max_align_t> shared;
};
} // namespace

void Block::runThreads() {
  Block &block = get();
  Thread &thread = *block.threads[block.current];
  while (true) {
    block.code(block.words);
    thread.hasEnded = true;
    thread.awaited = nullptr;
    thread.fiber.pause();
  }
}

void Block::configure(ThreadCode newCode, const int64_t *newWords,
                      int64_t count, int64_t sharedBytes, int64_t newWarpSize) {
  code = newCode;
  words = newWords;
  warpSize = newWarpSize;
  shared.resize(std::max(sharedBytes, kStaticSharedBytes) / sizeof(shared[0]) +
                1);
  lanes.resize(count);
  while (threads.size() < lanes.size())
    threads.push_back(std::make_unique<Thread>());
}

void Block::call(const Intrinsic &intrinsic, Call *call, int64_t resultBytes) {
  Lane &lane = lanes[current];
  lane.call = call;
  lane.resultBytes = resultBytes;
  if (intrinsic.scope == Intrinsic::Scope::Lane)
    return intrinsic.run(&lane);
  Thread &thread = *threads[current];
  thread.awaited = &intrinsic;
  thread.fiber.pause();
}

/// Runs a warp to its end, or to a barrier, for which it returns true.
bool Block::runWarp(size_t first) {
  size_t end = std::min(first + warpSize, lanes.size());
  while (true) {
    const Intrinsic *awaited = nullptr;
    size_t arrived = 0;
    for (current = first; current < end; ++current) {
      Thread &thread = *threads[current];
      if (!thread.hasEnded)
        thread.fiber.resume();
      if (thread.hasEnded)
        continue;
      if (awaited && awaited != thread.awaited)
        fault("the lanes of a warp wait at different instructions");
      awaited = thread.awaited;
      ++arrived;
    }
    if (!awaited || awaited->scope == Intrinsic::Scope::Block)
      return awaited;
    if (arrived != warpSize)
      fault(std::string("only part of a warp reaches ") + awaited->name);
    awaited->run(&lanes[first]);
  }
}

void Block::run(int64_t block) {
  // As floats, these bits are NaN.
  std::memset(shared.data(), 0xFF, shared.size() * sizeof(shared[0]));
  for (size_t i = 0; i < lanes.size(); ++i) {
    Lane &lane = lanes[i];
    lane.thread = int64_t(i);
    lane.block = block;
    lane.shared = reinterpret_cast<char *>(shared.data());
    lane.copies.assign(1, {});
    threads[i]->hasEnded = false;
  }
  for (bool waits = true; waits;) {
    waits = false;
    for (size_t first = 0; first < lanes.size(); first += warpSize)
      waits |= runWarp(first);
  }
}

void simulator::runGrid(ThreadCode code, const int64_t *words,
                        int64_t numArguments, int64_t warpSize) {
  const int64_t *grid = words + numArguments, *threads = grid + 3;
  if (grid[1] * grid[2] * threads[1] * threads[2] != 1)
    fault("only one-dimensional grids and blocks are simulated");
  Block &block = Block::get();
  block.configure(code, words, threads[0], /*sharedBytes=*/threads[3],
                  warpSize);
  for (int64_t index = 0; index < grid[0]; ++index)
    block.run(index);
}

void simulator::runIntrinsic(int64_t number, Call *call, int64_t resultBytes) {
  Block::get().call(getIntrinsics()[number], call, resultBytes);
}
