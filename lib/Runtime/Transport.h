//===- Transport.h - Moving bytes between ranks -----------------*- C++ -*-===//
//
// The one operation that threads and MPI each provide. The MPI module includes
// this header and links nothing of the runtime's.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_TRANSPORT_H
#define TOKIR_LIB_RUNTIME_TRANSPORT_H

#include "tokir-c/ProgramABI.h"

#include <string>
#include <vector>

namespace tokir::runtime {

/// What one rank sends to a peer and gets from it, in host memory.
struct Transfer {
  int64_t peer;
  const char *send;
  int64_t sendBytes;
  char *receive;
  int64_t receiveBytes;
};

class Transport {
public:
  virtual ~Transport() = default;
  virtual int64_t getRank() const = 0;
  virtual int64_t getNumRanks() const = 0;

  /// All ranks call this together. Each lists the ranks of its group, itself
  /// included, in the same order as they do, and receives as many bytes as a
  /// peer sends. Throws a `std::exception` if the transport breaks.
  ///
  /// `isInterrupted` is null, or is asked during a long wait. If it says yes,
  /// the transport may break, and leave the peers to read the bytes to be sent
  /// at any later time. So those must be few, and outlive the transport.
  virtual void exchange(const std::vector<Transfer> &transfers,
                        bool (*isInterrupted)()) = 0;
};

} // namespace tokir::runtime

/// What the MPI module exports. The caller owns the transport. Returns null,
/// and sets `failure`, if MPI cannot be used.
extern "C" TOKIR_EXPORT tokir::runtime::Transport *
tokirCreateMpiTransport(const void *mpiComm, std::string *failure);

#endif // TOKIR_LIB_RUNTIME_TRANSPORT_H
