//===- ThreadPool.cpp - Threads for CPU kernels ---------------------------===//
//
// After a loop a worker spins for long enough to catch the program's next one,
// or the next call's, with no lock and no system call. Then it sleeps, to leave
// the core to the application's own threads.
//
//===----------------------------------------------------------------------===//

#include "ThreadPool.h"

#include "Error.h"

#include <chrono>

using namespace tokir::runtime;
using Clock = std::chrono::steady_clock;

static constexpr std::chrono::microseconds spinTime(100);

static void relaxCore() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Returns false if `deadline` comes first.
template <typename Condition>
static bool spinUntil(Clock::time_point deadline, Condition condition) {
  for (unsigned round = 1; !condition(); ++round) {
    relaxCore();
    if (round % 64 == 0 && Clock::now() > deadline)
      return false;
  }
  return true;
}

ThreadPool::~ThreadPool() {
  isStopping = true;
  wakeWorkers(numWorkers);
  for (std::thread &worker : workers)
    worker.join();
}

void ThreadPool::startWorkers(int64_t count) {
  if (numWorkers >= count)
    return;
  std::lock_guard lock(mutex);
  // If the system refuses a thread, the others do its share.
  (void)attempt([&] {
    for (; numWorkers < count; ++numWorkers)
      workers.emplace_back([this] { work(); });
  });
}

void ThreadPool::wakeWorkers(int64_t count) {
  ++epoch;
  if (numSleepers == 0)
    return;
  // Whoever has counted itself a sleeper is waiting once the lock is free.
  std::unique_lock{mutex}.unlock();
  if (count >= numWorkers)
    return epochChanged.notify_all();
  while (count-- > 0)
    epochChanged.notify_one();
}

bool ThreadPool::help() {
  bool hasHelped = false;
  for (Offer &offer : offers) {
    if (!offer.loop)
      continue;
    ++offer.numVisitors;
    if (Loop *loop = offer.loop; loop && offer.numSeats-- > 0) {
      loop->drain();
      hasHelped = true;
    }
    --offer.numVisitors;
  }
  return hasHelped;
}

void ThreadPool::work() {
  Clock::time_point bedtime = Clock::now();
  for (uint64_t seen = epoch; !isStopping; seen = epoch) {
    if (help())
      bedtime = Clock::now() + spinTime;
    auto hasNews = [&] { return epoch != seen; };
    if (spinUntil(bedtime, hasNews))
      continue;
    std::unique_lock lock(mutex);
    ++numSleepers;
    epochChanged.wait(lock, hasNews);
    --numSleepers;
  }
}

void ThreadPool::run(Loop &loop, int64_t numHelpers) {
  Offer *end = offers.data() + offers.size();
  Offer *offer = std::find_if(offers.data(), end, [](Offer &offer) {
    return !offer.isTaken.exchange(true);
  });
  if (offer == end)
    return loop.drain();
  offer->numSeats = numHelpers;
  offer->loop = &loop;
  wakeWorkers(numHelpers);
  startWorkers(numHelpers);

  loop.drain();
  offer->loop = nullptr;
  auto isAlone = [&] { return offer->numVisitors == 0; };
  // A helper that takes long may be waiting for this very core.
  if (!isAlone() && !spinUntil(Clock::now() + spinTime, isAlone))
    while (!isAlone())
      std::this_thread::yield();
  offer->isTaken = false;
}
