// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Checks that a block waits for its TMA loads and wgmmas.

#include "Hazards.h"

#include "Intrinsic.h"

#include <algorithm>

using namespace mlir::convnd::simulator;

static constexpr int64_t kCellBytes = 16, kWarpSize = 32;

static void merge(std::vector<uint32_t> &into,
                  const std::vector<uint32_t> &from) {
  into.resize(std::max(into.size(), from.size()));
  std::transform(from.begin(), from.end(), into.begin(), into.begin(),
                 [](uint32_t a, uint32_t b) { return std::max(a, b); });
}

/// Clocks start empty, so kernels without these instructions pay nothing.
static uint32_t &getCount(std::vector<uint32_t> &clock, size_t counter) {
  clock.resize(std::max(clock.size(), counter + 1));
  return clock[counter];
}

void Hazards::reset(int64_t numThreads) {
  threads.assign(numThreads, {});
  barriers.clear();
  cells.clear();
  writers.clear();
}

bool Hazards::knows(int64_t thread, Event event) const {
  const Clock &clock = threads[thread].clock;
  return event.count <=
         (event.counter < clock.size() ? clock[event.counter] : 0);
}

uint32_t Hazards::getWarpCounter(int64_t warp) const {
  return threads.size() + warp;
}

Hazards::Barrier &Hazards::getBarrier(int64_t address) {
  uint32_t counter =
      getWarpCounter(int64_t(threads.size()) / kWarpSize + 1) + barriers.size();
  return barriers.try_emplace(address, Barrier{counter}).first->second;
}

Hazards::Cell &Hazards::getCell(int64_t address) {
  size_t index = address / kCellBytes;
  cells.resize(std::max(cells.size(), index + 1));
  return cells[index];
}

void Hazards::synchronize(const std::vector<size_t> &members) {
  Clock all;
  for (size_t member : members)
    merge(all, threads[member].clock);
  for (size_t member : members)
    threads[member].clock = all;
}

void Hazards::arrive(int64_t thread, int64_t barrier) {
  merge(getBarrier(barrier).arrived, threads[thread].clock);
}

void Hazards::endPhase(int64_t address) {
  Barrier &barrier = getBarrier(address);
  getCount(barrier.arrived, barrier.counter) = ++barrier.phases;
  barrier.published = barrier.arrived;
}

void Hazards::awaitPhase(int64_t thread, int64_t barrier) {
  merge(threads[thread].clock, getBarrier(barrier).published);
}

void Hazards::checkLoaded(int64_t thread, const Cell &cell,
                          const char *access) const {
  if (!knows(thread, cell.loaded))
    fault(std::string(access) +
          " the destination of a TMA load before waiting at its mbarrier");
}

void Hazards::overwrite(int64_t thread, int64_t address, int64_t bytes,
                        const char *access, Event loaded, Event fenced) {
  for (int64_t at = address; at < address + bytes; at += kCellBytes) {
    Cell &cell = getCell(at);
    checkLoaded(thread, cell, access);
    for (size_t warp = 0; warp < cell.readers.size(); ++warp)
      if (!knows(thread, {getWarpCounter(int64_t(warp)), cell.readers[warp]}))
        fault(std::string(access) +
              " shared memory that an unfinished wgmma reads");
    cell.loaded = loaded;
    cell.fenced = fenced;
  }
}

void Hazards::load(int64_t thread, int64_t address, int64_t bytes) {
  for (int64_t at = address; at < address + bytes; at += kCellBytes)
    checkLoaded(thread, getCell(at), "a thread reads");
}

void Hazards::store(int64_t thread, int64_t address, int64_t bytes) {
  overwrite(thread, address, bytes, "a thread overwrites", {},
            {uint32_t(thread), getCount(threads[thread].clock, thread) + 1});
}

void Hazards::fenceProxy(int64_t thread) {
  ++getCount(threads[thread].clock, thread);
}

void Hazards::copy(int64_t thread, int64_t address, int64_t bytes,
                   int64_t barrier) {
  const Barrier &signalled = getBarrier(barrier);
  overwrite(thread, address, bytes, "a TMA load overwrites",
            {signalled.counter, signalled.phases + 1}, {});
}

void Hazards::fenceWgmmas(int64_t thread) { threads[thread].isFenced = true; }

void Hazards::issueWgmma(int64_t thread) {
  if (!threads[thread].isFenced)
    fault("a wgmma has no wgmma.fence between it and the thread's start, or "
          "its last use of sums");
  ++threads[thread].issued;
}

void Hazards::readOperand(int64_t thread, int64_t address) {
  Cell &cell = getCell(address);
  checkLoaded(thread, cell, "a wgmma reads");
  if (!knows(thread, cell.fenced))
    fault("a wgmma reads what a thread stored, with no fence.proxy.async "
          "between them");
  getCount(cell.readers, thread / kWarpSize) = threads[thread].issued;
}

void Hazards::commitWgmmas(int64_t thread) {
  threads[thread].groups.push_back(threads[thread].issued);
}

void Hazards::awaitWgmmas(int64_t thread, size_t pendingGroups) {
  Thread &own = threads[thread];
  if (own.groups.size() <= pendingGroups)
    return;
  uint32_t &finished = getCount(own.clock, getWarpCounter(thread / kWarpSize));
  finished =
      std::max(finished, own.groups[own.groups.size() - 1 - pendingGroups]);
}

uint32_t Hazards::getLatestWgmma(int64_t thread) const {
  return threads[thread].issued;
}

void Hazards::readSums(int64_t thread, uint32_t wgmma) {
  Thread &own = threads[thread];
  own.isFenced = false;
  if (knows(thread, {getWarpCounter(thread / kWarpSize), wgmma}))
    return;
  fault(own.groups.empty() || own.groups.back() < wgmma
            ? "a thread reads the sums of a wgmma that it has not committed"
            : "a thread reads the sums of a wgmma before wgmma.wait_group");
}

void Hazards::issueTensorMma(int64_t thread, int64_t column, int64_t columns) {
  writers.resize(std::max<size_t>(writers.size(), column + columns));
  std::fill_n(
      writers.begin() + column, columns,
      Event{getWarpCounter(thread / kWarpSize), ++threads[thread].issued});
}

void Hazards::commitTensorMmas(int64_t thread, int64_t barrier) {
  getCount(getBarrier(barrier).arrived, getWarpCounter(thread / kWarpSize)) =
      threads[thread].issued;
}

void Hazards::readColumn(int64_t thread, int64_t column) const {
  if (size_t(column) < writers.size() && !knows(thread, writers[column]))
    fault("a thread reads the sums of a tcgen05.mma before waiting at the "
          "mbarrier that it was committed to");
}
