//===- Communicator.h - How ranks reach each other --------------*- C++ -*-===//
//
// The interface that threads, MPI, NCCL and the caller's own functions
// implement.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_COMMUNICATOR_H
#define TOKIR_LIB_RUNTIME_COMMUNICATOR_H

#include "Device.h"
#include "Transport.h"

namespace tokir::runtime {

class Communicator {
public:
  Communicator(int64_t rank, int64_t numRanks)
      : rank(rank), numRanks(numRanks) {}
  virtual ~Communicator() = default;

  int64_t getRank() const { return rank; }
  int64_t getNumRanks() const { return numRanks; }
  virtual bool usesDeviceMemory() const { return false; }

  /// Runs a collective on `device`'s memory, through the host's if need be.
  virtual void runOn(Device &device, const TokirCollective &collective,
                     Stats &stats);

  /// Ends a stretch of collectives, which this rank may have left early with
  /// `error`. Every rank must get here, and gets the error to report.
  virtual MaybeError finish(MaybeError error) = 0;

private:
  virtual void run(const TokirCollective &collective) = 0;

  int64_t rank;
  int64_t numRanks;
};

int64_t getInputBytes(const TokirCollective &collective);
int64_t getOutputBytes(const TokirCollective &collective);

bool isReduction(const TokirCollective &collective);

/// Which of the collective's blocks is `rank`'s.
int64_t getPosition(const TokirCollective &collective, int64_t rank);

std::unique_ptr<Communicator>
createCallbackCommunicator(const TokirCommunicatorCallbacks &callbacks);

/// Implements the collectives with nothing but `transport`'s exchange.
std::unique_ptr<Communicator>
createExchangeCommunicator(std::unique_ptr<Transport> transport);

/// Returns one communicator for each of `numRanks` threads.
std::vector<std::unique_ptr<Communicator>>
createThreadCommunicators(int64_t numRanks);

/// As `tokirCommunicatorCreateMPI`.
std::unique_ptr<Communicator> createMpiCommunicator(const void *mpiComm);

/// As `tokirCommunicatorCreateNCCL` and `tokirCommunicatorWrapNCCL`.
std::unique_ptr<Communicator>
createNcclCommunicator(const std::shared_ptr<Device> &device,
                       Communicator &bootstrap);
std::unique_ptr<Communicator>
wrapNcclCommunicator(const std::shared_ptr<Device> &device, void *ncclComm);

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_COMMUNICATOR_H
