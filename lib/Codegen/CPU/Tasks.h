//===- Tasks.h - Work for the CPU's threads ---------------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_CPU_TASKS_H
#define TOKIR_LIB_CODEGEN_CPU_TASKS_H

#include "Codegen/CPU/Processor.h"
#include "tokir/Support/Emitter.h"

namespace mlir::tok {

constexpr int64_t kCacheLineBytes = 64;
/// How far ahead a sweep of a row prefetches. The hardware's own prefetcher
/// stops at the end of each page.
constexpr int64_t kLookAheadBytes = 4096;
/// A larger result would not stay in a last-level cache, so it is written
/// around it. That saves reading each line before it is overwritten.
constexpr int64_t kMaxCachedBytes = 24 << 20;
/// The memory accesses, in elements, that are worth waking a thread for.
constexpr int64_t kTaskCost = 1 << 16;

/// Runs `body` on ranges that cover `count` items, each of which costs
/// `itemCost`. Any number of threads may share the ranges.
void emitTasks(Emitter &e, Expr count, Expr itemCost,
               function_ref<void(Expr begin, Expr end)> body);

/// An array on the stack of the task that is being built.
Expr allocateScratch(Emitter &e, ArrayRef<int64_t> shape, Type elementType);

/// Must end a task whose stores went around the cache.
void finishBypassingStores(Emitter &e);

/// `Processor::lookUp`, with the error reported at `loc`.
FailureOr<Processor> lookUpProcessor(StringRef name, Location loc);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_CPU_TASKS_H
