// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Finds the OpenMP library whose threads run CPU kernels.

// Idle OpenMP threads spin, so two libraries in a process take cores from each
// other whenever their loops alternate. Kernels therefore join the pool that is
// there. They call LLVM's interface; where the pool is GCC's, as in PyTorch,
// this file implements those calls on it.

#include "OpenMP.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <dlfcn.h>
#include <fstream>
#include <link.h>
#include <optional>

using namespace mlir::convnd;
using runtime::error;

/// What tells LLVM's and Intel's libraries from GCC's. All have GCC's
/// interface.
static constexpr const char *kForkCall = "__kmpc_fork_call";

template <typename Function>
static Function *find(const char *name, void *library = RTLD_DEFAULT) {
  return reinterpret_cast<Function *>(dlsym(library, name));
}

namespace {
struct GNULibrary {
  using Parallel = void(void (*body)(void *), void *data, unsigned threads,
                        unsigned flags);

  Parallel *parallel = find<Parallel>("GOMP_parallel");
  void (*barrier)() = find<void()>("GOMP_barrier");
  int (*getThread)() = find<int()>("omp_get_thread_num");
  int (*getTeamSize)() = find<int()>("omp_get_num_threads");
};

using Microtask = void(int32_t *globalThread, int32_t *thread, void *captures);
} // namespace

static const GNULibrary &getGNU() {
  static const GNULibrary library;
  return library;
}

/// MLIR gathers all that a parallel region captures behind one pointer.
static void forkCall(void *location, int32_t count, Microtask *task,
                     void *captures) {
  std::pair region(task, captures);
  auto body = [](void *data) {
    auto [task, captures] = *static_cast<decltype(region) *>(data);
    int32_t thread = getGNU().getThread();
    task(&thread, &thread, captures);
  };
  getGNU().parallel(body, &region, /*threads=*/0, /*flags=*/0);
}

/// Narrows the inclusive bounds of a loop with step 1 to this thread's share.
template <typename T>
static void shareLoop(void *location, int32_t globalThread, int32_t schedule,
                      int32_t *isLast, T *lower, T *upper, T *stride, T step,
                      T chunk) {
  T total = *upper - *lower + 1, team = getGNU().getTeamSize(),
    thread = getGNU().getThread();
  T count = total / team + (thread < total % team);
  *lower += total / team * thread + std::min(thread, total % team);
  *isLast = count && *lower + count - 1 == *upper;
  *upper = *lower + count - 1;
  *stride = total;
}

static void endLoop() {}
static void barrier() { getGNU().barrier(); }
static int32_t getThread() { return getGNU().getThread(); }

/// A Python extension loads its libraries privately, and a wheel renames them.
/// A second copy of LLVM's or Intel's would abort the process when it starts.
static void *findPrivateLibrary() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info *object, size_t, void *list) {
        static_cast<decltype(paths) *>(list)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  for (const std::string &path : paths) {
    void *library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library && find<void>(kForkCall, library))
      return library;
    if (library)
      dlclose(library);
  }
  return nullptr;
}

/// Gives a handle for `dlsym`.
static runtime::Result<void *> findLibrary() {
  if (find<void>("GOMP_parallel"))
    return RTLD_DEFAULT;
  if (void *library = findPrivateLibrary())
    return library;
  // It is opened globally, so that libraries that are loaded later join it.
  std::string causes;
  for (const char *name :
       {"libomp.so.5", "libomp.so", "libiomp5.so", "libgomp.so.1"}) {
    if (!dlopen(name, RTLD_NOW | RTLD_GLOBAL))
      causes += std::string("\n  ") + dlerror();
    else if (find<void>("GOMP_parallel"))
      return RTLD_DEFAULT;
    else
      causes += std::string("\n  ") + name + " is not one";
  }
  return error("CPU kernels need an OpenMP library:", causes);
}

/// The cores that a container's CPU quota pays for, if it has one. Its own
/// cgroup is at the root of the hierarchy, in either version of that.
static std::optional<int> readQuota() {
  int64_t quota = 0, period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0)
    return std::nullopt;
  return static_cast<int>(llvm::divideCeilSigned(quota, period));
}

runtime::Result<OpenMP> mlir::convnd::openOpenMP(unsigned threads) {
  constexpr unsigned kMaxThreads = 1024;
  if (threads > kMaxThreads)
    return error(threads, " threads are more than the limit of ", kMaxThreads);
  // A host that has brought its own library has also chosen its threads.
  static const bool isOurs =
      !find<void>("GOMP_parallel") && !findPrivateLibrary();
  runtime::Result<void *> library = findLibrary();
  CONVND_TRY(library);
  auto *setThreads = find<void(int)>("omp_set_num_threads", *library);
  auto *getThreads = find<int()>("omp_get_max_threads", *library);
  if (!setThreads || !getThreads)
    return error("the process's OpenMP library cannot count its threads");
  if (threads)
    setThreads(static_cast<int>(threads));
  else if (isOurs && !std::getenv("OMP_NUM_THREADS"))
    setThreads(std::min(getThreads(), readQuota().value_or(INT_MAX)));

  OpenMP openMP = {getThreads(), {}};
  bool isGNU = !find<void>(kForkCall, *library);
  auto provide = [&](const char *name, auto *onGNU) {
    openMP.symbols.emplace_back(name, isGNU ? reinterpret_cast<void *>(onGNU)
                                            : find<void>(name, *library));
  };
  provide(kForkCall, forkCall);
  provide("__kmpc_for_static_init_4u", shareLoop<uint32_t>);
  provide("__kmpc_for_static_init_8u", shareLoop<uint64_t>);
  provide("__kmpc_for_static_fini", endLoop);
  provide("__kmpc_barrier", barrier);
  provide("__kmpc_global_thread_num", getThread);
  return openMP;
}
