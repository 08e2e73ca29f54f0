//===- Program.h - What one step leaves for a later one ---------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_PROGRAM_H
#define TOKIR_LIB_CODEGEN_PROGRAM_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::tok {

/// Marks an `scf.parallel` whose iterations are each worth a thread, and then
/// the function that it becomes.
constexpr StringLiteral kTasksAttrName = "tokir.tasks";

/// The symbol of the `gpu.module`, and then of the `gpu.binary`.
constexpr StringLiteral kKernelModuleName = "tokir.kernels";
/// On the module: the kernels' names, in the order in which launches count
/// them.
constexpr StringLiteral kKernelNamesAttrName = "tokir.kernel_names";

/// On the module: its kernels wait for their predecessors, and so may start
/// early.
constexpr StringLiteral kDependentLaunchAttrName = "tokir.dependent_launch";

/// An argument or a result, as the caller sees it.
struct EntryValue {
  StringRef name;
  /// A whole tensor, or a scalar.
  Type type;
  /// The grid axes that split each dimension.
  SmallVector<ArrayRef<int16_t>> axes;
  bool isDonated = false;
  /// As `TokirValueTable`.
  bool isTable = false;

  /// Whether the function passes the global size of `dim` after its own values.
  bool hasSizeOperand(int64_t dim) const {
    return !axes[dim].empty() && cast<ShapedType>(type).isDynamicDim(dim);
  }
};

/// A function that the runtime can call.
struct Entry {
  StringRef name;
  ArrayRef<int64_t> grid;
  SmallVector<EntryValue, 0> arguments, results;

  static std::optional<Entry> readFrom(Operation *function);
  void writeTo(Operation *function) const;
  static void eraseFrom(Operation *function);
};

/// Reports an op that still reads a tensor.
LogicalResult verifyBufferized(ModuleOp module);

/// The texts of what can go wrong at run time, kept on the module.
class MessageTable {
public:
  explicit MessageTable(ModuleOp module);

  /// The number of `message`, with `loc` in front.
  int64_t add(Location loc, StringRef message);
  ArrayRef<Attribute> getAll() const { return messages.getArrayRef(); }

  void save() const;
  void erase() const;

private:
  ModuleOp module;
  SetVector<Attribute> messages;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_PROGRAM_H
