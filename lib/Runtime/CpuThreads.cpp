//===- CpuThreads.cpp - Which threads run a CPU kernel --------------------===//
//
// The runtime never links or loads OpenMP. It calls the one that it finds,
// through GCC's entry point, which LLVM's and Intel's libraries export too.
//
//===----------------------------------------------------------------------===//

#include "CpuThreads.h"

#include <dlfcn.h>
#include <link.h>
#include <memory>
#include <pthread.h>
#include <sched.h>

using namespace tokir::runtime;

/// Threads do not survive a fork, neither ours nor OpenMP's.
static std::atomic<int> numForks = 0;
[[maybe_unused]] static const int forkHandlerStatus =
    pthread_atfork(nullptr, nullptr, [] { ++numForks; });

namespace {
struct OpenMP {
  void (*parallel)(void (*body)(void *), void *data, unsigned numThreads,
                   unsigned flags);
  int (*getMaxThreads)();
};
} // namespace

static uint64_t countLibraryLoads() {
  uint64_t count = 0;
  auto readCount = [](dl_phdr_info *library, size_t, void *count) {
    *static_cast<uint64_t *>(count) = library->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(readCount, &count);
  return count;
}

/// Returns the OpenMP library of the global scope, which may arrive at any
/// time. The loader keeps it for as long as the runtime that looked it up.
static const OpenMP *findOpenMP() {
  static thread_local OpenMP found = {};
  static thread_local uint64_t loadsAtLastSearch = 0;
  if (found.parallel)
    return &found;
  uint64_t loads = countLibraryLoads();
  if (loads == loadsAtLastSearch)
    return nullptr;
  loadsAtLastSearch = loads;
  void *parallel = dlsym(RTLD_DEFAULT, "GOMP_parallel");
  void *getMaxThreads = dlsym(RTLD_DEFAULT, "omp_get_max_threads");
  if (!parallel || !getMaxThreads)
    return nullptr;
  found = {reinterpret_cast<decltype(found.parallel)>(parallel),
           reinterpret_cast<decltype(found.getMaxThreads)>(getMaxThreads)};
  return &found;
}

static int64_t countUsableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0)
    return CPU_COUNT(&cores);
  return std::max(std::thread::hardware_concurrency(), 1U);
}

/// A child process abandons its parent's pool, whose lock may be held.
struct CpuThreads::ProcessPool : ThreadPool {
  bool isInherited() const { return numForksAtBirth != numForks; }

  int numForksAtBirth = numForks;
};

CpuThreads::CpuThreads(int64_t numThreads, bool ownThreads)
    : numThreads(numThreads), numCores(countUsableCores()),
      ownThreads(ownThreads), pool(new ProcessPool) {}

CpuThreads::~CpuThreads() {
  if (!pool.load()->isInherited())
    delete pool.load();
}

ThreadPool &CpuThreads::getPool() {
  if (ProcessPool *current = pool; current->isInherited()) {
    auto fresh = std::make_unique<ProcessPool>();
    if (pool.compare_exchange_strong(current, fresh.get()))
      return *fresh.release();
  }
  return *pool;
}

void CpuThreads::parallelFor(Task task, void *closure, int64_t count) {
  int64_t size = numThreads;
  if (count == 1 || size == 1)
    return task(0, count, closure);
  const OpenMP *openMP = ownThreads || numForks != 0 ? nullptr : findOpenMP();
  if (size == 0)
    size = openMP ? openMP->getMaxThreads() : numCores;
  if (size == 1)
    return task(0, count, closure);

  Loop loop(task, closure, count, size);
  if (!openMP)
    return getPool().run(loop, std::min(size, count) - 1);
  // A team smaller than the last would make GCC's library end some threads.
  openMP->parallel([](void *loop) { static_cast<Loop *>(loop)->drain(); },
                   &loop, size, /*flags=*/0);
}
