// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Runs a block one warp at a time, each as far ahead of the others as barriers
// allow, so that a missing barrier gives a wrong result.

#include "Grid.h"

#include "Fiber.h"
#include "Hazards.h"

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <map>

using namespace mlir::convnd;
using namespace mlir::convnd::simulator;

/// No chip gives a block more in static allocations.
static constexpr int64_t kStaticSharedBytes = 160 << 10;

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
  Lane &getLane() { return lanes[current]; }
  void call(const Intrinsic &intrinsic);

private:
  struct Thread {
    Fiber fiber{runThreads};
    /// What it has paused at; null if it may go on.
    const Intrinsic *awaited = nullptr;
    bool hasEnded = false;
  };

  static void runThreads();
  bool step(size_t index);
  bool runWarp(size_t first);
  bool openBarriers();

  ThreadCode code = nullptr;
  const int64_t *words = nullptr;
  size_t warpSize = 0, current = 0;
  /// The fibers outlast a launch.
  std::vector<std::unique_ptr<Thread>> threads;
  std::vector<Lane> lanes;
  std::vector<std::max_align_t> shared;
  Hazards hazards;
};
} // namespace

void Block::runThreads() {
  Block &block = get();
  Thread &thread = *block.threads[block.current];
  while (true) {
    block.code(block.words);
    thread.hasEnded = true;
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

void Block::call(const Intrinsic &intrinsic) {
  if (intrinsic.scope == Intrinsic::Scope::Lane)
    return intrinsic.run(&getLane());
  Thread &thread = *threads[current];
  thread.awaited = &intrinsic;
  thread.fiber.pause();
}

/// Runs a thread until it must wait. Returns false if it still has to.
bool Block::step(size_t index) {
  Thread &thread = *threads[index];
  if (thread.awaited && thread.awaited->scope == Intrinsic::Scope::Poll) {
    thread.awaited->run(&lanes[index]);
    if (lanes[index].call->result[0])
      thread.awaited = nullptr;
  }
  if (thread.hasEnded || thread.awaited)
    return false;
  current = index;
  thread.fiber.resume();
  return true;
}

/// Runs a warp as far as it can go alone. Returns whether it moved.
bool Block::runWarp(size_t first) {
  size_t end = std::min(first + warpSize, lanes.size());
  for (bool hasMoved = false;; hasMoved = true) {
    bool moves = false;
    size_t together = 0;
    for (size_t index = first; index < end; ++index) {
      moves |= step(index);
      together += threads[index]->awaited == threads[first]->awaited;
    }
    if (!moves)
      return hasMoved;
    const Intrinsic *awaited = threads[first]->awaited;
    if (together < warpSize || !awaited ||
        awaited->scope != Intrinsic::Scope::Warp)
      continue;
    awaited->run(&lanes[first]);
    for (size_t index = first; index < end; ++index)
      threads[index]->awaited = nullptr;
  }
}

/// Frees the threads of each barrier that is complete. Returns whether any is.
bool Block::openBarriers() {
  std::map<int64_t, std::vector<size_t>> waiting;
  size_t running = 0;
  for (size_t index = 0; index < lanes.size(); ++index) {
    const Thread &thread = *threads[index];
    const Lane &lane = lanes[index];
    running += !thread.hasEnded;
    if (thread.awaited && thread.awaited->scope == Intrinsic::Scope::Barrier)
      waiting[lane.numArguments ? lane.call->get<int64_t>(0) : 0].push_back(
          index);
  }
  bool opens = false;
  for (const auto &[number, arrived] : waiting) {
    const Lane &lane = lanes[arrived.front()];
    if (arrived.size() !=
        (lane.numArguments > 1 ? lane.call->get<size_t>(1) : running))
      continue;
    opens = true;
    hazards.synchronize(arrived);
    for (size_t index : arrived)
      threads[index]->awaited = nullptr;
  }
  return opens;
}

void Block::run(int64_t block) {
  // As floats, these bits are NaN.
  std::memset(shared.data(), 0xFF, shared.size() * sizeof(shared[0]));
  hazards.reset(int64_t(lanes.size()));
  for (size_t i = 0; i < lanes.size(); ++i) {
    Lane &lane = lanes[i];
    lane.thread = int64_t(i);
    lane.block = block;
    lane.shared = reinterpret_cast<char *>(shared.data());
    lane.hazards = &hazards;
    lane.copies.assign(1, {});
    threads[i]->hasEnded = false;
  }
  for (bool moves = true; moves;) {
    moves = openBarriers();
    for (size_t first = 0; first < lanes.size(); first += warpSize)
      moves |= runWarp(first);
  }
  for (size_t i = 0; i < lanes.size(); ++i)
    if (!threads[i]->hasEnded)
      fault("thread " + std::to_string(i) + " waits forever at " +
            threads[i]->awaited->name);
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

void simulator::runIntrinsic(int64_t number, const char *name, Call *call,
                             int64_t numArguments, int64_t resultBytes) {
  Block &block = Block::get();
  Lane &lane = block.getLane();
  lane.call = call;
  lane.name = name;
  lane.numArguments = numArguments;
  lane.resultBytes = resultBytes;
  block.call(getIntrinsics()[number]);
}
