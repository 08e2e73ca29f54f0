//===- RunGrid.cpp - Whole tensors in, whole tensors out ------------------===//
//
// Splits the arguments, runs each rank, and puts the results together.
//
//===----------------------------------------------------------------------===//

#include "RunGrid.h"

#include "Call.h"
#include "Interrupt.h"

#include <algorithm>
#include <cstring>
#include <future>
#include <numeric>
#include <thread>

using namespace tokir::runtime;

/// One rank's results, on the host.
using Shards = std::vector<Result>;

namespace {
class GridRun {
public:
  GridRun(const Executable &executable, const TokirEntryInfo &entry,
          const TokirCallOptions &options)
      : executable(executable), device(executable.getDevice()), entry(entry),
        grid(entry), options(options) {}

  void acceptArguments(const DLTensor *tensors);
  std::vector<Tensor> runOnThreads() const;
  /// Returns nothing if another rank met bad data.
  std::optional<std::vector<Tensor>>
  runAsOneRank(Communicator &communicator) const;
  int64_t getCopiedBytes() const { return copiedBytes; }

private:
  Tensor makeShard(int64_t argument, int64_t rank, Stream stream) const;
  Shards runRank(Communicator &communicator, TokirStats stats) const;
  std::vector<Shards> runAllRanks() const;
  Tensor assemble(const Slot &slot, const Shape &globalShape,
                  const std::vector<int64_t> &ranks,
                  const std::vector<Tensor> &shards) const;
  void checkCopies(int64_t result, const Tensor &whole,
                   const std::vector<Shards> &shardsByRank) const;
  std::vector<Tensor> allGather(Communicator &communicator, const Tensor &block,
                                const std::vector<int64_t> &ranks) const;
  void gatherInto(const Tensor *whole, Communicator &communicator,
                  const Slot &slot, const Tensor &shard,
                  const std::vector<int64_t> &ranks) const;
  std::vector<Shape> shareWithAll(Communicator &communicator,
                                  const Shape &values) const;

  const Executable &executable;
  Device &device;
  const TokirEntryInfo &entry;
  Grid grid;
  const TokirCallOptions &options;
  std::vector<Tensor> arguments;
  /// For the shards of all ranks of this process.
  mutable std::atomic<int64_t> copiedBytes = 0;
};
} // namespace

/// The start of `shard`, in the shape of `part`.
static Tensor withoutPadding(const Tensor &shard, const Tensor &part) {
  return shard.slice(Shape(shard.getRank()), part.shape);
}

/// Zeroes all of the packed `shard` past `sizes`, and perhaps more.
static void clearPadding(const Tensor &shard, const Shape &sizes) {
  if (sizes == shard.shape)
    return;
  bool hasWholeRows =
      std::equal(sizes.begin() + 1, sizes.end(), shard.shape.begin() + 1);
  int64_t start = hasWholeRows ? sizes[0] * shard.strides[0] : 0;
  std::memset(shard.data + start, 0, shard.getBytes() - start);
}

void GridRun::acceptArguments(const DLTensor *tensors) {
  for (int64_t i = 0; i < entry.numArguments; ++i) {
    Slot slot = Slot::argument(entry, i);
    arguments.push_back(slot.accept(tensors[i], hostDLDevice));
    slot.checkShape(arguments.back().shape, slot.getDeclaredShape());
  }
}

Tensor GridRun::makeShard(int64_t argument, int64_t rank, Stream stream) const {
  Slot slot = Slot::argument(entry, argument);
  const Tensor &whole = arguments[argument];
  Tensor part = grid.getOwnedPart(slot.getInfo(), whole, rank);
  Shape shape = grid.getShardShape(slot.getInfo(), whole.shape);
  if (slot.isTable())
    shape[0] = part.shape[0];
  bool staysOnHost = device.isHost() || slot.isScalar();

  // Where it can, a rank reads the caller's memory: of a mapped table, only the
  // rows that are looked up are then ever loaded.
  Tensor shard = part;
  if (part.shape != shape ||
      (staysOnHost &&
       (slot.isDonated() || !slot.canUseInPlace(part, hostDLDevice)))) {
    shard = allocateHostTensor(whole.type, shape);
    if (options.poison)
      poison(shard);
    else
      clearPadding(shard, part.shape);
    getHost().copy(withoutPadding(shard, part), part, nullptr);
  }
  if (!slot.isScalar() && (shard.owner || !(staysOnHost || shard.isPacked())))
    copiedBytes += part.getBytes();
  return staysOnHost ? shard : device.uploadTensor(shard, stream);
}

Shards GridRun::runRank(Communicator &communicator, TokirStats stats) const {
  Executable own = executable.withOwnRecord();
  std::shared_ptr<void> stream = device.borrowStream();
  std::vector<Tensor> shards(entry.numArguments);
  std::vector<const int64_t *> globalShapes(entry.numArguments);
  for (int64_t i = 0; i < entry.numArguments; ++i) {
    shards[i] = makeShard(i, communicator.getRank(), stream.get());
    globalShapes[i] = arguments[i].shape.data();
  }

  TokirCallOptions callOptions = {};
  callOptions.stream = stream.get();
  callOptions.stats = stats;
  callOptions.poison = options.poison;
  Shards results = Call(own, entry, &communicator, callOptions)
                       .run(std::move(shards), globalShapes.data());
  own.check(stream.get());
  for (int64_t i = 0; i < entry.numResults; ++i)
    if (!device.isHost() && !Slot::result(entry, i).isScalar())
      results[i].shard = device.downloadTensor(*results[i].shard, stream.get());
  return results;
}

Tensor GridRun::assemble(const Slot &slot, const Shape &globalShape,
                         const std::vector<int64_t> &ranks,
                         const std::vector<Tensor> &shards) const {
  if (ranks.size() == 1 && shards[0].owner)
    return shards[0];
  Tensor whole = allocateHostTensor(slot.getType(), globalShape);
  for (size_t i = 0; i < ranks.size(); ++i) {
    Tensor part = grid.getOwnedPart(slot.getInfo(), whole, ranks[i]);
    getHost().copy(part, withoutPadding(shards[i], part), nullptr);
  }
  return whole;
}

/// A size that depends on the data may come out differently on two ranks.
static void checkSameShape(const Slot &slot, const std::vector<Shape> &byRank) {
  for (size_t rank = 1; rank < byRank.size(); ++rank)
    if (byRank[rank] != byRank[0])
      throw Error(TokirErrorInvalidValue, slot.getName(), " has shape ",
                  formatShape(byRank[0]), " on rank 0, but ",
                  formatShape(byRank[rank]), " on rank ", rank);
}

//===----------------------------------------------------------------------===//
// Ranks as threads
//===----------------------------------------------------------------------===//

std::vector<Shards> GridRun::runAllRanks() const {
  constexpr int64_t maxThreads = 1024;
  int64_t numRanks = grid.getNumRanks();
  if (numRanks > maxThreads)
    throw Error(TokirErrorInvalidValue, "@", entry.name, " has ", numRanks,
                " ranks, but at most ", maxThreads, " can run as threads");
  auto communicators = createThreadCommunicators(numRanks);
  std::vector<Shards> shards(numRanks);
  std::atomic<bool> areInterrupted = false;
  auto run = [&](int64_t rank) {
    SharedInterrupt interrupt(areInterrupted);
    Communicator &communicator = *communicators[rank];
    return communicator.finish(attempt([&] {
      shards[rank] =
          runRank(communicator, rank == 0 ? options.stats : TokirStats{});
    }));
  };

  // No rank starts until all have a thread, or it might wait for ever.
  std::promise<bool> gate;
  std::shared_future<bool> allStarted = gate.get_future();
  std::vector<std::thread> threads;
  MaybeError refusal = attempt([&] {
    for (int64_t rank = 1; rank < numRanks; ++rank)
      threads.emplace_back([&run, allStarted, rank] {
        if (allStarted.get())
          run(rank);
      });
  });
  gate.set_value(!refusal);
  // All ranks get the same error.
  MaybeError error = refusal ? std::nullopt : run(0);
  for (std::thread &thread : threads)
    thread.join();
  if (refusal)
    throw Error(TokirErrorOutOfMemory, "cannot start a thread for each of ",
                numRanks, " ranks: ", refusal->what());
  throwIfError(error);
  return shards;
}

void GridRun::checkCopies(int64_t result, const Tensor &whole,
                          const std::vector<Shards> &shardsByRank) const {
  Slot slot = Slot::result(entry, result);
  for (int64_t rank = 1; rank < grid.getNumRanks(); ++rank) {
    Tensor expected =
        getHost().pack(grid.getOwnedPart(slot.getInfo(), whole, rank), nullptr);
    Tensor found = getHost().pack(
        withoutPadding(*shardsByRank[rank][result].shard, expected), nullptr);
    if (found.getBytes() != 0 &&
        std::memcmp(expected.data, found.data, found.getBytes()) != 0)
      throw Error(TokirErrorInternal, slot.getName(),
                  " is replicated, but rank ", rank, " holds a different copy");
  }
}

std::vector<Tensor> GridRun::runOnThreads() const {
  std::vector<Shards> shardsByRank = runAllRanks();
  std::vector<Tensor> wholes;
  for (int64_t i = 0; i < entry.numResults; ++i) {
    Slot slot = Slot::result(entry, i);
    std::vector<Shape> shapes(shardsByRank.size());
    for (size_t rank = 0; rank < shapes.size(); ++rank)
      shapes[rank] = shardsByRank[rank][i].globalShape;
    checkSameShape(slot, shapes);
    std::vector<int64_t> ranks = grid.getGroup(0, getSplitAxes(slot.getInfo()));
    std::vector<Tensor> shards;
    shards.reserve(ranks.size());
    for (int64_t rank : ranks)
      shards.push_back(*shardsByRank[rank][i].shard);
    wholes.push_back(assemble(slot, shapes[0], ranks, shards));
    if (options.poison)
      checkCopies(i, wholes.back(), shardsByRank);
  }
  return wholes;
}

//===----------------------------------------------------------------------===//
// Ranks behind a communicator
//===----------------------------------------------------------------------===//

/// Returns the packed host tensor `block` of each of `ranks`.
std::vector<Tensor>
GridRun::allGather(Communicator &communicator, const Tensor &block,
                   const std::vector<int64_t> &ranks) const {
  if (ranks.size() == 1)
    return {block};
  int64_t numRanks = static_cast<int64_t>(ranks.size());
  Device &place = communicator.usesDeviceMemory() ? device : getHost();
  Tensor input = place.isHost() ? block : place.uploadTensor(block, nullptr);
  Shape shape = {numRanks, block.getBytes()};
  Tensor output = place.allocateTensor(TokirTypeU8, shape, nullptr);
  Stats uncounted;
  communicator.runOn(place,
                     {TokirCollectiveAllGather, TokirTypeU8, TokirReduceSum,
                      numRanks, ranks.data(), input.data, output.data,
                      block.getBytes(), /*stream=*/nullptr},
                     uncounted);
  if (!place.isHost())
    output = place.downloadTensor(output, nullptr);

  std::vector<Tensor> blocks(numRanks);
  for (int64_t i = 0; i < numRanks; ++i)
    blocks[i] =
        Tensor::packed(Buffer(output.owner, output.data + i * block.getBytes()),
                       block.type, block.shape);
  return blocks;
}

/// Calls `visit(offsets, sizes)` for contiguous pieces of at most `maxBytes`,
/// which together make up the packed `tensor`.
template <typename Visit>
static void forEachPiece(const Tensor &tensor, int64_t maxBytes, Visit visit) {
  Shape offsets(tensor.getRank()), sizes = tensor.shape;
  // Pieces are cut along `dim`, and have one index of each outer dimension.
  int64_t dim = 0;
  for (; tensor.strides[dim] > maxBytes; ++dim)
    sizes[dim] = 1;
  while (offsets[0] < tensor.shape[0]) {
    sizes[dim] = std::min(maxBytes / tensor.strides[dim],
                          tensor.shape[dim] - offsets[dim]);
    visit(offsets, sizes);
    offsets[dim] += sizes[dim];
    for (int64_t i = dim; i > 0 && offsets[i] == tensor.shape[i]; --i) {
      offsets[i] = 0;
      ++offsets[i - 1];
    }
  }
}

/// Puts together the shards of `ranks`, a piece at a time. A rank that passes
/// no `whole` thus needs little more memory than its own shard.
void GridRun::gatherInto(const Tensor *whole, Communicator &communicator,
                         const Slot &slot, const Tensor &shard,
                         const std::vector<int64_t> &ranks) const {
  if (shard.getBytes() == 0)
    return;
  constexpr int64_t pieceBytes = 1 << 20;
  forEachPiece(
      shard, pieceBytes, [&](const Shape &offsets, const Shape &sizes) {
        std::vector<Tensor> pieces =
            allGather(communicator, shard.slice(offsets, sizes), ranks);
        for (size_t i = 0; whole && i < ranks.size(); ++i) {
          Tensor part = grid.getOwnedPart(slot.getInfo(), *whole, ranks[i]);
          Shape owned = sizes;
          for (int64_t dim = 0; dim < part.getRank(); ++dim)
            owned[dim] = std::clamp<int64_t>(part.shape[dim] - offsets[dim], 0,
                                             sizes[dim]);
          Tensor target = part.slice(offsets, owned);
          getHost().copy(target, withoutPadding(pieces[i], target), nullptr);
        }
      });
}

/// Returns every rank's `values`.
std::vector<Shape> GridRun::shareWithAll(Communicator &communicator,
                                         const Shape &values) const {
  std::vector<int64_t> ranks(grid.getNumRanks());
  std::iota(ranks.begin(), ranks.end(), 0);
  Tensor block = Tensor::packed(values.data(), TokirTypeI64,
                                {static_cast<int64_t>(values.size())});
  std::vector<Shape> all;
  for (const Tensor &theirs : allGather(communicator, block, ranks)) {
    auto *first = reinterpret_cast<const int64_t *>(theirs.data);
    all.emplace_back(first, first + values.size());
  }
  return all;
}

std::optional<std::vector<Tensor>>
GridRun::runAsOneRank(Communicator &communicator) const {
  checkNumRanks(entry, communicator.getNumRanks());
  Shards own;
  MaybeError error =
      attempt([&] { own = runRank(communicator, options.stats); });
  if (error && error->getKind() != TokirErrorBadData)
    throwIfError(error);
  // A rank with bad data has no results, so the others must not wait for them.
  std::vector<Shape> failed = shareWithAll(communicator, {error.has_value()});
  throwIfError(error);
  if (std::count(failed.begin(), failed.end(), Shape{true}))
    return std::nullopt;

  bool getsResults =
      !options.resultsOnFirstRankOnly || communicator.getRank() == 0;
  std::vector<Tensor> wholes;
  for (int64_t i = 0; i < entry.numResults; ++i) {
    Slot slot = Slot::result(entry, i);
    checkSameShape(slot, shareWithAll(communicator, own[i].globalShape));
    std::vector<int64_t> ranks =
        grid.getGroup(communicator.getRank(), getSplitAxes(slot.getInfo()));
    const auto &[shard, globalShape] = own[i];
    bool isSplit = ranks.size() > 1;
    if (getsResults)
      wholes.push_back(isSplit ? allocateHostTensor(slot.getType(), globalShape)
                               : assemble(slot, globalShape, ranks, {*shard}));
    if (isSplit)
      gatherInto(getsResults ? &wholes.back() : nullptr, communicator, slot,
                 *shard, ranks);
  }
  return wholes;
}

std::optional<std::vector<Tensor>>
tokir::runtime::runGrid(const Executable &executable,
                        const TokirEntryInfo &entry, const DLTensor *arguments,
                        Communicator *communicator,
                        const TokirCallOptions &options) {
  GridRun run(executable, entry, options);
  run.acceptArguments(arguments);
  std::optional<std::vector<Tensor>> wholes =
      communicator ? run.runAsOneRank(*communicator) : run.runOnThreads();
  if (auto *stats = static_cast<Stats *>(options.stats.ptr))
    stats->copiedBytes += run.getCopiedBytes();
  return wholes;
}
