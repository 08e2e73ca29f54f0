//===- Kernel.cpp - Launches, and what a warp does together ---------------===//

#include "GPU/Kernel.h"

#include "Dialect/Tok/Utils/Formulas.h"
#include "PassDetail.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::tok;

int64_t tok::getBlockSizeFor(Expr threads) {
  return llvm::alignTo(
      std::clamp<int64_t>(threads.getConstant().value_or(kMaxBlockSize), 1,
                          kMaxBlockSize),
      kWarpSize);
}

Expr tok::joinHalves(Expr high, Expr low) {
  Emitter &e = high.getEmitter();
  Value pair = e.makeVector(2, [&](int64_t half) { return half ? high : low; });
  return e.extract(
      e.emit<vector::BitCastOp>(VectorType::get(1, e.getI64Type()), pair), 0);
}

void Kernel::launch(Emitter &e, Expr numBlocks, int64_t blockSize,
                    function_ref<void(Kernel &)> body) {
  Value one = e.index(1);
  auto op = gpu::LaunchOp::create(e, numBlocks.as(e, e.getIndexType()), one,
                                  one, e.index(blockSize), one, one);
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPointToStart(&op.getBody().front());
  Kernel kernel(e, op);
  kernel.blockSize = blockSize;
  kernel.block = e(op.getBlockIds().x);
  kernel.globalThread = kernel.block * blockSize + e(op.getThreadIds().x);
  kernel.thread = e(op.getThreadIds().x).toI32();
  kernel.lane = kernel.thread % kWarpSize;
  body(kernel);
  gpu::TerminatorOp::create(e);
}

void Kernel::forEach(Expr count, function_ref<void(Expr)> body) {
  e.loop(thread, count.as(e, e.getI32Type()), blockSize, body);
}

Expr Kernel::allocateShared(ArrayRef<int64_t> shape, Type elementType) {
  auto space = e.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup);
  auto type =
      MemRefType::get(shape, elementType, MemRefLayoutAttrInterface(), space);
  return e(Value(
      cast<gpu::LaunchOp>(launchOp).addWorkgroupAttribution(type, e.getLoc())));
}

void Kernel::barrier() { gpu::BarrierOp::create(e); }

static Expr emitShuffle(Emitter &e, Expr value, Expr operand,
                        gpu::ShuffleMode mode) {
  return e(gpu::ShuffleOp::create(e, value, operand.as(e, e.getI32Type()),
                                  e.i32(kWarpSize), mode)
               .getShuffleResult());
}

Expr Kernel::shuffle(Expr value, Expr sourceLane) {
  return emitShuffle(e, value, sourceLane, gpu::ShuffleMode::IDX);
}

Expr Kernel::shuffleXor(Expr value, int64_t mask) {
  Type type = value.getType();
  if (type.isF32() || type.isSignlessInteger(32))
    return emitShuffle(e, value, mask, gpu::ShuffleMode::XOR);
  if (isa<FloatType>(type)) {
    Type bits = e.getIntegerType(type.getIntOrFloatBitWidth());
    return shuffleXor(value.bitcast(bits), mask).bitcast(type);
  }
  Expr bits = e.signless(value), low = shuffleXor(bits.toI32(), mask);
  if (type.isIndex() || type.getIntOrFloatBitWidth() > 32) {
    Expr high = shuffleXor((bits >> 32).toI32(), mask);
    low = joinHalves(high, low);
  }
  return e.reinterpret(low.to(bits.getType()), type);
}

static Expr reduce(Emitter &e, Expr value, gpu::AllReduceOperation kind) {
  return e.emit<gpu::SubgroupReduceOp>(Value(value), kind, /*uniform=*/true);
}

Expr Kernel::warpMax(Expr integer) {
  return reduce(e, integer, gpu::AllReduceOperation::MAXSI);
}

Expr Kernel::warpMaxCandidate(Expr candidate) {
  Expr key = getCandidateKey(candidate), best = warpMax(key);
  Expr low = warpMax(select(key == best, candidate.toI32(), 0));
  return joinHalves(best, low);
}

Expr Kernel::warpSum(Expr integer) {
  return reduce(e, integer, gpu::AllReduceOperation::ADD);
}

Expr Kernel::warpPrefixSum(Expr integer) {
  for (int64_t distance = 1; distance < kWarpSize; distance *= 2) {
    Expr below = emitShuffle(e, integer, distance, gpu::ShuffleMode::UP);
    integer = integer + select(lane >= distance, below, 0);
  }
  return integer;
}

Expr Kernel::ballot(Expr condition) {
  return e.emit<NVVM::VoteSyncOp>(e.getI32Type(), Value(e.i32(-1)),
                                  Value(condition), NVVM::VoteSyncKind::ballot);
}

Expr Kernel::findPeers(Expr integer) {
  return e.emit<NVVM::MatchSyncOp>(e.getI32Type(), Value(e.i32(-1)),
                                   Value(integer), NVVM::MatchSyncKind::any);
}

Expr Kernel::getLowerLanes() { return (1 << lane) - 1; }

static Expr emitAtomic(Emitter &e, arith::AtomicRMWKind kind, Expr value,
                       Value buffer, ArrayRef<Expr> indices) {
  Value operand = value.as(e, getElementTypeOrSelf(buffer));
  return e.emit<memref::AtomicRMWOp>(kind, operand, buffer, e.unwrap(indices));
}

Expr Kernel::atomicAdd(Expr value, Value buffer, ArrayRef<Expr> indices) {
  return emitAtomic(e, arith::AtomicRMWKind::addi, value, buffer, indices);
}

Expr Kernel::atomicExchange(Expr value, Value buffer, ArrayRef<Expr> indices) {
  return emitAtomic(e, arith::AtomicRMWKind::assign, value, buffer, indices);
}
