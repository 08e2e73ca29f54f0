//===- Call.h - One rank's call of an entry ---------------------*- C++ -*-===//
//
// Prepares the arguments, serves the compiled code while it runs, and delivers
// the results.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_CALL_H
#define TOKIR_LIB_RUNTIME_CALL_H

#include "Communicator.h"
#include "Executable.h"
#include "Signature.h"
#include "Workspace.h"

#include <csetjmp>

namespace tokir::runtime {

struct Result {
  /// Absent where the result went to an output of the caller's.
  std::optional<Tensor> shard;
  Shape globalShape;
};

class Call {
public:
  /// `communicator` may be null, and `options.communicator` is ignored.
  Call(const Executable &executable, const TokirEntryInfo &entry,
       Communicator *communicator, const TokirCallOptions &options);

  /// `arguments` have passed `Slot::accept`. The caller lets the communicator
  /// finish.
  std::vector<Result> run(std::vector<Tensor> arguments,
                          const int64_t *const *globalShapes);

  /// The call whose compiled code is running on this thread.
  static Call &getCurrent();

  /// Runs `body` unless the call has failed, and fails it if that throws.
  template <typename Body>
  void serve(Body &&body) noexcept {
    if (!failure)
      failure = attempt(body);
  }

  /// If the call is interrupted, fails it and jumps out of the compiled code,
  /// which does not expect a kernel to fail and would go on to use its results.
  /// The caller's frame must have nothing to destroy.
  void leaveIfInterrupted();

  // For the functions of ProgramABI.h.
  bool hasFailed() const { return failure.has_value(); }
  const Executable &getExecutable() const { return executable; }
  Stream getStream() const { return options.stream; }
  int64_t getRank() const { return communicator ? communicator->getRank() : 0; }
  TokirBadDataRecord *getRecord();
  void *allocate(const Shape &shape, int64_t elementBytes, int64_t result);
  void free(void *data);
  const void *getConstant(const void *host, int64_t bytes);
  void read(void *host, const void *data, int64_t bytes);
  void setResult(int64_t result, const void *data, const int64_t *shape,
                 const int64_t *globalShape);
  /// Fills in the group and the stream.
  void runCollective(const TokirGroup &group, TokirCollective collective);

private:
  /// Where a result is, and where the caller wants it.
  struct PendingResult {
    std::optional<Tensor> output;
    std::optional<Tensor> value;
    Shape globalShape;
  };

  /// The shape of an argument, with the padding that a table may leave out.
  Shape getShardShape(const Grid &grid, int64_t position) const;
  void acceptOutputs();
  /// Any shape but that of this rank's part is left for `checkShard` to refuse.
  void padShortShard(const Grid &grid, int64_t position,
                     const int64_t *givenShape);
  void prepareArgument(int64_t position);
  void runCompiledCode(const std::vector<Shape> &globalShapes);
  std::vector<Result> deliverResults();

  Tensor cloneToTemporary(const Tensor &tensor);
  bool canAllocateIn(const Tensor &output, int64_t bytes) const;
  /// Returns `value` in memory that lasts until the call ends.
  Tensor keepForOutput(Tensor value, const Tensor &output);
  /// Returns `value` in memory that the caller can have.
  Tensor keepForCaller(Tensor value);
  /// The owner of the program's allocation or of the argument that starts at
  /// `data`, if there is one and it has an owner.
  Buffer findOwner(const char *data) const;

  const Executable &executable;
  Device &device;
  const TokirEntryInfo &entry;
  Communicator *communicator;
  const TokirCallOptions &options;
  Stats unwantedStats;
  Stats &stats;
  /// Declared before everything that may hold its buffers.
  Workspace workspace;
  std::vector<Tensor> arguments;
  /// What the program has allocated and not freed. Outputs have no owner.
  std::map<const char *, Buffer> allocations;
  std::vector<PendingResult> results;
  TokirBadDataRecord hostRecord = {};
  MaybeError failure;
  std::jmp_buf afterCompiledCode;
};

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_CALL_H
