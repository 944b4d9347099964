// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Prints the f32 GFLOP/s that THREADS threads reach with nothing but FMAs.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <vector>

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
constexpr int kChains = 12;
constexpr int kSteps = 500'000;
using Vector = float __attribute__((vector_size(4 * kLanes)));

static void runChains() {
  volatile float opaque = 0.5F;
  Vector factor = Vector{} + opaque;
  Vector sums[kChains];
  for (Vector &sum : sums)
    sum = Vector{} + opaque;
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (Vector &sum : sums)
      sum = sum * factor + factor;
  }
  for (Vector sum : sums)
    opaque = sum[0] + sum[kLanes - 1];
}

/// A typical rate while the other threads are running too.
static double measureThread() {
  std::vector<double> rates(400);
  for (double &rate : rates) {
    auto start = std::chrono::steady_clock::now();
    runChains();
    std::chrono::duration<double, std::nano> time =
        std::chrono::steady_clock::now() - start;
    rate = 2.0 * kLanes * kChains * kSteps / time.count();
  }
  std::sort(rates.begin(), rates.end());
  return rates[rates.size() * 3 / 4];
}

int main(int argc, char **argv) {
  std::vector<std::future<double>> threads(argc > 1 ? std::atoi(argv[1]) : 1);
  for (std::future<double> &thread : threads)
    thread = std::async(std::launch::async, measureThread);
  double total = 0;
  for (std::future<double> &thread : threads)
    total += thread.get();
  std::printf("%.1f\n", total);
}
