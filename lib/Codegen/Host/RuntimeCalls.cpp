//===- RuntimeCalls.cpp - Calling the runtime from IR ---------------------===//

#include "Host/RuntimeCalls.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tok;

static std::optional<TokirElementType> getRuntimeIntegerType(IntegerType type) {
  bool isUnsigned = type.isUnsigned();
  switch (type.getWidth()) {
  case 1:
    return TokirTypeI1;
  case 8:
    return isUnsigned ? TokirTypeU8 : TokirTypeI8;
  case 16:
    return isUnsigned ? TokirTypeU16 : TokirTypeI16;
  case 32:
    return isUnsigned ? TokirTypeU32 : TokirTypeI32;
  case 64:
    return isUnsigned ? TokirTypeU64 : TokirTypeI64;
  default:
    return std::nullopt;
  }
}

std::optional<TokirElementType> tok::getRuntimeElementType(Type type) {
  return TypeSwitch<Type, std::optional<TokirElementType>>(type)
      .Case(getRuntimeIntegerType)
      .Case([](IndexType) { return TokirTypeI64; })
      .Case([](Float8E4M3FNType) { return TokirTypeF8E4M3FN; })
      .Case([](Float8E5M2Type) { return TokirTypeF8E5M2; })
      .Case([](Float16Type) { return TokirTypeF16; })
      .Case([](BFloat16Type) { return TokirTypeBF16; })
      .Case([](Float32Type) { return TokirTypeF32; })
      .Case([](Float64Type) { return TokirTypeF64; })
      .Default(std::nullopt);
}

/// Widens integers to i64. A literal becomes an LLVM constant, which is at home
/// both before and after the conversion to LLVM.
static Value toField(Emitter &e, Expr value) {
  if (value.isLiteral())
    return LLVM::ConstantOp::create(e, e.getI64Type(), *value.getConstant());
  return value.getType().isIntOrIndex() ? value.toI64() : value;
}

static SmallVector<Value> toFields(Emitter &e, ArrayRef<Expr> values) {
  return llvm::map_to_vector(values, [&](Expr x) { return toField(e, x); });
}

LLVM::LLVMFuncOp RuntimeCalls::declare(StringRef name, Type result,
                                       ArrayRef<Type> arguments) {
  auto function = symbols.lookup<LLVM::LLVMFuncOp>(name);
  if (!function) {
    OpBuilder detached(module.getContext());
    function = LLVM::LLVMFuncOp::create(
        detached, module.getLoc(), name,
        LLVM::LLVMFunctionType::get(result, arguments));
    symbols.insert(function, module.begin());
  }
  return function;
}

Value RuntimeCalls::call(Emitter &e, StringRef name, ArrayRef<Expr> arguments,
                         Type result) {
  SmallVector<Value> operands = toFields(e, arguments);
  LLVM::LLVMFuncOp callee =
      declare(name, result ? result : e.getType<LLVM::LLVMVoidType>(),
              llvm::to_vector(ValueRange(operands).getTypes()));
  return LLVM::CallOp::create(e, callee, operands).getResult();
}

Expr RuntimeCalls::externalFunction(Emitter &e, StringRef name) {
  Type pointer = getPointerType(e.getContext());
  return e.emit<LLVM::AddressOfOp>(
      declare(name, e.getI32Type(), {pointer, pointer, pointer}));
}

Operation *RuntimeCalls::defineConstant(Location loc, StringRef name,
                                        bool isExported,
                                        function_ref<Exprs(Emitter &)> build) {
  auto initializer = std::make_unique<Block>();
  OpBuilder detached(module.getContext());
  Emitter e(loc, detached);
  e.setInsertionPointToStart(initializer.get());
  SmallVector<Value> fields = toFields(e, build(e));
  if (fields.empty())
    return nullptr;

  auto type = LLVM::LLVMStructType::getLiteral(
      e.getContext(), llvm::to_vector(ValueRange(fields).getTypes()));
  Value value = LLVM::PoisonOp::create(e, type);
  for (auto [index, field] : llvm::enumerate(fields))
    value = LLVM::InsertValueOp::create(e, value, field, index);
  LLVM::ReturnOp::create(e, value);

  auto global = LLVM::GlobalOp::create(detached, loc, type, /*isConstant=*/true,
                                       isExported ? LLVM::Linkage::External
                                                  : LLVM::Linkage::Private,
                                       name, Attribute());
  global.getInitializerRegion().push_back(initializer.release());
  symbols.insert(global);
  return global;
}

Expr RuntimeCalls::constant(Emitter &e, function_ref<Exprs(Emitter &)> build) {
  Operation *global =
      defineConstant(e.getLoc(), "tokir.data" + std::to_string(numConstants++),
                     /*isExported=*/false, build);
  return global ? e.emit<LLVM::AddressOfOp>(cast<LLVM::GlobalOp>(global))
                : nullPointer(e);
}

Expr RuntimeCalls::integers(Emitter &e, ArrayRef<int64_t> values) {
  return constant(e, [&](Emitter &) { return Exprs(values); });
}

Expr RuntimeCalls::string(Emitter &e, StringRef bytes) {
  StringAttr value = e.getStringAttr(bytes.str() + '\0');
  OpBuilder detached(e.getContext());
  // The CUDA driver reads a cubin's headers in place, as 64-bit words.
  auto global = LLVM::GlobalOp::create(
      detached, e.getLoc(),
      LLVM::LLVMArrayType::get(e.getI8Type(), value.size()),
      /*isConstant=*/true, LLVM::Linkage::Private,
      "tokir.text" + std::to_string(numConstants++), value, /*alignment=*/8);
  symbols.insert(global);
  return e.emit<LLVM::AddressOfOp>(global);
}

void RuntimeCalls::exportConstant(Location loc, StringRef name,
                                  function_ref<Exprs(Emitter &)> build) {
  defineConstant(loc, name, /*isExported=*/true, build);
}

Type tok::getPointerType(MLIRContext *context) {
  return LLVM::LLVMPointerType::get(context);
}

Expr tok::nullPointer(Emitter &e) {
  return e(LLVM::ZeroOp::create(e, getPointerType(e.getContext())).getRes());
}

Expr tok::addressOf(Emitter &e, Value buffer) {
  Value address =
      e.emit<memref::ExtractAlignedPointerAsIndexOp>(buffer).toI64();
  return e.emit<LLVM::IntToPtrOp>(getPointerType(e.getContext()), address);
}

Expr tok::fieldAddress(Emitter &e, Value base, int64_t index) {
  return e.emit<LLVM::GEPOp>(base.getType(), e.getI64Type(), base,
                             ArrayRef<LLVM::GEPArg>(index));
}

Value tok::loadScalar(Emitter &e, Value address, Type type) {
  Type bitsType = e.getIntegerType(8 * getStorageBytes(type));
  Expr bits = e.emit<LLVM::LoadOp>(bitsType, address);
  if (isa<FloatType>(type))
    return bits.bitcast(type);
  if (type.isSignlessInteger(1))
    return bits != 0;
  if (type.isSignlessIntOrIndex())
    return bits.to(type);
  return e.reinterpret(bits, type);
}

Expr tok::stackSlot(Emitter &e, Type type) {
  // In the entry block, so that a loop does not grow the stack.
  OpBuilder::InsertionGuard guard(e);
  Operation *function = e.getInsertionBlock()->getParentOp();
  while (!isa<FunctionOpInterface>(function))
    function = function->getParentOp();
  e.setInsertionPointToStart(&function->getRegion(0).front());
  return e.emit<LLVM::AllocaOp>(getPointerType(e.getContext()), type,
                                toField(e, 1));
}

Expr tok::stackArray(Emitter &e, ArrayRef<Expr> values) {
  Expr array =
      stackSlot(e, LLVM::LLVMArrayType::get(e.getI64Type(), values.size()));
  for (auto [index, value] : llvm::enumerate(toFields(e, values)))
    LLVM::StoreOp::create(e, value, fieldAddress(e, array, index));
  return array;
}
