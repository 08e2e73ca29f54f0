//===- ExchangeCommunicator.cpp - Collectives for threads and MPI ---------===//
//
// Each element is reduced on one rank, in the group's order, and then copied.
// So every rank and every run gets the same bits, on either transport.
//
// Before each collective, and when it finishes, a rank tells all others what it
// is about to do. That is how a failure spreads: a rank that has failed says
// that it has finished, and the others stop in the same round, with nothing in
// flight.
//
//===----------------------------------------------------------------------===//

#include "Communicator.h"
#include "Interrupt.h"
#include "Reduction.h"

#include <algorithm>
#include <cstring>
#include <numeric>

using namespace tokir::runtime;

namespace {
/// What a rank is about to do.
struct Intent {
  static constexpr int64_t finishes = -1;

  /// A `TokirCollectiveKind`, or `finishes`.
  int64_t kind = finishes;
  int64_t elementType = 0;
  int64_t count = 0;
  int64_t firstRank = 0;
  /// Tells apart groups that start at the same rank.
  uint64_t groupHash = 0;
  /// A `TokirErrorKind`, or zero.
  int64_t errorKind = 0;
  int64_t messageBytes = 0;
};

/// A part of a buffer.
struct Span {
  int64_t offset;
  int64_t bytes;
};

class ExchangeCommunicator : public Communicator {
public:
  explicit ExchangeCommunicator(std::unique_ptr<Transport> transport)
      : Communicator(transport->getRank(), transport->getNumRanks()),
        allRanks(getNumRanks()), intents(getNumRanks()),
        transport(std::move(transport)) {
    std::iota(allRanks.begin(), allRanks.end(), 0);
    transfers.reserve(allRanks.size());
  }

  MaybeError finish(MaybeError error) override;

private:
  void run(const TokirCollective &collective) override;

  /// Sends `getSent(i)` of `send` to the i-th of `ranks`, and gets
  /// `getReceived(i)` of `receive` from it. Allocates nothing, so no rank drops
  /// out between the exchanges of a collective.
  template <typename GetSent, typename GetReceived>
  void exchange(const int64_t *ranks, int64_t numRanks, const void *send,
                GetSent getSent, void *receive, GetReceived getReceived,
                bool (*isInterrupted)() = nullptr) {
    transfers.clear();
    for (int64_t i = 0; i < numRanks; ++i) {
      Span sent = getSent(i), received = getReceived(i);
      transfers.push_back(
          {ranks[i], static_cast<const char *>(send) + sent.offset, sent.bytes,
           static_cast<char *>(receive) + received.offset, received.bytes});
    }
    runTransfers(isInterrupted);
  }

  /// A transport that breaks decides the `outcome`.
  void runTransfers(bool (*isInterrupted)() = nullptr);

  /// Shares this rank's intent and error. If any rank has an error, or the
  /// ranks disagree, all of them throw the same `outcome`.
  void agree(Intent intent, const MaybeError &error);
  Error gatherErrors(const MaybeError &own);
  MaybeError findDisagreement() const;

  std::vector<int64_t> allRanks;
  Intent ownIntent;
  std::vector<Intent> intents;
  /// After the intents, which it may still hold when it is destroyed.
  std::unique_ptr<Transport> transport;
  std::vector<Transfer> transfers;
  /// The error that ended this stretch on all ranks.
  MaybeError outcome;
};
} // namespace

/// Selects the same `bytes` for every peer.
static auto wholeOf(int64_t bytes) {
  return [=](int64_t) { return Span{0, bytes}; };
}

/// Selects the i-th block for the i-th peer. Blocks are cut off at `limit`.
static auto blocksOf(int64_t bytes, int64_t limit = INT64_MAX) {
  return [=](int64_t i) {
    int64_t offset = std::min(i * bytes, limit);
    return Span{offset, std::min(bytes, limit - offset)};
  };
}

void ExchangeCommunicator::runTransfers(bool (*isInterrupted)()) {
  try {
    transport->exchange(transfers, isInterrupted);
  } catch (const std::exception &broken) {
    outcome = Error(isInterrupted && isInterrupted() ? TokirErrorInterrupted
                                                     : TokirErrorCommunication,
                    broken.what());
    throwIfError(outcome);
  }
}

Error ExchangeCommunicator::gatherErrors(const MaybeError &own) {
  std::vector<std::string> messages(intents.size());
  transfers.clear();
  for (int64_t rank : allRanks) {
    messages[rank].resize(intents[rank].messageBytes);
    transfers.push_back({rank, own ? own->what() : "",
                         intents[getRank()].messageBytes, messages[rank].data(),
                         intents[rank].messageBytes});
  }
  runTransfers();

  // One line for each different message, with the ranks that have it.
  TokirErrorKind kind = TokirErrorBadData;
  std::vector<bool> isReported(intents.size());
  std::string text;
  for (int64_t first : allRanks) {
    if (!intents[first].errorKind || isReported[first])
      continue;
    if (kind == TokirErrorBadData)
      kind = static_cast<TokirErrorKind>(intents[first].errorKind);
    std::string ranks;
    int64_t count = 0;
    for (int64_t rank = first; rank < getNumRanks(); ++rank) {
      if (!intents[rank].errorKind || messages[rank] != messages[first])
        continue;
      isReported[rank] = true;
      ranks += concat(count++ ? ", " : "", rank);
    }
    text += concat(text.empty() ? "" : "\n", messages[first]);
    if (count != getNumRanks())
      text += concat(count == 1 ? " (on rank " : " (on ranks ", ranks, ")");
  }
  return Error(kind, text);
}

static std::string describe(const Intent &intent) {
  if (intent.kind == Intent::finishes)
    return "has finished";
  return concat(
      "is at the ",
      tokirCollectiveKindGetName(static_cast<TokirCollectiveKind>(intent.kind)),
      " of ", intent.count, " x ",
      tokirElementTypeGetName(
          static_cast<TokirElementType>(intent.elementType)),
      " in a group that starts at rank ", intent.firstRank);
}

MaybeError ExchangeCommunicator::findDisagreement() const {
  for (int64_t rank : allRanks) {
    // All ranks do the same kind of thing, and a group does the very same.
    const Intent &intent = intents[rank];
    int64_t other = intent.kind == intents[0].kind ? intent.firstRank : 0;
    if (std::memcmp(&intent, &intents[other], sizeof(Intent)) != 0)
      return Error(TokirErrorCommunication, "the ranks disagree: rank ", other,
                   " ", describe(intents[other]), ", but rank ", rank, " ",
                   describe(intent));
  }
  return std::nullopt;
}

void ExchangeCommunicator::agree(Intent intent, const MaybeError &error) {
  if (error) {
    intent.errorKind = error->getKind();
    intent.messageBytes = std::strlen(error->what());
  }
  // Only here does a rank wait for others that may be busy elsewhere.
  ownIntent = intent;
  exchange(allRanks.data(), getNumRanks(), &ownIntent, wholeOf(sizeof(Intent)),
           intents.data(), blocksOf(sizeof(Intent)), isInterrupted);
  if (std::any_of(intents.begin(), intents.end(),
                  [](const Intent &other) { return other.errorKind != 0; }))
    outcome = gatherErrors(error);
  else
    outcome = findDisagreement();
  throwIfError(outcome);
}

MaybeError ExchangeCommunicator::finish(MaybeError error) {
  MaybeError result = outcome ? outcome : attempt([&] { agree({}, error); });
  outcome.reset();
  return result;
}

void ExchangeCommunicator::run(const TokirCollective &collective) {
  const int64_t *ranks = collective.ranks;
  int64_t numRanks = collective.numRanks;
  int64_t elementBytes = getElementBytes(collective.elementType);
  int64_t blockBytes = collective.count * elementBytes;

  // An all-reduce is a reduce-scatter of pieces of its one block, and then an
  // all-gather of them.
  bool isAllReduce = collective.kind == TokirCollectiveAllReduce;
  bool reduces = isReduction(collective);
  auto getPiece =
      isAllReduce
          ? blocksOf(divideCeil(collective.count, numRanks) * elementBytes,
                     blockBytes)
          : blocksOf(blockBytes);
  int64_t ownBytes = getPiece(getPosition(collective, getRank())).bytes;
  Buffer terms =
      reduces ? getHost().allocate(numRanks * ownBytes, nullptr) : nullptr;

  Intent intent = {collective.kind, collective.elementType, collective.count,
                   ranks[0]};
  for (int64_t i = 0; i < numRanks; ++i)
    intent.groupHash = intent.groupHash * 1000003 + ranks[i] + 1;
  agree(intent, std::nullopt);

  if (collective.kind == TokirCollectiveAllGather)
    return exchange(ranks, numRanks, collective.input, wholeOf(blockBytes),
                    collective.output, getPiece);
  exchange(ranks, numRanks, collective.input, getPiece,
           reduces ? terms.get() : collective.output, blocksOf(ownBytes));
  if (!reduces)
    return;
  reduceBlocks(isAllReduce ? terms.get() : collective.output, terms.get(),
               numRanks, ownBytes / elementBytes, collective.elementType,
               collective.reduction);
  if (isAllReduce)
    exchange(ranks, numRanks, terms.get(), wholeOf(ownBytes), collective.output,
             getPiece);
}

std::unique_ptr<Communicator> tokir::runtime::createExchangeCommunicator(
    std::unique_ptr<Transport> transport) {
  return std::make_unique<ExchangeCommunicator>(std::move(transport));
}
