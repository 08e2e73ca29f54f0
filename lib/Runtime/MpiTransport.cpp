//===- MpiTransport.cpp - Ranks as MPI processes --------------------------===//
//
// A module of its own, so that the runtime loads where MPI is not installed. It
// uses only sends and receives of bytes: MPI's reductions lack f16 and bf16,
// and do not promise an order.
//
//===----------------------------------------------------------------------===//

#include "Transport.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <memory>
#include <mpi.h>
#include <optional>
#include <stdexcept>
#include <thread>

using namespace tokir::runtime;

static void check(int status) {
  if (status == MPI_SUCCESS)
    return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw std::runtime_error("MPI failed: " + std::string(text, length));
}

static bool isFinalized() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized;
}

/// Any other call would then abort the process.
static void checkIsNotFinalized() {
  if (isFinalized())
    throw std::runtime_error("MPI has already been finalised");
}

/// Below `MPI_THREAD_SERIALIZED`, only the thread that initialised MPI may call
/// it.
static bool mayThisThreadCall() {
  int level = 0, isMain = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&isMain);
  return level >= MPI_THREAD_SERIALIZED || isMain;
}

static void checkThread() {
  if (!mayThisThreadCall())
    throw std::runtime_error("MPI provides less than MPI_THREAD_SERIALIZED, so "
                             "only the thread that initialised it may use it");
}

/// MPI counts are `int`s, so a long message goes in pieces, which keep their
/// order.
template <typename Post>
static void forEachPiece(int64_t bytes, Post post) {
  constexpr int64_t pieceBytes = 1 << 30;
  for (int64_t offset = 0; offset < bytes; offset += pieceBytes)
    check(post(offset, static_cast<int>(std::min(pieceBytes, bytes - offset))));
}

namespace {
/// Initialises MPI on a thread of its own. MPI must be finalised on that same
/// thread, whereas a communicator may be destroyed on any.
class MpiOwner {
public:
  MpiOwner() {
    std::promise<int> initialization;
    std::future<int> outcome = initialization.get_future();
    thread = std::thread([initialization = std::move(initialization),
                          shouldFinalize = verdict.get_future()]() mutable {
      int level = 0;
      initialization.set_value(
          MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level));
      if (shouldFinalize.get())
        MPI_Finalize();
    });
    status = outcome.get();
  }

  ~MpiOwner() {
    verdict.set_value(finalizes);
    thread.join();
  }

  int status = MPI_SUCCESS;
  /// Whether the owner's end finalises MPI.
  bool finalizes = false;

private:
  std::promise<bool> verdict;
  std::thread thread;
};

class MpiTransport : public Transport {
public:
  explicit MpiTransport(const MPI_Comm *parent) {
    checkIsNotFinalized();
    int initialized = 0;
    check(MPI_Initialized(&initialized));
    if (!initialized)
      check(owner.emplace().status);
    checkThread();
    // A duplicate keeps our messages apart from the application's.
    check(MPI_Comm_dup(parent ? *parent : MPI_COMM_WORLD, &comm));
    check(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(comm, &rank));
    check(MPI_Comm_size(comm, &numRanks));
  }

  ~MpiTransport() override {
    // Finalising waits for the other ranks, which a broken transport may never
    // reach. The launcher ends them when this process exits without it.
    if (isBroken || isFinalized() || !mayThisThreadCall() ||
        (owner && !takeLeave()))
      return;
    MPI_Comm_free(&comm);
    if (owner)
      owner->finalizes = true;
  }

  int64_t getRank() const override { return rank; }
  int64_t getNumRanks() const override { return numRanks; }

  void exchange(const std::vector<Transfer> &transfers,
                bool (*isInterrupted)()) override {
    checkIsNotFinalized();
    checkThread();
    if (isBroken)
      throw std::runtime_error("MPI failed earlier, or a wait was interrupted");
    isBroken = true;
    requests.clear();
    receipts.clear();
    for (const Transfer &transfer : transfers) {
      int peer = static_cast<int>(transfer.peer);
      forEachPiece(transfer.receiveBytes, [&](int64_t offset, int bytes) {
        receipts.push_back({peer, bytes});
        return MPI_Irecv(transfer.receive + offset, bytes, MPI_BYTE, peer,
                         /*tag=*/0, comm, &requests.emplace_back());
      });
    }
    for (const Transfer &transfer : transfers) {
      int peer = static_cast<int>(transfer.peer);
      forEachPiece(transfer.sendBytes, [&](int64_t offset, int bytes) {
        return MPI_Isend(transfer.send + offset, bytes, MPI_BYTE, peer,
                         /*tag=*/0, comm, &requests.emplace_back());
      });
    }
    try {
      waitForRequests(isInterrupted);
    } catch (...) {
      abandonRequests();
      throw;
    }
    isBroken = false;
  }

private:
  struct Receipt {
    int peer, bytes;
  };

  /// The first requests are those of `receipts`. They are taken as they end,
  /// since one rank that has left can keep others from sending.
  void waitForRequests(bool (*isInterrupted)()) {
    // Peers that come soon share an interrupt like any other error, which
    // leaves the transport whole.
    using Clock = std::chrono::steady_clock;
    Clock::time_point patience = Clock::now() + std::chrono::milliseconds(500);
    for (size_t numLeft = requests.size(); numLeft != 0;) {
      int index = 0, hasEnded = 0;
      MPI_Status status;
      check(MPI_Testany(static_cast<int>(requests.size()), requests.data(),
                        &index, &hasEnded, &status));
      if (hasEnded) {
        checkReceipt(index, status);
        --numLeft;
      } else if (isInterrupted && Clock::now() > patience && isInterrupted()) {
        throw std::runtime_error(
            "the wait for the other ranks was interrupted");
      }
    }
  }

  void checkReceipt(size_t index, const MPI_Status &status) const {
    if (index >= receipts.size())
      return;
    int bytes = 0;
    check(MPI_Get_count(&status, MPI_BYTE, &bytes));
    if (bytes != receipts[index].bytes)
      throw std::runtime_error("rank " + std::to_string(receipts[index].peer) +
                               " has left, or is in another call");
  }

  /// Withdraws the receives, whose buffers are about to go, and sends an empty
  /// message so that no rank waits for this one.
  void abandonRequests() {
    for (size_t i = 0; i < receipts.size(); ++i)
      if (requests[i] != MPI_REQUEST_NULL)
        MPI_Cancel(&requests[i]);
    sendEmptyMessages();
  }

  void sendEmptyMessages() {
    requests.assign(numRanks, MPI_REQUEST_NULL);
    for (int peer = 0; peer < numRanks; ++peer)
      MPI_Isend(nullptr, 0, MPI_BYTE, peer, /*tag=*/0, comm, &requests[peer]);
  }

  /// Trades an empty message with every rank. One that still expects data thus
  /// fails, where it would wait for ever. Returns whether all are leaving.
  bool takeLeave() {
    sendEmptyMessages();
    for (int count = 0; count < numRanks; ++count)
      if (MPI_Recv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, /*tag=*/0, comm,
                   MPI_STATUS_IGNORE) != MPI_SUCCESS)
        return false;
    return MPI_Waitall(numRanks, requests.data(), MPI_STATUSES_IGNORE) ==
           MPI_SUCCESS;
  }

  MPI_Comm comm = MPI_COMM_NULL;
  int rank = 0;
  int numRanks = 0;
  /// Absent where the application initialised MPI.
  std::optional<MpiOwner> owner;
  bool isBroken = false;
  std::vector<MPI_Request> requests;
  std::vector<Receipt> receipts;
};
} // namespace

Transport *tokirCreateMpiTransport(const void *mpiComm, std::string *failure) {
  try {
    return new MpiTransport(static_cast<const MPI_Comm *>(mpiComm));
  } catch (const std::exception &error) {
    *failure = error.what();
    return nullptr;
  }
}
