//===- StandInNccl.cpp - NCCL's interface, on the simulator ---------------===//
//
// Ranks are threads or processes that exchange files in the folder that the
// unique id names. As in NCCL, a collective is only queued, so it can be
// captured. Each thread keeps a log of its calls.
//
//===----------------------------------------------------------------------===//

#include "Reduction.h"

#include <cstring>
#include <cuda.h>
#include <filesystem>
#include <fstream>
#include <list>
#include <map>
#include <nccl.h>
#include <thread>
#include <utility>
#include <vector>

namespace fs = std::filesystem;

namespace {
/// One collective, between two buffers of page-locked memory.
struct Exchange {
  ncclComm_t comm;
  size_t blockBytes;
  bool sendsOneBlock;
  TokirElementType type = TokirTypeU8;
  TokirReduction reduction = TokirReduceSum;
  /// Zero unless the blocks that arrive are reduced.
  size_t count = 0;
  char *sent = nullptr, *received = nullptr;
};

struct Message {
  char *data;
  size_t bytes;
  int peer;
  ncclComm_t comm;
  cudaStream_t stream;
};
} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
struct ncclComm {
  /// Sends a block to each rank, and gets one from each.
  void trade(const char *sent, size_t sentPitch, char *received, size_t bytes);

  std::string prefix;
  int rank, numRanks;
  int numTrades = 0;
  std::list<Exchange> exchanges = {};
};

static thread_local std::string callLog;
static thread_local ncclResult_t asyncError = ncclSuccess;
static thread_local std::vector<Message> sends, receives;
static thread_local bool isInGroup = false;
static thread_local bool isNonBlocking = false;
static thread_local int numPollsLeft = 0;

extern "C" const char *standInTakeLog() {
  static thread_local std::string taken;
  taken = std::exchange(callLog, "");
  return taken.c_str();
}

extern "C" void standInSetAsyncError(ncclResult_t error) { asyncError = error; }

/// From now on, this thread's calls act as those of a non-blocking
/// communicator.
extern "C" void standInSetNonBlocking() { isNonBlocking = true; }

/// What a call that went well returns. One that follows too early is an error.
static ncclResult_t succeed() {
  if (!isNonBlocking)
    return ncclSuccess;
  return std::exchange(numPollsLeft, 3) ? ncclInvalidUsage : ncclInProgress;
}

extern "C" bool standInIsInProgress() { return numPollsLeft != 0; }

static void note(const char *call, ncclComm_t comm) {
  callLog += call + (":" + std::to_string(comm->numRanks)) + " ";
}

void ncclComm::trade(const char *sent, size_t sentPitch, char *received,
                     size_t bytes) {
  auto getPath = [&, turn = numTrades++](int from, int to) {
    return prefix + std::to_string(turn) + "-" + std::to_string(from) + "-" +
           std::to_string(to);
  };
  for (int peer = 0; peer < numRanks; ++peer) {
    std::string path = getPath(rank, peer);
    std::ofstream(path + "~").write(sent + peer * sentPitch, bytes);
    fs::rename(path + "~", path);
  }
  for (int peer = 0; peer < numRanks; ++peer) {
    std::string path = getPath(peer, rank);
    while (!fs::exists(path))
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    if (fs::file_size(path) != bytes)
      throw std::logic_error("the ranks disagree on a count");
    std::ifstream(path).read(received + peer * bytes, bytes);
    fs::remove(path);
  }
}

static bool hasContext() {
  CUcontext context = nullptr;
  return cuCtxGetCurrent(&context) == CUDA_SUCCESS && context;
}

static ncclResult_t enqueue(const Exchange &plan, const void *input,
                            void *output, cudaStream_t stream) {
  Exchange &exchange = plan.comm->exchanges.emplace_back(plan);
  size_t allBytes = plan.comm->numRanks * plan.blockBytes;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  cuThreadExchangeStreamCaptureMode(&mode);
  cuMemAllocHost(reinterpret_cast<void **>(&exchange.sent), allBytes);
  cuMemAllocHost(reinterpret_cast<void **>(&exchange.received), allBytes);
  cuThreadExchangeStreamCaptureMode(&mode);

  auto run = [](void *data) {
    auto &[comm, blockBytes, sendsOneBlock, type, reduction, count, sent,
           received] = *static_cast<Exchange *>(data);
    comm->trade(sent, sendsOneBlock ? 0 : blockBytes, received, blockBytes);
    tokir::runtime::reduceBlocks(received, received, comm->numRanks, count,
                                 type, reduction);
  };
  bool hasFailed =
      cuMemcpyDtoHAsync(exchange.sent, reinterpret_cast<CUdeviceptr>(input),
                        plan.sendsOneBlock ? plan.blockBytes : allBytes,
                        stream) ||
      cuLaunchHostFunc(stream, run, &exchange) ||
      cuMemcpyHtoDAsync(reinterpret_cast<CUdeviceptr>(output),
                        exchange.received,
                        plan.count ? plan.blockBytes : allBytes, stream);
  return hasFailed ? ncclUnhandledCudaError : succeed();
}

static ncclResult_t reduce(bool isAllReduce, const void *input, void *output,
                           size_t count, ncclDataType_t ncclType,
                           ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  static const std::map<ncclDataType_t, std::pair<TokirElementType, int>>
      types = {
          {ncclInt8, {TokirTypeI8, 1}},     {ncclUint8, {TokirTypeU8, 1}},
          {ncclInt32, {TokirTypeI32, 4}},   {ncclUint32, {TokirTypeU32, 4}},
          {ncclInt64, {TokirTypeI64, 8}},   {ncclUint64, {TokirTypeU64, 8}},
          {ncclFloat16, {TokirTypeF16, 2}}, {ncclBfloat16, {TokirTypeBF16, 2}},
          {ncclFloat32, {TokirTypeF32, 4}}, {ncclFloat64, {TokirTypeF64, 8}}};
  static const std::map<ncclRedOp_t, TokirReduction> reductions = {
      {ncclSum, TokirReduceSum},
      {ncclMax, TokirReduceMax},
      {ncclMin, TokirReduceMin}};
  auto [type, bytes] = types.at(ncclType);
  // NCCL would take these, and lose a NaN.
  if (type >= TokirTypeF16 && op != ncclSum)
    return ncclInvalidArgument;
  return enqueue(
      {comm, count * bytes, isAllReduce, type, reductions.at(op), count}, input,
      output, stream);
}

ncclResult_t ncclAllReduce(const void *input, void *output, size_t count,
                           ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  note("AllReduce", comm);
  return reduce(true, input, output, count, type, op, comm, stream);
}

ncclResult_t ncclReduceScatter(const void *input, void *output, size_t count,
                               ncclDataType_t type, ncclRedOp_t op,
                               ncclComm_t comm, cudaStream_t stream) {
  note("ReduceScatter", comm);
  return reduce(false, input, output, count, type, op, comm, stream);
}

ncclResult_t ncclAllGather(const void *input, void *output, size_t count,
                           ncclDataType_t type, ncclComm_t comm,
                           cudaStream_t stream) {
  note("AllGather", comm);
  if (type != ncclUint8)
    return ncclInvalidArgument;
  return enqueue({comm, count, /*sendsOneBlock=*/true}, input, output, stream);
}

/// Outside a group, a send would wait for ever for its receive.
static ncclResult_t post(std::vector<Message> &queue, ncclDataType_t type,
                         Message message) {
  if (!isInGroup || type != ncclUint8)
    return ncclInvalidUsage;
  queue.push_back(message);
  return isNonBlocking ? ncclInProgress : ncclSuccess;
}

ncclResult_t ncclSend(const void *data, size_t count, ncclDataType_t type,
                      int peer, ncclComm_t comm, cudaStream_t stream) {
  auto *bytes = static_cast<char *>(const_cast<void *>(data));
  return post(sends, type, {bytes, count, peer, comm, stream});
}

ncclResult_t ncclRecv(void *data, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return post(receives, type,
              {static_cast<char *>(data), count, peer, comm, stream});
}

ncclResult_t ncclGroupStart() {
  return std::exchange(isInGroup, true) ? ncclInvalidUsage : ncclSuccess;
}

/// Knows only the all-to-all.
ncclResult_t ncclGroupEnd() {
  isInGroup = false;
  std::vector<Message> sides[] = {std::exchange(sends, {}),
                                  std::exchange(receives, {})};
  Message first = sides[0].at(0);
  for (const std::vector<Message> &side : sides)
    for (int peer = 0; peer < first.comm->numRanks; ++peer)
      if (side.at(peer).peer != peer || side[peer].bytes != first.bytes ||
          side[peer].data != side[0].data + peer * first.bytes ||
          side[peer].stream != first.stream)
        return ncclInvalidUsage;
  note("SendRecv", first.comm);
  return enqueue({first.comm, first.bytes, /*sendsOneBlock=*/false}, first.data,
                 sides[1][0].data, first.stream);
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  callLog += "GetUniqueId ";
  std::string folder = fs::temp_directory_path() / "nccl-XXXXXX";
  std::snprintf(id->internal, sizeof(id->internal), "%s", folder.c_str());
  return mkdtemp(id->internal) ? ncclSuccess : ncclSystemError;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int numRanks, ncclUniqueId id,
                              int rank) {
  if (!hasContext() || !fs::is_directory(id.internal))
    return ncclInvalidUsage;
  *comm = new ncclComm{std::string(id.internal) + "/", rank, numRanks};
  note("InitRank", *comm);
  return succeed();
}

ncclResult_t ncclCommSplit(ncclComm_t parent, int color, int key,
                           ncclComm_t *comm, ncclConfig_t *) {
  if (!hasContext())
    return ncclInvalidUsage;
  struct Choice {
    int color, key;
  } own = {color, key};
  std::vector<Choice> all(parent->numRanks);
  parent->trade(reinterpret_cast<char *>(&own), 0,
                reinterpret_cast<char *>(all.data()), sizeof(own));
  *comm = new ncclComm{parent->prefix + std::to_string(parent->numTrades) +
                           "." + std::to_string(color) + ".",
                       0, 0};
  for (Choice other : all) {
    (*comm)->numRanks += other.color == color;
    (*comm)->rank += other.color == color && other.key < key;
  }
  note("Split", *comm);
  return succeed();
}

static ncclResult_t release(const char *call, ncclComm_t comm) {
  note(call, comm);
  for (Exchange &exchange : comm->exchanges) {
    cuMemFreeHost(exchange.sent);
    cuMemFreeHost(exchange.received);
  }
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return release("Destroy", comm);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) { return release("Abort", comm); }

ncclResult_t ncclCommCount(ncclComm_t comm, int *count) {
  *count = comm->numRanks;
  return ncclSuccess;
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank) {
  if (!comm || numPollsLeft != 0)
    return ncclInvalidArgument;
  *rank = comm->rank;
  return ncclSuccess;
}

ncclResult_t ncclCommCuDevice(ncclComm_t, int *device) {
  *device = 0;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t, ncclResult_t *error) {
  numPollsLeft -= numPollsLeft != 0;
  *error = numPollsLeft != 0 ? ncclInProgress : asyncError;
  return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError ? "a peer is gone"
                                   : "refused by the stand-in";
}

const char *ncclGetLastError(ncclComm_t) { return ""; }
