//===- RuntimeCalls.h - Calling the runtime from IR -------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_HOST_RUNTIMECALLS_H
#define TOKIR_LIB_CODEGEN_HOST_RUNTIMECALLS_H

#include "Support/Tensors.h"
#include "tokir-c/ProgramABI.h"
#include "tokir/Support/Emitter.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"

namespace mlir::tok {

/// What the runtime calls `type`, if it knows it.
std::optional<TokirElementType> getRuntimeElementType(Type type);

/// Builds, in one module, the calls and the constant data of `ProgramABI.h`.
/// Integers cross that interface as i64.
class RuntimeCalls {
public:
  explicit RuntimeCalls(ModuleOp module) : module(module), symbols(module) {}

  /// Calls a runtime function. `result` is null if it returns nothing.
  Value call(Emitter &e, StringRef name, ArrayRef<Expr> arguments,
             Type result = {});

  /// The address of a `TokirExternalFunction`.
  Expr externalFunction(Emitter &e, StringRef name);

  /// The address of a constant that has the fields that `build` returns, one
  /// after the other. That is null if there are none.
  Expr constant(Emitter &e, function_ref<Exprs(Emitter &)> build);
  /// The address of a constant array.
  Expr integers(Emitter &e, ArrayRef<int64_t> values);
  /// The address of `bytes`, with a zero after them.
  Expr string(Emitter &e, StringRef bytes);
  /// Like `constant`, but under a name that the program exports.
  void exportConstant(Location loc, StringRef name,
                      function_ref<Exprs(Emitter &)> build);

private:
  LLVM::LLVMFuncOp declare(StringRef name, Type result,
                           ArrayRef<Type> arguments);
  Operation *defineConstant(Location loc, StringRef name, bool isExported,
                            function_ref<Exprs(Emitter &)> build);

  ModuleOp module;
  SymbolTable symbols;
  unsigned numConstants = 0;
};

Type getPointerType(MLIRContext *context);
Expr nullPointer(Emitter &e);
/// Where the elements of a packed buffer lie.
Expr addressOf(Emitter &e, Value buffer);
/// The address of the `index`-th eight-byte field after `base`.
Expr fieldAddress(Emitter &e, Value base, int64_t index);
/// Loads a number of any type that the runtime knows.
Value loadScalar(Emitter &e, Value address, Type type);
/// Room for one value of `type` in the frame of the enclosing function.
Expr stackSlot(Emitter &e, Type type);
/// Puts integers or pointers into an array on the stack.
Expr stackArray(Emitter &e, ArrayRef<Expr> values);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_HOST_RUNTIMECALLS_H
