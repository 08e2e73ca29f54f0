//===- Communicator.cpp - How ranks reach each other ----------------------===//
//
// What all communicators share, and those that need little else.
//
//===----------------------------------------------------------------------===//

#include "Communicator.h"

#include "SharedLibrary.h"

#include <algorithm>
#include <dlfcn.h>

using namespace tokir::runtime;

const char *tokirCollectiveKindGetName(TokirCollectiveKind kind) {
  static constexpr const char *names[] = {"all_reduce", "reduce_scatter",
                                          "all_gather", "all_to_all"};
  return names[kind];
}

namespace {
class CallbackCommunicator : public Communicator {
public:
  explicit CallbackCommunicator(const TokirCommunicatorCallbacks &callbacks)
      : Communicator(callbacks.rank, callbacks.numRanks), callbacks(callbacks) {
  }

  ~CallbackCommunicator() override {
    if (callbacks.destroy)
      callbacks.destroy(callbacks.userData);
  }

  MaybeError finish(MaybeError error) override {
    if (error && error->getKind() != TokirErrorBadData && callbacks.abort)
      callbacks.abort(callbacks.userData);
    return error;
  }

private:
  bool usesDeviceMemory() const override { return callbacks.usesDeviceMemory; }

  void run(const TokirCollective &collective) override {
    throwIfError(takeError(callbacks.run(&collective, callbacks.userData)));
  }

  TokirCommunicatorCallbacks callbacks;
};
} // namespace

/// The size of a buffer that has a block for each rank in an all-to-all and in
/// the kind `alsoWide`, and otherwise one block.
static int64_t getBufferBytes(const TokirCollective &collective,
                              TokirCollectiveKind alsoWide) {
  bool isWide =
      collective.kind == TokirCollectiveAllToAll || collective.kind == alsoWide;
  return countBytes({isWide ? collective.numRanks : 1, collective.count},
                    getElementBytes(collective.elementType));
}

namespace tokir::runtime {

int64_t getInputBytes(const TokirCollective &collective) {
  return getBufferBytes(collective, TokirCollectiveReduceScatter);
}

int64_t getOutputBytes(const TokirCollective &collective) {
  return getBufferBytes(collective, TokirCollectiveAllGather);
}

bool isReduction(const TokirCollective &collective) {
  return collective.kind == TokirCollectiveAllReduce ||
         collective.kind == TokirCollectiveReduceScatter;
}

int64_t getPosition(const TokirCollective &collective, int64_t rank) {
  const int64_t *ranks = collective.ranks;
  return std::find(ranks, ranks + collective.numRanks, rank) - ranks;
}

void Communicator::runOn(Device &device, const TokirCollective &collective,
                         Stats &stats) {
  if (device.isHost() || usesDeviceMemory() || collective.count == 0)
    return run(collective);

  int64_t inputBytes = getInputBytes(collective);
  int64_t outputBytes = getOutputBytes(collective);
  Buffer input = getHost().allocate(inputBytes, nullptr);
  Buffer output = getHost().allocate(outputBytes, nullptr);
  device.download(input.get(), collective.input, inputBytes, collective.stream);
  ++stats.hostSyncs;
  TokirCollective staged = collective;
  staged.input = input.get();
  staged.output = output.get();
  run(staged);
  device.upload(collective.output, output.get(), outputBytes,
                collective.stream);
}

std::unique_ptr<Communicator>
createCallbackCommunicator(const TokirCommunicatorCallbacks &callbacks) {
  if (!callbacks.run)
    throw Error(TokirErrorInvalidValue, "the communicator has no `run`");
  if (callbacks.rank < 0 || callbacks.rank >= callbacks.numRanks)
    throw Error(TokirErrorInvalidValue, "a communicator of ",
                callbacks.numRanks, " ranks has no rank ", callbacks.rank);
  return std::make_unique<CallbackCommunicator>(callbacks);
}

std::unique_ptr<Communicator> createMpiCommunicator(const void *mpiComm) {
  // MPI's own plug-ins need its symbols in the global scope, and it leaves
  // handlers behind that must not be unloaded.
  SharedLibrary module(getPathBesideRuntime("libTokirRuntimeMPI.so"),
                       RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);
  auto create = module ? module.lookUp<decltype(&tokirCreateMpiTransport)>(
                             "tokirCreateMpiTransport")
                       : nullptr;
  if (!create)
    throw Error(TokirErrorUnavailable,
                "MPI is not installed, or tokir was built without it: ",
                module.getFailure());
  std::string failure;
  std::unique_ptr<Transport> transport(create(mpiComm, &failure));
  if (!transport)
    throw Error(TokirErrorUnavailable, failure);
  return createExchangeCommunicator(std::move(transport));
}

#ifndef TOKIR_HAS_NCCL
std::unique_ptr<Communicator>
createNcclCommunicator(const std::shared_ptr<Device> &device, Communicator &) {
  return wrapNcclCommunicator(device, nullptr);
}

std::unique_ptr<Communicator>
wrapNcclCommunicator(const std::shared_ptr<Device> &, void *) {
  throw Error(TokirErrorUnavailable, "tokir was built without NCCL's header");
}
#endif

} // namespace tokir::runtime
