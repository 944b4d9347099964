// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The matrix instructions. Their layouts are written here from the vendors'
// manuals, element to register, and share nothing with the compiler's tables.

#include "Formats.h"
#include "Intrinsic.h"

using namespace mlir::convnd;
using namespace mlir::convnd::simulator;

namespace {
/// Where an element of a matrix lives: a lane, an argument, and a place in it.
struct Home {
  unsigned lane, argument, index;
};
using Finder = Home (*)(unsigned, unsigned);

/// `D[i][j] = C[i][j] + sum over k of A[i][k] * B[k][j]`.
template <typename Sum, unsigned Columns, unsigned Depth, unsigned Rows = 16>
struct Product {
  template <typename T>
  static Sum read(const Lane *lanes, Home home) {
    return Sum(lanes[home.lane].call->get<T>(home.argument, home.index));
  }

  /// Finders take `(i, k)`, `(j, k)` and `(i, j)`. The result holds what the
  /// arguments from `firstSum` on do, one after the other.
  template <typename A, typename B>
  static void run(Lane *lanes, Finder findA, Finder findB, Finder findC,
                  unsigned firstSum) {
    std::array<Sum, size_t(Rows) * Depth> left;
    std::array<Sum, size_t(Columns) * Depth> right;
    for (unsigned n = 0; n < left.size(); ++n)
      left[n] = read<A>(lanes, findA(n / Depth, n % Depth));
    for (unsigned n = 0; n < right.size(); ++n)
      right[n] = read<B>(lanes, findB(n / Depth, n % Depth));
    for (size_t i = 0; i < Rows; ++i) {
      for (size_t j = 0; j < Columns; ++j) {
        Home home = findC(i, j);
        Sum sum = read<Sum>(lanes, home);
        const Sum *a = &left[i * Depth], *b = &right[j * Depth];
        for (unsigned k = 0; k < Depth; ++k)
          sum += a[k] * b[k];
        lanes[home.lane].call->set(sum, home.argument - firstSum + home.index);
      }
    }
  }
};
} // namespace

/// NVIDIA's `mma.m16n8`, or `m8n8`. Each register is an argument: those of A,
/// then `Halves` of B, then those of C. A group of four lanes shares a row of
/// A, or a column of B.
template <typename Sum, typename A, typename B = A, unsigned Halves = 2,
          unsigned Rows = 16>
static void mmaSync(Lane *lanes) {
  static constexpr unsigned packed = 4 / sizeof(A), half = 4 * packed;
  static constexpr unsigned b = Halves * Rows / 8, c = b + Halves;
  Product<Sum, 8, Halves * half, Rows>::template run<A, B>(
      lanes,
      [](unsigned i, unsigned k) -> Home {
        return {i % 8 * 4 + k % half / packed, i / 8 + k / half * 2,
                k % packed};
      },
      [](unsigned j, unsigned k) -> Home {
        return {j * 4 + k % half / packed, b + k / half, k % packed};
      },
      [](unsigned i, unsigned j) -> Home {
        return {i % 8 * 4 + j / 2, c + i / 8 * 2 + j % 2, 0};
      },
      c);
}

/// AMD's `v_mfma_*_16x16`: each quarter of the wave holds a quarter of the
/// terms.
template <typename Sum, typename T, unsigned Depth>
static void mfma(Lane *lanes) {
  static constexpr unsigned run = Depth / 4;
  Product<Sum, 16, Depth>::template run<T, T>(
      lanes,
      [](unsigned i, unsigned k) -> Home {
        return {k / run * 16 + i, 0, k % run};
      },
      [](unsigned j, unsigned k) -> Home {
        return {k / run * 16 + j, 1, k % run};
      },
      [](unsigned i, unsigned j) -> Home {
        if (sizeof(Sum) == 8)
          return {i % 4 * 16 + j, 2, i / 4};
        return {i / 4 * 16 + j, 2, i % 4};
      },
      2);
}

/// RDNA 4's `v_wmma_*_16x16x16` in wave32. With integers, a flag that says
/// whether it is signed precedes each operand.
template <typename Sum, typename A, typename B>
static void wmmaOnRDNA4(Lane *lanes) {
  static constexpr unsigned a = sizeof(A) == 1, b = 2 * a + 1, c = b + 1;
  Product<Sum, 16, 16>::template run<A, B>(
      lanes,
      [](unsigned i, unsigned k) -> Home { return {k / 8 * 16 + i, a, k % 8}; },
      [](unsigned j, unsigned k) -> Home { return {k / 8 * 16 + j, b, k % 8}; },
      [](unsigned i, unsigned j) -> Home { return {i / 8 * 16 + j, c, i % 8}; },
      c);
}

/// RDNA 3's has the same name, and operands of twice the length.
template <typename Sum, typename A, typename B = A>
static void wmma(Lane *lanes) {
  static constexpr unsigned a = sizeof(A) == 1, b = 2 * a + 1, c = b + 1;
  if (!std::strstr(lanes->name, a ? ".v4i32" : ".v16"))
    return wmmaOnRDNA4<Sum, A, B>(lanes);
  for (unsigned lane = 0; lane < 16; ++lane)
    for (unsigned operand : {a, b})
      if (std::memcmp(&lanes[lane].call->arguments[operand],
                      &lanes[lane + 16].call->arguments[operand],
                      16 * sizeof(A)))
        fault("the halves of a wave give WMMA different operands");
  Product<Sum, 16, 16>::template run<A, B>(
      lanes, [](unsigned i, unsigned k) -> Home { return {i, a, k}; },
      [](unsigned j, unsigned k) -> Home { return {j, b, k}; },
      [](unsigned i, unsigned j) -> Home { return {i % 2 * 16 + j, c, i / 2}; },
      c);
}

static void wmmaOnBytes(Lane *lanes) {
  static constexpr void (*bySigns[2][2])(Lane *) = {
      {wmma<Word, uint8_t, uint8_t>, wmma<Word, uint8_t, int8_t>},
      {wmma<Word, int8_t, uint8_t>, wmma<Word, int8_t, int8_t>}};
  bySigns[lanes->call->get<int64_t>(0)][lanes->call->get<int64_t>(2)](lanes);
}

std::vector<Intrinsic> simulator::getMatrixIntrinsics() {
  constexpr auto warp = Intrinsic::Scope::Warp;
  return {
      {"llvm.nvvm.mma.m16n8k16.row.col.f32.f32", warp, mmaSync<float, Half>},
      {"llvm.nvvm.mma.m16n8k16.row.col.bf16", warp, mmaSync<float, BFloat>},
      {"llvm.nvvm.mma.m16n8k8.row.col.tf32", warp, mmaSync<float, TensorFloat>},
      {"llvm.nvvm.mma.m16n8k32.row.col.s8.u8", warp,
       mmaSync<Word, int8_t, uint8_t>},
      {"llvm.nvvm.mma.m16n8k32.row.col.u8.s8", warp,
       mmaSync<Word, uint8_t, int8_t>},
      {"llvm.nvvm.mma.m16n8k32.row.col.s8", warp, mmaSync<Word, int8_t>},
      {"llvm.nvvm.mma.m16n8k32.row.col.u8", warp, mmaSync<Word, uint8_t>},
      {"llvm.nvvm.mma.m16n8k32.row.col.f32.e4m3.e4m3", warp,
       mmaSync<float, E4M3>},
      {"llvm.nvvm.mma.m16n8k32.row.col.f32.e4m3.e5m2", warp,
       mmaSync<float, E4M3, E5M2>},
      {"llvm.nvvm.mma.m16n8k32.row.col.f32.e5m2.e4m3", warp,
       mmaSync<float, E5M2, E4M3>},
      {"llvm.nvvm.mma.m16n8k32.row.col.f32.e5m2.e5m2", warp,
       mmaSync<float, E5M2>},
      {"llvm.nvvm.mma.m16n8k8.row.col.f32.f32", warp,
       mmaSync<float, Half, Half, 1>},
      {"llvm.nvvm.mma.m8n8k16.row.col.s8.u8", warp,
       mmaSync<Word, int8_t, uint8_t, 1, 8>},
      {"llvm.nvvm.mma.m8n8k16.row.col.u8.s8", warp,
       mmaSync<Word, uint8_t, int8_t, 1, 8>},
      {"llvm.nvvm.mma.m8n8k16.row.col.s8", warp,
       mmaSync<Word, int8_t, int8_t, 1, 8>},
      {"llvm.nvvm.mma.m8n8k16.row.col.u8", warp,
       mmaSync<Word, uint8_t, uint8_t, 1, 8>},
      {"llvm.amdgcn.mfma.f32.16x16x32.f16", warp, mfma<float, Half, 32>},
      {"llvm.amdgcn.mfma.f32.16x16x32.bf16", warp, mfma<float, BFloat, 32>},
      {"llvm.amdgcn.mfma.i32.16x16x64.i8", warp, mfma<Word, int8_t, 64>},
      {"llvm.amdgcn.mfma.f32.16x16x16f16", warp, mfma<float, Half, 16>},
      {"llvm.amdgcn.mfma.f32.16x16x16bf16.1k", warp, mfma<float, BFloat, 16>},
      {"llvm.amdgcn.mfma.f32.16x16x4f32", warp, mfma<float, float, 4>},
      {"llvm.amdgcn.mfma.f64.16x16x4f64", warp, mfma<double, double, 4>},
      {"llvm.amdgcn.mfma.i32.16x16x16i8", warp, mfma<Word, int8_t, 16>},
      {"llvm.amdgcn.mfma.i32.16x16x32.i8", warp, mfma<Word, int8_t, 32>},
      {"llvm.amdgcn.wmma.f32.16x16x16.f16", warp, wmma<float, Half>},
      {"llvm.amdgcn.wmma.f32.16x16x16.bf16", warp, wmma<float, BFloat>},
      {"llvm.amdgcn.wmma.i32.16x16x16.iu8", warp, wmmaOnBytes}};
}
