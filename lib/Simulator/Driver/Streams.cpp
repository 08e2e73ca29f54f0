//===- Streams.cpp - Streams, and graphs captured from them ---------------===//
//
// Work runs as soon as it is queued, so there is never anything to wait for.
// During a capture it goes into a list instead, which is all that a graph of
// one stream is.
//
//===----------------------------------------------------------------------===//

#include "Driver/Driver.h"

#include <thread>
#include <utility>

using namespace tokir::sim;

// cuda.h leaves these for the driver to define.
// NOLINTBEGIN(readability-identifier-naming)
struct CUstream_st {
  /// Whether the legacy stream waits for this one.
  bool isBlocking;
};

struct CUuserObject_st {
  CUuserObject_st(CUhostFn destroy, void *data)
      : destroy(destroy), data(data) {}
  CUuserObject_st(const CUuserObject_st &) = delete;
  ~CUuserObject_st() { destroy(data); }

  CUhostFn destroy;
  void *data;
};

struct CUgraph_st {
  std::vector<Work> nodes;
  std::vector<std::shared_ptr<CUuserObject_st>> userObjects;
};

struct CUgraphExec_st : CUgraph_st {};
// NOLINTEND(readability-identifier-naming)

namespace {
struct Capture {
  std::shared_ptr<CUgraph_st> graph;
  uint64_t id;
  CUstreamCaptureMode mode;
  std::thread::id thread;
  bool blocksLegacyStream;
  bool isInvalidated = false;
};

/// Like the other tables, never destroyed: handles may be released at exit.
struct State {
  static State &get() {
    static auto *state = new State;
    return *state;
  }

  HandleTable<CUstream, CUstream_st> streams{"stream",
                                             CUDA_ERROR_INVALID_HANDLE};
  HandleTable<CUgraph, CUgraph_st> graphs{"graph", CUDA_ERROR_INVALID_VALUE};
  HandleTable<CUgraphExec, CUgraphExec_st> instances{"graph instance",
                                                     CUDA_ERROR_INVALID_VALUE};
  HandleTable<CUuserObject, CUuserObject_st> userObjects{
      "user object", CUDA_ERROR_INVALID_VALUE};

  /// Guards what follows, and the graphs' contents.
  std::mutex mutex;
  std::map<CUstream, Capture> captures;
  uint64_t lastCaptureId = 0;
};
} // namespace

static thread_local CUstreamCaptureMode threadMode =
    CU_STREAM_CAPTURE_MODE_GLOBAL;

static bool isLegacy(CUstream stream) {
  return !stream || stream == CU_STREAM_LEGACY;
}

/// Returns null if `stream` is not being captured. The caller holds the lock.
static Capture *findCapture(CUstream stream, bool queuesWork) {
  for (auto &[captured, capture] : State::get().captures) {
    if (captured == stream)
      return &capture;
    if (isLegacy(stream) && capture.blocksLegacyStream) {
      capture.isInvalidated |= queuesWork;
      fail(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
           "the legacy stream would wait for a stream that is being captured");
    }
  }
  return nullptr;
}

CUresult tokir::sim::guardOnStream(CUstream stream,
                                   const std::function<void()> &body) {
  return guardInContext([&] {
    if (!isLegacy(stream) && stream != CU_STREAM_PER_THREAD)
      State::get().streams.get(stream);
    body();
  });
}

void tokir::sim::enqueue(CUstream stream, Work work) {
  std::unique_lock lock(State::get().mutex);
  Capture *capture = findCapture(stream, /*queuesWork=*/true);
  if (capture && capture->isInvalidated)
    fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
         "an earlier error has spoilt the capture");
  if (capture)
    return capture->graph->nodes.push_back(std::move(work));
  lock.unlock();
  work();
}

void tokir::sim::checkIsNotCaptured(CUstream stream, const char *what) {
  std::lock_guard lock(State::get().mutex);
  if (Capture *capture = findCapture(stream, /*queuesWork=*/true)) {
    capture->isInvalidated = true;
    fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "%s cannot be captured", what);
  }
}

void tokir::sim::checkCapturesAllow(const char *what) {
  if (threadMode == CU_STREAM_CAPTURE_MODE_RELAXED)
    return;
  std::lock_guard lock(State::get().mutex);
  for (auto &[stream, capture] : State::get().captures) {
    bool forbids = capture.thread == std::this_thread::get_id()
                       ? capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED
                       : capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                             threadMode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (forbids) {
      capture.isInvalidated = true;
      fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
           "%s is not allowed while a stream is being captured", what);
    }
  }
}

//===----------------------------------------------------------------------===//
// Streams
//===----------------------------------------------------------------------===//

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  return guardInContext([&] {
    auto created = std::make_shared<CUstream_st>();
    created->isBlocking = !(flags & CU_STREAM_NON_BLOCKING);
    setOutput(stream, created.get());
    State::get().streams.add(*stream, created);
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return guard([&] {
    checkIsNotCaptured(stream, "the end of a stream");
    State::get().streams.remove(stream);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return guardOnStream(stream, [&] {
    checkIsNotCaptured(stream, "a wait for the stream");
    checkCapturesAllow("waiting for a stream");
  });
}

CUresult cuStreamQuery(CUstream stream) { return cuStreamSynchronize(stream); }

CUresult cuCtxSynchronize() {
  return guardInContext([] {
    std::lock_guard lock(State::get().mutex);
    for (auto &[stream, capture] : State::get().captures)
      capture.isInvalidated = true;
    if (!State::get().captures.empty())
      fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
           "a wait for the device cannot be captured");
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
  return guardOnStream(stream, [&] {
    if (!function)
      fail(CUDA_ERROR_INVALID_VALUE, "the host function is null");
    enqueue(stream, [=] { function(data); });
  });
}

//===----------------------------------------------------------------------===//
// Capture
//===----------------------------------------------------------------------===//

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  return guard([&] {
    checkHostPointer(mode);
    std::swap(*mode, threadMode);
  });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return guardInContext([&] {
    if (isLegacy(stream) || stream == CU_STREAM_PER_THREAD)
      fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
           "only a stream from cuStreamCreate can be captured");
    State &state = State::get();
    std::lock_guard lock(state.mutex);
    Capture capture = {std::make_shared<CUgraph_st>(), ++state.lastCaptureId,
                       mode, std::this_thread::get_id(),
                       state.streams.get(stream)->isBlocking};
    if (!state.captures.emplace(stream, capture).second)
      fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is already being captured");
    state.graphs.add(capture.graph.get(), capture.graph);
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  return guardOnStream(stream, [&] {
    setOutput(graph, nullptr);
    State &state = State::get();
    std::unique_lock lock(state.mutex);
    auto ended = state.captures.extract(stream);
    lock.unlock();
    if (!ended)
      fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
    if (ended.mapped().isInvalidated) {
      state.graphs.remove(ended.mapped().graph.get());
      fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
           "an earlier error has spoilt the capture");
    }
    *graph = ended.mapped().graph.get();
  });
}

// The version that every driver since CUDA 11.3 has. cuda.h may not declare it.
extern "C" __attribute__((visibility("default"))) CUresult
// NOLINTNEXTLINE(readability-identifier-naming)
cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status,
                          cuuint64_t *id, CUgraph *graph,
                          const CUgraphNode **dependencies,
                          size_t *numDependencies) {
  return guardOnStream(stream, [&] {
    if (dependencies || numDependencies)
      fail(CUDA_ERROR_NOT_SUPPORTED, "a graph's nodes are not simulated");
    std::lock_guard lock(State::get().mutex);
    Capture *capture = findCapture(stream, /*queuesWork=*/false);
    if (!capture)
      return setOutput(status, CU_STREAM_CAPTURE_STATUS_NONE);
    if (capture->isInvalidated)
      return setOutput(status, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    setOutput(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
    if (id)
      setOutput(id, capture->id);
    if (graph)
      setOutput(graph, capture->graph.get());
  });
}

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

CUresult cuGraphInstantiateWithFlags(CUgraphExec *instance, CUgraph graph,
                                     unsigned long long flags) {
  return guardInContext([&] {
    State &state = State::get();
    std::lock_guard lock(state.mutex);
    auto created = std::make_shared<CUgraphExec_st>(
        CUgraphExec_st{*state.graphs.get(graph)});
    setOutput(instance, created.get());
    state.instances.add(*instance, created);
  });
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  return guardOnStream(stream, [&] {
    checkIsNotCaptured(stream, "the launch of a graph");
    std::shared_ptr<CUgraphExec_st> graph =
        State::get().instances.get(instance);
    for (const Work &node : graph->nodes)
      node();
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return guard([&] { State::get().graphs.remove(graph); });
}

CUresult cuGraphExecDestroy(CUgraphExec instance) {
  return guard([&] { State::get().instances.remove(instance); });
}

static void checkIsOneReference(unsigned count) {
  if (count != 1)
    fail(CUDA_ERROR_NOT_SUPPORTED,
         "only one reference to a user object is simulated");
}

CUresult cuUserObjectCreate(CUuserObject *object, void *data, CUhostFn destroy,
                            unsigned numReferences, unsigned flags) {
  return guard([&] {
    checkIsOneReference(numReferences);
    if (!destroy || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
      fail(CUDA_ERROR_INVALID_VALUE,
           "a user object needs a destructor, and its one flag");
    setOutput(object, nullptr);
    auto created = std::make_shared<CUuserObject_st>(destroy, data);
    *object = created.get();
    State::get().userObjects.add(*object, created);
  });
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
  return guard([&] {
    checkIsOneReference(count);
    State::get().userObjects.remove(object);
  });
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object,
                                 unsigned count, unsigned flags) {
  return guard([&] {
    checkIsOneReference(count);
    State &state = State::get();
    std::lock_guard lock(state.mutex);
    state.graphs.get(graph)->userObjects.push_back(
        state.userObjects.get(object));
    if (flags & CU_GRAPH_USER_OBJECT_MOVE)
      state.userObjects.remove(object);
  });
}
