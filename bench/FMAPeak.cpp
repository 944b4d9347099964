// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Prints the f32 GFLOP/s that THREADS threads reach with nothing but FMAs.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
constexpr int kChains = 12;
constexpr int kSteps = 2'000'000;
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

int main(int argc, char **argv) {
  int threads = argc > 1 ? std::atoi(argv[1]) : 1;
  double best = 0;
  for (int trial = 0; trial < 40; ++trial) {
    auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> workers(threads);
    for (std::thread &worker : workers)
      worker = std::thread(runChains);
    for (std::thread &worker : workers)
      worker.join();
    std::chrono::duration<double, std::nano> time =
        std::chrono::steady_clock::now() - start;
    best = std::max(best,
                    2.0 * kLanes * kChains * kSteps * threads / time.count());
  }
  std::printf("%.1f\n", best);
}
