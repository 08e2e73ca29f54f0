//===- MpiTransport.cpp - Ranks as MPI processes --------------------------===//
//
// A module of its own, so that the runtime loads where MPI is not installed. It
// uses only sends and receives of bytes: MPI's reductions lack f16 and bf16,
// and do not promise an order.
//
//===----------------------------------------------------------------------===//

#include "Transport.h"

#include <algorithm>
#include <memory>
#include <mpi.h>
#include <stdexcept>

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

/// MPI counts are `int`s, so a long message goes in pieces, which keep their
/// order.
template <typename Post>
static void forEachPiece(int64_t bytes, Post post) {
  constexpr int64_t pieceBytes = 1 << 30;
  for (int64_t offset = 0; offset < bytes; offset += pieceBytes)
    check(post(offset, static_cast<int>(std::min(pieceBytes, bytes - offset))));
}

namespace {
class MpiTransport : public Transport {
public:
  explicit MpiTransport(const MPI_Comm *parent) {
    checkIsNotFinalized();
    int initialized = 0, threadLevel = 0;
    check(MPI_Initialized(&initialized));
    ownsMpi = !initialized;
    if (ownsMpi)
      check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED,
                            &threadLevel));
    // A duplicate keeps our messages apart from the application's.
    check(MPI_Comm_dup(parent ? *parent : MPI_COMM_WORLD, &comm));
    check(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(comm, &rank));
    check(MPI_Comm_size(comm, &numRanks));
  }

  ~MpiTransport() override {
    // Finalising waits for the other ranks, which a broken transport may never
    // reach. The launcher ends them when this process exits without it.
    if (isBroken || isFinalized() || (ownsMpi && !takeLeave()))
      return;
    MPI_Comm_free(&comm);
    if (ownsMpi)
      MPI_Finalize();
  }

  int64_t getRank() const override { return rank; }
  int64_t getNumRanks() const override { return numRanks; }

  void exchange(const std::vector<Transfer> &transfers) override {
    checkIsNotFinalized();
    if (isBroken)
      throw std::runtime_error("MPI failed earlier");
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
    waitForRequests();
    isBroken = false;
  }

private:
  struct Receipt {
    int peer, bytes;
  };

  /// The first requests are those of `receipts`. They end first, since a send
  /// to a rank that has left may never end.
  void waitForRequests() {
    for (size_t i = 0; i < requests.size(); ++i) {
      MPI_Status status;
      check(MPI_Wait(&requests[i], &status));
      if (i >= receipts.size())
        continue;
      int bytes = 0;
      check(MPI_Get_count(&status, MPI_BYTE, &bytes));
      if (bytes != receipts[i].bytes)
        throw std::runtime_error("rank " + std::to_string(receipts[i].peer) +
                                 " has left, or is in another call");
    }
  }

  /// Trades an empty message with every rank. One that still expects data thus
  /// fails, where it would wait for ever. Returns whether all are leaving.
  bool takeLeave() {
    requests.assign(numRanks, MPI_REQUEST_NULL);
    for (int peer = 0; peer < numRanks; ++peer)
      MPI_Isend(nullptr, 0, MPI_BYTE, peer, /*tag=*/0, comm, &requests[peer]);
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
  bool ownsMpi = false;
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
