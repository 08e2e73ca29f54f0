//===- ThreadPool.h - Threads for CPU kernels -------------------*- C++ -*-===//
//
// The caller of a loop works on it too, and idle workers join in. So a loop
// never waits for a worker to arrive, however many callers share the pool.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_THREADPOOL_H
#define TOKIR_LIB_RUNTIME_THREADPOOL_H

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

namespace tokir::runtime {

using Task = void (*)(int64_t begin, int64_t end, void *closure);

/// A parallel loop, whose ranges go to whichever thread asks next.
class Loop {
public:
  Loop(Task task, void *closure, int64_t count, int64_t numThreads)
      : task(task), closure(closure), count(count),
        step(std::max<int64_t>(count / numThreads / rangesPerThread, 1)) {}

  /// Runs ranges until none is left.
  void drain() {
    for (int64_t begin = next.fetch_add(step); begin < count;
         begin = next.fetch_add(step))
      task(begin, std::min(begin + step, count), closure);
  }

private:
  /// Several ranges a thread even out a late start or a busy core.
  static constexpr int64_t rangesPerThread = 8;

  Task task;
  void *closure;
  int64_t count;
  int64_t step;
  std::atomic<int64_t> next = 0;
};

class ThreadPool {
public:
  ~ThreadPool();

  /// Drains `loop` with up to `numHelpers` workers, which start when they are
  /// first needed.
  void run(Loop &loop, int64_t numHelpers);

private:
  /// Where one caller offers its loop.
  struct alignas(64) Offer {
    std::atomic<bool> isTaken = false;
    std::atomic<Loop *> loop = nullptr;
    /// How many more workers may join.
    std::atomic<int64_t> numSeats = 0;
    /// The workers that may have read `loop`, and keep it from ending.
    std::atomic<int64_t> numVisitors = 0;
  };

  void startWorkers(int64_t count);
  void wakeWorkers(int64_t count);
  void work();
  /// Returns false if no loop wanted help.
  bool help();

  std::array<Offer, 16> offers;
  /// Changes with each new offer. Idle workers watch nothing else.
  alignas(64) std::atomic<uint64_t> epoch = 0;
  alignas(64) std::atomic<int64_t> numWorkers = 0;
  std::atomic<int64_t> numSleepers = 0;
  std::atomic<bool> isStopping = false;
  std::mutex mutex;
  std::condition_variable epochChanged;
  std::vector<std::thread> workers;
};

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_THREADPOOL_H
