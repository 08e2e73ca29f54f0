//===- BindToRuntime.cpp - Host code on top of the runtime ----------------===//

#include "Host/HostLowering.h"
#include "PassDetail.h"
#include "Program.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tok;

/// The allocation that `buffer` is the whole of, in whatever shape, or null.
static Operation *findAllocation(Value buffer) {
  Operation *op = buffer.getDefiningOp();
  if (isa_and_present<memref::CastOp, memref::CollapseShapeOp,
                      memref::ExpandShapeOp>(op))
    return findAllocation(op->getOperand(0));
  return dyn_cast_if_present<memref::AllocOp>(op);
}

namespace {
class RuntimeBinder {
public:
  RuntimeBinder(ModuleOp module, RuntimeCalls &runtime,
                const LLVMTypeConverter &converter, bool isOnGPU)
      : module(module), runtime(runtime), converter(converter),
        isOnGPU(isOnGPU), messages(module),
        pointer(getPointerType(module.getContext())) {}

  void run() {
    for (auto function : module.getOps<func::FuncOp>()) {
      if (std::optional<Entry> entry = Entry::readFrom(function)) {
        bindResults(function, *entry);
        bindArguments(function, *entry);
      }
      for (Operation *op : collect<Operation *>(function))
        TypeSwitch<Operation *>(op)
            .Case<cf::AssertOp, gpu::LaunchFuncOp, memref::AllocOp,
                  memref::DeallocOp, memref::GetGlobalOp>([&](auto op) {
              Emitter e(op);
              bind(e, op);
            });
    }
    messages.save();
    if (!kernelNames.empty())
      module->setAttr(kKernelNamesAttrName,
                      ArrayAttr::get(module.getContext(), kernelNames));
  }

private:
  /// A packed buffer at `data`.
  Value makeBuffer(Emitter &e, MemRefType type, Value data,
                   ArrayRef<Expr> sizes) {
    SmallVector<Value> fields = {data, data, e.i64(0)};
    for (Expr size : sizes)
      fields.push_back(size.toI64());
    for (size_t dim : llvm::seq(sizes.size()))
      fields.push_back(e.product(sizes.drop_front(dim + 1)).toI64());
    return e.reinterpret(
        MemRefDescriptor::pack(e, e.getLoc(), converter, type, fields), type);
  }

  Value toLLVM(Emitter &e, Value value) {
    return e.reinterpret(value, converter.convertType(value.getType()));
  }

  /// The address of a copy of `value` on the stack.
  Expr spill(Emitter &e, Value value) {
    Value converted = toLLVM(e, value);
    Expr slot = stackSlot(e, converted.getType());
    LLVM::StoreOp::create(e, converted, slot);
    return slot;
  }

  void bindArguments(func::FuncOp function, const Entry &entry) {
    Block &block = function.front();
    unsigned count = block.getNumArguments();
    Value array = block.addArgument(pointer, function.getLoc());
    Emitter e(&block.front());
    e.setLoc(function.getLoc());
    unsigned nextSize = entry.arguments.size();

    for (auto [index, value] : llvm::enumerate(entry.arguments)) {
      auto loadField = [&, index = index](size_t offset) -> Value {
        size_t field = (index * sizeof(TokirArgument) + offset) / 8;
        return e.emit<LLVM::LoadOp>(pointer, fieldAddress(e, array, field));
      };
      auto loadSize = [&](size_t offset, int64_t dim) {
        return e(loadScalar(e, fieldAddress(e, loadField(offset), dim),
                            e.getIndexType()));
      };
      BlockArgument argument = block.getArgument(index);
      Value data = loadField(offsetof(TokirArgument, data));
      auto type = dyn_cast<MemRefType>(argument.getType());
      if (!type) {
        argument.replaceAllUsesWith(loadScalar(e, data, argument.getType()));
        continue;
      }
      Exprs sizes;
      for (auto [dim, size] : llvm::enumerate(type.getShape())) {
        sizes.push_back(ShapedType::isStatic(size)
                            ? e.index(size)
                            : loadSize(offsetof(TokirArgument, shape), dim));
        if (value.hasSizeOperand(dim))
          block.getArgument(nextSize++)
              .replaceAllUsesWith(
                  loadSize(offsetof(TokirArgument, globalShape), dim));
      }
      argument.replaceAllUsesWith(makeBuffer(e, type, data, sizes));
    }
    block.eraseArguments(0, count);
    function.setFunctionType(e.getFunctionType(pointer, {}));
  }

  void bindResults(func::FuncOp function, const Entry &entry) {
    Operation *terminator = function.front().getTerminator();
    Emitter e(terminator);
    unsigned nextSize = entry.results.size();
    for (auto [index, value] : llvm::enumerate(entry.results)) {
      Value result = terminator->getOperand(index);
      if (!isa<MemRefType>(result.getType())) {
        runtime.call(e, "tokirRtSetResult",
                     {index, spill(e, result), nullPointer(e), nullPointer(e)});
        continue;
      }
      Exprs sizes = e.dims(result), globalSizes = sizes;
      for (auto [dim, size] : llvm::enumerate(globalSizes))
        if (value.hasSizeOperand(dim))
          size = e(terminator->getOperand(nextSize++));
        else if (!value.axes[dim].empty())
          size = cast<ShapedType>(value.type).getDimSize(dim);
      runtime.call(e, "tokirRtSetResult",
                   {index, addressOf(e, result), stackArray(e, sizes),
                    stackArray(e, globalSizes)});
      if (Operation *allocation = findAllocation(result))
        resultHints.try_emplace(allocation, index);
    }
    terminator->setOperands({});
  }

  void bind(Emitter &e, memref::AllocOp op) {
    Exprs sizes = e.wrap(op.getMixedSizes());
    Value data = runtime.call(e, "tokirRtAllocate",
                              {stackArray(e, sizes), sizes.size(),
                               getStorageBytes(op.getType().getElementType()),
                               resultHints.lookup_or(op, -1)},
                              pointer);
    op.replaceAllUsesWith(makeBuffer(e, op.getType(), data, sizes));
    resultHints.erase(op);
    op.erase();
  }

  void bind(Emitter &e, memref::DeallocOp op) {
    runtime.call(e, "tokirRtFree", addressOf(e, op.getMemref()));
    op.erase();
  }

  void bind(Emitter &e, memref::GetGlobalOp op) {
    if (!isOnGPU)
      return;
    MemRefType type = op.getType();
    Value host = e.clone(*op)->getResult(0);
    int64_t bytes =
        type.getNumElements() * getStorageBytes(type.getElementType());
    Value data = runtime.call(e, "tokirRtGetConstant",
                              {addressOf(e, host), bytes}, pointer);
    op.replaceAllUsesWith(makeBuffer(e, type, data, e.dims(host)));
    op.erase();
  }

  void bind(Emitter &e, cf::AssertOp op) {
    e.when(~e(op.getArg()), [&] {
      runtime.call(e, "tokirRtFail", {messages.add(op.getLoc(), op.getMsg())});
    });
    op.erase();
  }

  void bind(Emitter &e, gpu::LaunchFuncOp op) {
    SmallVector<Value> values;
    for (Value operand : op.getKernelOperands()) {
      if (auto type = dyn_cast<MemRefType>(operand.getType()))
        MemRefDescriptor::unpack(e, e.getLoc(), toLLVM(e, operand), type,
                                 values);
      else
        values.push_back(operand);
    }
    Exprs parameters =
        llvm::map_to_vector<4>(values, [&](Value v) { return spill(e, v); });
    Exprs dims = e.wrap(ValueRange{op.getGridSizeX(), op.getGridSizeY(),
                                   op.getGridSizeZ(), op.getBlockSizeX(),
                                   op.getBlockSizeY(), op.getBlockSizeZ()});
    runtime.call(
        e,
        module->hasAttr(kDependentLaunchAttrName) ? "tokirRtLaunchEarly"
                                                  : "tokirRtLaunch",
        {kernelNames.size(), stackArray(e, dims), stackArray(e, parameters)});
    kernelNames.push_back(op.getKernelName());
    op.erase();
  }

  ModuleOp module;
  RuntimeCalls &runtime;
  const LLVMTypeConverter &converter;
  bool isOnGPU;
  MessageTable messages;
  Type pointer;
  DenseMap<Operation *, int64_t> resultHints;
  SmallVector<Attribute> kernelNames;
};
} // namespace

void tok::bindToRuntime(ModuleOp module, RuntimeCalls &runtime,
                        const LLVMTypeConverter &converter, bool isOnGPU) {
  RuntimeBinder(module, runtime, converter, isOnGPU).run();
}
