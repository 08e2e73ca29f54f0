//===- Call.cpp - One rank's call of an entry -----------------------------===//
//
// Most of this file avoids copies while keeping two promises: the program never
// sees one piece of writable memory under two names, and no two results share
// memory.
//
//===----------------------------------------------------------------------===//

#include "Call.h"

#include "Interrupt.h"

#include <algorithm>
#include <utility>

using namespace tokir::runtime;

static thread_local Call *currentCall = nullptr;

Call &Call::getCurrent() { return *currentCall; }

Call::Call(const Executable &executable, const TokirEntryInfo &entry,
           Communicator *communicator, const TokirCallOptions &options)
    : executable(executable), device(executable.getDevice()), entry(entry),
      communicator(communicator), options(options),
      stats(options.stats.ptr ? *static_cast<Stats *>(options.stats.ptr)
                              : unwantedStats),
      workspace(device, options), results(entry.numResults) {
  stats = Stats();
}

std::vector<Result> Call::run(std::vector<Tensor> given,
                              const int64_t *const *givenShapes) {
  Grid grid(entry);
  if (!communicator && grid.getNumRanks() != 1)
    throw Error(TokirErrorInvalidValue, "@", entry.name, " runs on ",
                grid.getNumRanks(), " ranks, so the call needs a communicator");
  checkNumRanks(entry, communicator ? communicator->getNumRanks() : 1);

  arguments = std::move(given);
  std::vector<Shape> globalShapes(entry.numArguments);
  for (int64_t i = 0; i < entry.numArguments; ++i) {
    const int64_t *givenShape = givenShapes ? givenShapes[i] : nullptr;
    if (communicator)
      padShortShard(grid, i, givenShape);
    globalShapes[i] = Slot::argument(entry, i).checkShard(
        grid, getShardShape(grid, i), givenShape);
  }
  acceptOutputs();

  device.takeKernelCounts(nullptr);
  for (int64_t i = 0; i < entry.numArguments; ++i)
    prepareArgument(i);
  runCompiledCode(globalShapes);
  std::vector<Result> delivered;
  serve([&] { delivered = deliverResults(); });
  device.takeKernelCounts(&stats);
  stats.workspaceBytes = workspace.getPeakBytes();
  throwIfError(failure);
  throwIfError(executable.getProgram().describe(hostRecord));
  return delivered;
}

void Call::runCompiledCode(const std::vector<Shape> &globalShapes) {
  std::vector<TokirArgument> passed(arguments.size());
  for (int64_t i = 0; i < entry.numArguments; ++i) {
    Tensor &argument = arguments[i];
    if (Slot::argument(entry, i).isTable())
      argument.shape[1] = argument.strides[0] / argument.strides[1];
    passed[i] = {argument.data, argument.shape.data(), globalShapes[i].data()};
  }
  // A communicator's callback may itself call a program.
  Call *outer = std::exchange(currentCall, this);
  if (setjmp(afterCompiledCode) == 0)
    entry.run(passed.data());
  currentCall = outer;
}

void Call::leaveIfInterrupted() {
  if (failure)
    return;
  serve([] {
    if (isInterrupted())
      throw Error(TokirErrorInterrupted, "the call was interrupted");
  });
  if (failure)
    std::longjmp(afterCompiledCode, 1);
}

//===----------------------------------------------------------------------===//
// Arguments and outputs
//===----------------------------------------------------------------------===//

/// Whether a dimension is broadcast, so that its elements share one place.
static bool isBroadcast(const Tensor &tensor) {
  for (int64_t dim = 0; dim < tensor.getRank(); ++dim)
    if (tensor.shape[dim] > 1 && tensor.strides[dim] == 0)
      return tensor.getBytes() != 0;
  return false;
}

/// Strided views may interleave, and are then given the benefit of the doubt.
static bool surelyOverlap(const Tensor &a, const Tensor &b) {
  return a.mayOverlap(b) &&
         (a.data == b.data || (a.isPacked() && b.isPacked()));
}

Shape Call::getShardShape(const Grid &grid, int64_t position) const {
  Slot slot = Slot::argument(entry, position);
  Shape shape = arguments[position].shape;
  if (slot.isTable() && shape.size() == 2) {
    Shape whole = slot.getDeclaredShape();
    if (shape[0] == grid.locateShard(slot.getInfo(), whole, getRank()).sizes[0])
      shape[0] = grid.getShardShape(slot.getInfo(), whole)[0];
  }
  return shape;
}

void Call::acceptOutputs() {
  for (int64_t i = 0; options.outputs && i < entry.numResults; ++i) {
    if (!options.outputs[i])
      continue;
    Slot slot = Slot::result(entry, i);
    Tensor output = slot.accept(*options.outputs[i], device.getDLDevice());
    slot.checkShape(
        output.shape,
        Grid(entry).getShardShape(slot.getInfo(), slot.getDeclaredShape()),
        "an output of shape");
    if (isBroadcast(output))
      throw Error(TokirErrorInvalidValue, slot.getName(),
                  ": its output has a stride of 0, so its elements overlap");
    for (int64_t other = 0; other < i; ++other) {
      const std::optional<Tensor> &earlier = results[other].output;
      if (earlier && surelyOverlap(*earlier, output))
        throw Error(TokirErrorInvalidValue, slot.getName(),
                    ": its output overlaps that of result ", other);
    }
    results[i].output = std::move(output);
  }
}

Tensor Call::cloneToTemporary(const Tensor &tensor) {
  Tensor copy = Tensor::packed(workspace.allocate(tensor.getBytes()),
                               tensor.type, tensor.shape);
  device.copy(copy, tensor, options.stream);
  return copy;
}

void Call::padShortShard(const Grid &grid, int64_t position,
                         const int64_t *givenShape) {
  Slot slot = Slot::argument(entry, position);
  Tensor &shard = arguments[position];
  if (shard.getRank() != slot.getInfo().rank)
    return;
  Shape whole = slot.findGlobalShape(grid, shard.shape, givenShape);
  Shape full = grid.getShardShape(slot.getInfo(), whole);
  if (getShardShape(grid, position) == full ||
      shard.shape != grid.locateShard(slot.getInfo(), whole, getRank()).sizes)
    return;

  int64_t bytes = countBytes(full, getElementBytes(shard.type));
  Tensor padded = Tensor::packed(workspace.allocate(bytes), shard.type, full);
  Tensor owned = padded.slice(Shape(full.size()), shard.shape);
  int64_t covered = owned.isPacked() ? owned.getBytes() : 0;
  device.clear(padded.data + covered, bytes - covered, options.stream);
  device.copy(owned, shard, options.stream);
  stats.copiedBytes += shard.getBytes();
  shard = std::move(padded);
}

void Call::prepareArgument(int64_t position) {
  Slot slot = Slot::argument(entry, position);
  Tensor &argument = arguments[position];
  if (slot.isScalar()) {
    argument = getHost().pack(argument, nullptr);
    return;
  }
  bool isShared =
      slot.isDonated() &&
      std::any_of(arguments.begin(), arguments.end(), [&](const Tensor &other) {
        return &other != &argument && other.mayOverlap(argument);
      });
  if (isShared || !slot.canUseInPlace(argument, device.getDLDevice())) {
    argument = cloneToTemporary(argument);
    stats.copiedBytes += argument.getBytes();
  }
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

bool Call::canAllocateIn(const Tensor &output, int64_t bytes) const {
  auto overlaps = [&](const Tensor &other) { return other.mayOverlap(output); };
  return bytes != 0 && bytes == output.getBytes() &&
         output.isPackedAndAligned() && !allocations.count(output.data) &&
         std::none_of(arguments.begin(), arguments.end(), overlaps) &&
         std::none_of(results.begin(), results.end(),
                      [&](const PendingResult &result) {
                        return result.value && overlaps(*result.value);
                      });
}

void *Call::allocate(const Shape &shape, int64_t elementBytes, int64_t result) {
  int64_t bytes = countBytes(shape, elementBytes);
  bool isForResult = result >= 0 && result < entry.numResults &&
                     !Slot::result(entry, result).isScalar();
  Buffer buffer;
  if (isForResult && !results[result].output) {
    TokirElementType type = Slot::result(entry, result).getType();
    buffer = getElementBytes(type) == elementBytes
                 ? workspace.allocateLasting(type, shape)
                 : workspace.allocateLasting(TokirTypeU8, {bytes});
  } else if (isForResult && canAllocateIn(*results[result].output, bytes)) {
    buffer = Buffer(Buffer(), results[result].output->data);
  } else {
    buffer = workspace.allocate(bytes);
  }

  char *data = buffer.get();
  allocations.emplace(data, std::move(buffer));
  if (options.poison && device.isHost()) {
    TokirElementType type =
        getElementType({kDLInt, static_cast<uint8_t>(8 * elementBytes), 1})
            .value_or(TokirTypeI8);
    poison(Tensor::packed(data, type, {bytes / getElementBytes(type)}));
  }
  return data;
}

void Call::free(void *data) { allocations.erase(static_cast<char *>(data)); }

const void *Call::getConstant(const void *host, int64_t bytes) {
  return executable.getConstant(host, bytes, stats);
}

void Call::read(void *host, const void *data, int64_t bytes) {
  device.download(host, data, bytes, options.stream);
  stats.hostSyncs += !device.isHost();
}

TokirBadDataRecord *Call::getRecord() {
  return device.isHost() ? &hostRecord : executable.getRecord();
}

//===----------------------------------------------------------------------===//
// Results
//===----------------------------------------------------------------------===//

Buffer Call::findOwner(const char *data) const {
  if (auto found = allocations.find(data); found != allocations.end())
    return found->second.use_count() ? found->second : nullptr;
  for (const Tensor &argument : arguments)
    if (argument.data == data)
      return argument.owner;
  return nullptr;
}

Tensor Call::keepForOutput(Tensor value, const Tensor &output) {
  if (value.data == output.data && output.isPacked())
    return value;
  // Writing the outputs must not destroy a value that is still to be copied.
  for (const PendingResult &result : results)
    if (result.output && result.output->mayOverlap(value))
      return cloneToTemporary(value);
  value.owner = findOwner(value.data);
  bool isInArgument = std::any_of(
      arguments.begin(), arguments.end(),
      [&](const Tensor &argument) { return argument.mayOverlap(value); });
  return value.owner || isInArgument ? value : cloneToTemporary(value);
}

Tensor Call::keepForCaller(Tensor value) {
  bool isTaken = std::any_of(results.begin(), results.end(),
                             [&](const PendingResult &result) {
                               const std::optional<Tensor> &final =
                                   result.output ? result.output : result.value;
                               return final && final->mayOverlap(value);
                             });
  if (isTaken)
    return workspace.cloneLasting(value);

  value.owner = Workspace::getPoolMemory(findOwner(value.data));
  if (value.owner)
    return value;
  for (int64_t i = 0; i < entry.numArguments; ++i)
    if (Slot::argument(entry, i).isDonated() && !arguments[i].owner &&
        arguments[i].data == value.data)
      return value;
  return workspace.cloneLasting(value);
}

void Call::setResult(int64_t result, const void *data, const int64_t *shape,
                     const int64_t *globalShape) {
  Slot slot = Slot::result(entry, result);
  int64_t rank = slot.getInfo().rank;
  Tensor value =
      Tensor::packed(data, slot.getType(), Shape(shape, shape + rank));
  PendingResult &pending = results[result];
  pending.value.reset();
  pending.globalShape = slot.checkShard(Grid(entry), value.shape, globalShape);
  if (pending.output)
    slot.checkShape(pending.output->shape, value.shape, "an output of shape");

  if (slot.isScalar())
    pending.value = getHost().clone(value, nullptr);
  else if (pending.output)
    pending.value = keepForOutput(std::move(value), *pending.output);
  else
    pending.value = keepForCaller(std::move(value));
}

std::vector<Result> Call::deliverResults() {
  std::vector<Result> delivered(entry.numResults);
  for (int64_t i = 0; i < entry.numResults; ++i) {
    auto &[output, value, globalShape] = results[i];
    if (!value)
      throw Error(TokirErrorInternal, "@", entry.name, " left no result ", i);
    delivered[i].globalShape = std::move(globalShape);
    if (!output) {
      delivered[i].shard = std::move(value);
    } else if (Slot::result(entry, i).isScalar()) {
      getHost().copy(*output, *value, nullptr);
    } else if (output->data != value->data) {
      device.copy(*output, *value, options.stream);
      stats.copiedBytes += output->getBytes();
    }
  }
  return delivered;
}

//===----------------------------------------------------------------------===//
// Collectives
//===----------------------------------------------------------------------===//

void Call::runCollective(const TokirGroup &group, TokirCollective collective) {
  Grid grid(group.gridRank, group.gridShape);
  int64_t numRanks = communicator ? communicator->getNumRanks() : 1;
  if (grid.getNumRanks() != numRanks)
    throw Error(TokirErrorInvalidProgram, "@", entry.name,
                " has a collective on a grid of ", grid.getNumRanks(),
                " ranks, but runs on ", numRanks);
  std::vector<int64_t> ranks =
      grid.getGroup(getRank(), Shape(group.axes, group.axes + group.numAxes));
  collective.numRanks = static_cast<int64_t>(ranks.size());
  collective.ranks = ranks.data();
  collective.stream = options.stream;
  stats.collectives.push_back(
      {collective.kind,
       std::max(getInputBytes(collective), getOutputBytes(collective))});
  if (collective.numRanks > 1)
    return communicator->runOn(device, collective, stats);

  auto view = [&](const void *data) {
    return Tensor::packed(data, collective.elementType, {collective.count});
  };
  device.copy(view(collective.output), view(collective.input), options.stream);
}
