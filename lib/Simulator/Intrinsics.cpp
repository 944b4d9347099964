// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Identifiers, barriers, approximate functions and memory instructions.

#include "Hazards.h"
#include "Intrinsic.h"

#include <algorithm>
#include <cmath>
#include <set>

using namespace mlir::convnd;
using namespace mlir::convnd::simulator;

static void checkAlignment(const void *address, int64_t bytes) {
  if (reinterpret_cast<uintptr_t>(address) % bytes)
    fault("an access of " + std::to_string(bytes) + " bytes is misaligned");
}

/// `@p ld.global`, whose results keep their old values where `p` is false.
static void loadIf(Call &call, int64_t bytes) {
  if (!call.get<int64_t>(1)) {
    for (unsigned word = 0; word * 4 < bytes; ++word)
      call.set(call.get<uint32_t>(2 + word), word);
    return;
  }
  checkAlignment(call.get<char *>(0), bytes);
  call.set(uint16_t(0));
  std::memcpy(call.result.data(), call.get<char *>(0), bytes);
}

/// The destination holds rubbish until the copy is waited for, so that a kernel
/// which reads it too early, or is still reading it, goes wrong.
template <int64_t Bytes, bool HasSize>
static void copyAsync(Lane *lane) {
  const Call &call = *lane->call;
  Lane::Copy copy{call.get<char *>(0), call.get<char *>(1), Bytes,
                  HasSize ? call.get<int64_t>(2) : Bytes};
  checkAlignment(copy.to, Bytes);
  checkAlignment(copy.from, Bytes);
  std::memset(copy.to, 0xFF, Bytes);
  lane->copies.back().push_back(copy);
}

static void awaitCopies(Lane *lane) {
  for (; lane->copies.size() > lane->call->get<size_t>(0) + 1;
       lane->copies.pop_front()) {
    for (const Lane::Copy &copy : lane->copies.front()) {
      std::memset(copy.to, 0, copy.bytes);
      std::memcpy(copy.to, copy.from, copy.bytesRead);
    }
  }
}

uint16_t *simulator::findInMatrices(const Lane *lanes, unsigned lane,
                                    unsigned element, bool transposes) {
  unsigned row = lane / 4, column = lane % 4 * 2 + element % 2;
  if (transposes)
    std::swap(row, column);
  auto *start = lanes[element / 2 * 8 + row].call->get<uint16_t *>(0);
  checkAlignment(start, 16);
  return start + column;
}

static void loadMatrices(Lane *lanes) {
  bool transposes = std::strstr(lanes->name, ".trans");
  for (const Lane *lane = lanes; lane < lanes + 2L * lanes->resultBytes; ++lane)
    lane->hazards->load(lane->thread, lane->call->get<char *>(0) - lane->shared,
                        16);
  for (unsigned lane = 0; lane < 32; ++lane)
    for (unsigned element = 0; element < lanes->resultBytes / 2; ++element)
      lanes[lane].call->set(*findInMatrices(lanes, lane, element, transposes),
                            element);
}

/// AMD's buffer descriptor: a base address and a size in bytes.
using Descriptor = std::pair<const char *, uint32_t>;

static void makeDescriptor(Lane *lane) {
  static thread_local std::set<Descriptor> known;
  Call &call = *lane->call;
  call.set(&*known.emplace(call.get<char *>(0), call.get<uint32_t>(2)).first);
}

/// Only the lane's own offset is checked against the size, not the scalar one.
static void loadFromBuffer(Lane *lane) {
  Call &call = *lane->call;
  auto [base, size] = *call.get<const Descriptor *>(0);
  uint64_t offset = call.get<uint32_t>(1);
  std::memset(call.result.data(), 0, lane->resultBytes);
  if (offset + lane->resultBytes <= size)
    std::memcpy(call.result.data(), base + offset + call.get<uint32_t>(2),
                lane->resultBytes);
}

static float flush(float x) {
  return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
}

/// As every conversion of PTX to an integer, it saturates and takes NaN to 0.
static void roundToWord(Lane *lane) {
  double whole = std::nearbyint(lane->call->get<float>(0));
  lane->call->set(int32_t(
      std::isnan(whole) ? 0 : std::clamp<double>(whole, INT32_MIN, INT32_MAX)));
}

template <typename Byte>
static void packBytes(Lane *lane) {
  auto word = lane->call->get<uint32_t>(2);
  for (unsigned operand : {0, 1})
    word = word << 8 |
           uint8_t(std::clamp<int32_t>(lane->call->get<int32_t>(operand),
                                       std::numeric_limits<Byte>::min(),
                                       std::numeric_limits<Byte>::max()));
  lane->call->set(word);
}

static void permuteBytes(Lane *lane) {
  Call &call = *lane->call;
  uint64_t bytes =
      uint64_t(call.get<uint32_t>(1)) << 32 | call.get<uint32_t>(0);
  for (unsigned byte = 0; byte < 4; ++byte)
    call.set(uint8_t(bytes >> (call.get<uint32_t>(2) >> 4 * byte & 7) * 8),
             byte);
}

static std::vector<Intrinsic> listIntrinsics() {
  constexpr auto lane = Intrinsic::Scope::Lane, warp = Intrinsic::Scope::Warp,
                 barrier = Intrinsic::Scope::Barrier;
  auto thread = [](Lane *self) { self->call->set(self->thread); };
  auto group = [](Lane *self) { self->call->set(self->block); };
  std::vector<Intrinsic> all = {
      {kSharedMemoryName, lane,
       [](Lane *self) { self->call->set(self->shared); }},
      {"llvm.amdgcn.workitem.id.x", lane, thread},
      {"llvm.amdgcn.workgroup.id.x", lane, group},
      // RDNA 4 signals a barrier, and then waits at it.
      {"llvm.amdgcn.s.barrier.signal", lane, [](Lane *) {}},
      {"llvm.amdgcn.s.barrier", barrier, nullptr},
      {"llvm.amdgcn.make.buffer.rsrc", lane, makeDescriptor},
      {"llvm.amdgcn.raw.ptr.buffer.load", lane, loadFromBuffer},
      {"llvm.nvvm.read.ptx.sreg.tid.x", lane, thread},
      {"llvm.nvvm.read.ptx.sreg.ctaid.x", lane, group},
      {"llvm.nvvm.barrier.cta.sync.aligned", barrier, nullptr},
      {"mov.b", lane,
       [](Lane *self) { self->call->set(self->call->get<int64_t>(0)); }},
      {"cvt.rni.s32.f32", lane, roundToWord},
      {"cvt.pack.sat.s8", lane, packBytes<int8_t>},
      {"cvt.pack.sat.u8", lane, packBytes<uint8_t>},
      {"prmt.b32", lane, permuteBytes},
      {"llvm.nvvm.ex2.approx.ftz", lane,
       [](Lane *self) {
         self->call->set(flush(std::exp2(self->call->get<float>(0))));
       }},
      {"llvm.nvvm.sin.approx.ftz.f", lane,
       [](Lane *self) {
         self->call->set(std::sin(self->call->get<float>(0)));
       }},
      {"llvm.nvvm.cos.approx.ftz.f", lane,
       [](Lane *self) {
         self->call->set(std::cos(self->call->get<float>(0)));
       }},
      {"llvm.nvvm.rcp.approx.ftz.f", lane,
       [](Lane *self) {
         self->call->set(flush(1 / flush(self->call->get<float>(0))));
       }},
      {"ld.global.b8", lane, [](Lane *self) { loadIf(*self->call, 1); }},
      {"ld.global", lane,
       [](Lane *self) { loadIf(*self->call, self->resultBytes); }},
      {"llvm.nvvm.cp.async.ca.shared.global.4.s", lane, copyAsync<4, true>},
      {"llvm.nvvm.cp.async.ca.shared.global.4", lane, copyAsync<4, false>},
      {"llvm.nvvm.cp.async.ca.shared.global.8.s", lane, copyAsync<8, true>},
      {"llvm.nvvm.cp.async.ca.shared.global.8", lane, copyAsync<8, false>},
      {"llvm.nvvm.cp.async.cg.shared.global.16.s", lane, copyAsync<16, true>},
      {"llvm.nvvm.cp.async.cg.shared.global.16", lane, copyAsync<16, false>},
      {"llvm.nvvm.cp.async.commit.group", lane,
       [](Lane *self) { self->copies.emplace_back(); }},
      {"llvm.nvvm.cp.async.wait.group", lane, awaitCopies},
      {"llvm.nvvm.ldmatrix.sync.aligned.m8n8", warp, loadMatrices}};
  for (const auto &more :
       {getMatrixIntrinsics(), getHopperIntrinsics(), getBlackwellIntrinsics()})
    all.insert(all.end(), more.begin(), more.end());
  return all;
}

const std::vector<Intrinsic> &simulator::getIntrinsics() {
  static const std::vector<Intrinsic> all = listIntrinsics();
  return all;
}
