//===- ThreadTransport.cpp - Ranks as threads -----------------------------===//
//
// Each thread shows the others its transfers, and they copy from it directly.
//
//===----------------------------------------------------------------------===//

#include "Communicator.h"

#include <algorithm>
#include <condition_variable>
#include <cstring>

using namespace tokir::runtime;

namespace {
/// What the threads share.
class Meeting {
public:
  explicit Meeting(int64_t numRanks) : transfers(numRanks) {}

  /// Calls `poll`, unless it is null, now and then while it waits.
  void waitForAll(bool (*poll)() = nullptr) {
    std::unique_lock lock(mutex);
    int64_t awaited = round + 1;
    if (++numWaiting == transfers.size()) {
      numWaiting = 0;
      round = awaited;
      roundEnded.notify_all();
    }
    auto hasEnded = [&] { return round >= awaited; };
    if (!poll)
      return roundEnded.wait(lock, hasEnded);
    while (
        !roundEnded.wait_for(lock, std::chrono::milliseconds(50), hasEnded)) {
      lock.unlock();
      poll();
      lock.lock();
    }
  }

  /// By rank.
  std::vector<const std::vector<Transfer> *> transfers;

private:
  std::mutex mutex;
  std::condition_variable roundEnded;
  size_t numWaiting = 0;
  int64_t round = 0;
};

class ThreadTransport : public Transport {
public:
  ThreadTransport(std::shared_ptr<Meeting> meeting, int64_t rank)
      : meeting(std::move(meeting)), rank(rank) {}

  int64_t getRank() const override { return rank; }
  int64_t getNumRanks() const override { return meeting->transfers.size(); }

  void exchange(const std::vector<Transfer> &transfers,
                bool (*isInterrupted)()) override {
    meeting->transfers[rank] = &transfers;
    // Rank 0 is the caller's thread. Asking there passes an interrupt on to the
    // other ranks, which then stop and come here.
    meeting->waitForAll(rank == 0 ? isInterrupted : nullptr);
    // Peers list a group in one order, so this rank has one place in all lists.
    auto self = std::find_if(transfers.begin(), transfers.end(),
                             [&](const Transfer &t) { return t.peer == rank; });
    for (const Transfer &transfer : transfers) {
      const std::vector<Transfer> &theirs = *meeting->transfers[transfer.peer];
      if (transfer.receiveBytes != 0)
        std::memcpy(transfer.receive, theirs[self - transfers.begin()].send,
                    transfer.receiveBytes);
    }
    meeting->waitForAll();
  }

private:
  std::shared_ptr<Meeting> meeting;
  int64_t rank;
};
} // namespace

std::vector<std::unique_ptr<Communicator>>
tokir::runtime::createThreadCommunicators(int64_t numRanks) {
  auto meeting = std::make_shared<Meeting>(numRanks);
  std::vector<std::unique_ptr<Communicator>> communicators(numRanks);
  for (int64_t rank = 0; rank < numRanks; ++rank)
    communicators[rank] = createExchangeCommunicator(
        std::make_unique<ThreadTransport>(meeting, rank));
  return communicators;
}
