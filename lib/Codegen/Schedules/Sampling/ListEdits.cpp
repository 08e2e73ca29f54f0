//===- ListEdits.cpp - Penalties and biases, in place ---------------------===//
//
// A team links the entries of a row into the chains of a hash table, which
// brings equal ids together. So the cost grows with the lists, and not with the
// vocabulary.
//
//===----------------------------------------------------------------------===//

#include "Dialect/Tok/Utils/ListEdits.h"
#include "Dialect/Tok/Utils/Sort.h"
#include "PassDetail.h"
#include "Schedules/ElementReader.h"
#include "Schedules/InPlace.h"
#include "Schedules/Sampling/Sampling.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int32_t kNoEntry = -1;
static constexpr int64_t kLookAheadEntries = 32;

Exprs tok::scheduleListEdit(Scheduler &e, VocabOpInterface op) {
  Fusion fusion(e, op);
  Exprs sizes = e.dims(op->getOperand(0));
  Expr pitch = sizes.pop_back_val(), rows = e.product(sizes);
  Expr result = takeBuffer(e, op->getOperand(0)), logits = e.flatten(result);
  fusion.startKernel();
  VocabWindow window(e, op, pitch);
  Expr length = ListEdit::countEntries(e, op);
  // Four buckets or more to an entry keep most chains to one id.
  Expr numBits = getBitWidth(max(length, 1) - 1) + 2, numBuckets = 1 << numBits;
  Expr heads = e.allocate({rows, numBuckets}, e.getI32Type());
  // For each entry, its id if that matters, and the next in its chain.
  Expr links = e.allocate({rows, length, 2}, e.getI32Type());

  // An entry costs about as much as a run of columns.
  e.forEachRow(rows, length * 32, [&](RowTeam &team, Expr row) {
    ListEdit edit(
        e, op, window,
        [&](Value tensor) {
          return ElementReader(fusion).readParameter(tensor, row);
        },
        [&](Value list, Expr entry) {
          return ElementReader(fusion).readScalar(
              list, row * fusion.getSizes(list).back() + entry);
        });
    auto getBucket = [&](Expr id) {
      constexpr int64_t kGoldenRatio = 0x9e3779b1;
      return ((id.toIndex() * kGoldenRatio) >> (32 - numBits)) &
             (numBuckets - 1);
    };
    auto getId = [&](Expr entry) {
      return e.load(links, {row, entry.toIndex(), 0});
    };
    auto getNext = [&](Expr entry) {
      return e.load(links, {row, entry.toIndex(), 1});
    };

    team.forEach(numBuckets,
                 [&](Expr bucket) { e.store(kNoEntry, heads, {row, bucket}); });
    team.synchronize();
    team.forEach(length, [&](Expr entry) {
      ListedId listed = edit.getId(entry);
      Expr id = select(edit.matters(listed),
                       (listed.column + window.offset).toI32(), -1);
      e.store(id, links, {row, entry, 0});
      e.when(id >= 0, [&] {
        e.store(team.exchange(entry.toI32(), heads, {row, getBucket(id)}),
                links, {row, entry, 1});
      });
    });
    team.synchronize();

    auto change = [&](Expr entry, Expr id) {
      auto goesOn = [](ArrayRef<Expr> state) { return state[0] != kNoEntry; };
      auto count = [&](ArrayRef<Expr> state) -> Exprs {
        Expr isSame = (getId(state[0]) == id) & edit.counts(state[0].toIndex());
        return {getNext(state[0]), state[1] + isSame.toIndex()};
      };
      Expr repeats = e.loopWhile(
          {e.load(heads, {row, getBucket(id)}), e.index(0)}, goesOn, count)[1];
      ListedId listed = edit.getId(entry);
      e.when(edit.applies(listed, repeats), [&] {
        Expr at = row * pitch + listed.column;
        e.store(edit.apply(e.load(logits, at), entry, repeats), logits, at);
      });
    };
    // The last entry of an id in its chain does the work. The others learn that
    // they are not from their nearest equal, so many equal ids take linear
    // time.
    team.forEach(length, [&](Expr entry) {
      if (!e.machine.isGPU) {
        Expr later = getId(min(entry + kLookAheadEntries, length - 1));
        e.prefetch(logits, row * pitch + later.toIndex() - window.offset);
      }
      Expr id = getId(entry);
      e.when(id >= 0, [&] {
        auto isOther = [&](ArrayRef<Expr> at) {
          return (at[0] != kNoEntry) & (getId(max(at[0], 0)) != id);
        };
        auto advance = [&](ArrayRef<Expr> at) -> Exprs {
          return {getNext(at[0])};
        };
        e.when(e.loopWhile(getNext(entry), isOther, advance)[0] == kNoEntry,
               [&] { change(entry, id); });
      });
    });
  });
  return {giveBuffer(e, result)};
}
