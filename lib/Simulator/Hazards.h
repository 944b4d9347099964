// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Checks that a block waits for its TMA loads and wgmmas.

#ifndef CONVND_LIB_SIMULATOR_HAZARDS_H
#define CONVND_LIB_SIMULATOR_HAZARDS_H

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace mlir::convnd::simulator {

/// The simulator completes an asynchronous instruction at once, so a missing
/// wait would not show in the result. Instead each thread has a vector clock of
/// the completions that it knows of, through its own waits and through
/// barriers. An access that depends on a completion which its thread does not
/// know of is a fault, however the threads happen to be scheduled.
///
/// Addresses count bytes from the start of shared memory.
class Hazards {
public:
  /// Forgets everything, for a new block.
  void reset(int64_t numThreads);

  /// After a barrier, each of its threads knows what any of them did.
  void synchronize(const std::vector<size_t> &members);
  void arrive(int64_t thread, int64_t barrier);
  void endPhase(int64_t barrier);
  void awaitPhase(int64_t thread, int64_t barrier);

  /// A thread's own accesses, which go through the generic proxy.
  void load(int64_t thread, int64_t address, int64_t bytes);
  void store(int64_t thread, int64_t address, int64_t bytes);
  void fenceProxy(int64_t thread);
  /// A TMA load, which is complete when the barrier's current phase ends.
  void copy(int64_t thread, int64_t address, int64_t bytes, int64_t barrier);

  void fenceWgmmas(int64_t thread);
  void issueWgmma(int64_t thread);
  /// The thread's latest wgmma reads the 16 bytes at `address`.
  void readOperand(int64_t thread, int64_t address);
  void commitWgmmas(int64_t thread);
  void awaitWgmmas(int64_t thread, size_t pendingGroups);
  /// A thread's wgmmas are numbered from 1.
  uint32_t getLatestWgmma(int64_t thread) const;
  void readSums(int64_t thread, uint32_t wgmma);

  /// A tcgen05.mma counts as a wgmma of its thread's warp, but only a barrier
  /// tells of its end.
  void issueTensorMma(int64_t thread, int64_t column, int64_t columns);
  void commitTensorMmas(int64_t thread, int64_t barrier);
  void readColumn(int64_t thread, int64_t column) const;

private:
  /// Counts each thread's proxy fences, then each warp's finished wgmmas, then
  /// each mbarrier's phases.
  using Clock = std::vector<uint32_t>;
  /// The moment at which one of those counters reaches `count`.
  struct Event {
    uint32_t counter = 0, count = 0;
  };
  struct Thread {
    Clock clock;
    uint32_t issued = 0;
    /// The last wgmma of each committed group.
    std::vector<uint32_t> groups;
    bool isFenced = false;
  };
  struct Barrier {
    uint32_t counter, phases = 0;
    /// What those who arrived knew: so far, and when the last phase ended.
    Clock arrived = {}, published = {};
  };
  /// 16 bytes of shared memory.
  struct Cell {
    /// The end of a TMA load, and the proxy fence that must follow a store.
    Event loaded, fenced;
    /// Each warp's last wgmma that read it.
    std::vector<uint32_t> readers;
  };

  bool knows(int64_t thread, Event event) const;
  uint32_t getWarpCounter(int64_t warp) const;
  Barrier &getBarrier(int64_t address);
  void checkLoaded(int64_t thread, const Cell &cell, const char *access) const;
  void overwrite(int64_t thread, int64_t address, int64_t bytes,
                 const char *access, Event loaded, Event fenced);
  Cell &getCell(int64_t address);

  std::vector<Thread> threads;
  std::map<int64_t, Barrier> barriers;
  std::vector<Cell> cells;
  /// The last product into each column of tensor memory.
  std::vector<Event> writers;
};

} // namespace mlir::convnd::simulator

#endif // CONVND_LIB_SIMULATOR_HAZARDS_H
