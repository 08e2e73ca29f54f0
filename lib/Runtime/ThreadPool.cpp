//===- ThreadPool.cpp - Threads for CPU kernels ---------------------------===//
//
// Idle workers sleep rather than spin, to leave the cores to the host
// application's own threads.
//
//===----------------------------------------------------------------------===//

#include "ThreadPool.h"

#include "Error.h"

#include <algorithm>

using namespace tokir::runtime;

ThreadPool::~ThreadPool() {
  {
    std::lock_guard lock(mutex);
    isStopping = true;
  }
  loopPosted.notify_all();
  for (std::thread &worker : workers)
    worker.join();
}

void ThreadPool::Loop::drain() {
  for (int64_t begin = next.fetch_add(step); begin < count;
       begin = next.fetch_add(step))
    task(begin, std::min(begin + step, count), closure);
}

void ThreadPool::startWorkers(int64_t count) {
  // If the system refuses a thread, the others do its share.
  (void)attempt([&] {
    while (static_cast<int64_t>(workers.size()) < count)
      workers.emplace_back([this] { work(); });
  });
}

void ThreadPool::withdraw(Loop &loop) {
  loops.erase(std::remove(loops.begin(), loops.end(), &loop), loops.end());
}

void ThreadPool::work() {
  std::unique_lock lock(mutex);
  while (true) {
    loopPosted.wait(lock, [&] { return isStopping || !loops.empty(); });
    if (isStopping)
      return;
    Loop &loop = *loops.front();
    ++loop.numHelpers;
    lock.unlock();
    loop.drain();
    lock.lock();
    withdraw(loop);
    if (--loop.numHelpers == 0)
      helperLeft.notify_all();
  }
}

void ThreadPool::parallelFor(Task task, void *closure, int64_t count) {
  int64_t numHelpers = std::min(count, numThreads) - 1;
  if (numHelpers == 0)
    return task(0, count, closure);

  // Several ranges a thread even out a late start or a busy core.
  constexpr int64_t rangesPerThread = 8;
  Loop loop{task, closure, count,
            std::max<int64_t>(count / numThreads / rangesPerThread, 1)};
  std::unique_lock lock(mutex);
  startWorkers(numHelpers);
  loops.push_back(&loop);
  lock.unlock();
  for (int64_t i = 0; i < numHelpers; ++i)
    loopPosted.notify_one();

  loop.drain();
  lock.lock();
  withdraw(loop);
  helperLeft.wait(lock, [&] { return loop.numHelpers == 0; });
}
