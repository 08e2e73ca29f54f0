//===- Package.cpp - The description that a program exports ---------------===//
//
// Each list of fields here follows a structure of `tokir-c/ProgramABI.h`.
//
//===----------------------------------------------------------------------===//

#include "CPU/Tasks.h"
#include "Host/RuntimeCalls.h"
#include "PassDetail.h"
#include "Program.h"

namespace mlir::tok {
#define GEN_PASS_DEF_PACKAGEPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

/// The address of an array of structures, whose fields `describe` gives.
template <typename Range, typename Describe>
static Expr makeArray(RuntimeCalls &data, Emitter &e, Range &&items,
                      Describe describe) {
  return data.constant(e, [&](Emitter &inner) {
    Exprs fields;
    for (auto &&item : items)
      llvm::append_range(fields, describe(inner, item));
    return fields;
  });
}

static Expr describeStrings(RuntimeCalls &data, Emitter &e,
                            ArrayRef<Attribute> strings) {
  return makeArray(data, e, strings, [&](Emitter &e, Attribute text) -> Exprs {
    return {data.string(e, cast<StringAttr>(text))};
  });
}

static Expr describeDims(RuntimeCalls &data, Emitter &e,
                         const EntryValue &value) {
  auto describe = [&](Emitter &e, size_t dim) -> Exprs {
    int64_t size = cast<ShapedType>(value.type).getDimSize(dim);
    ArrayRef<int16_t> axes = value.axes[dim];
    return {ShapedType::isStatic(size) ? size : TOKIR_DYNAMIC_SIZE, axes.size(),
            data.integers(e, llvm::to_vector_of<int64_t>(axes))};
  };
  return makeArray(data, e, llvm::seq(value.axes.size()), describe);
}

static int64_t getFlags(const EntryValue &value, bool isCPUArgument) {
  if (!isa<ShapedType>(value.type))
    return TokirValueScalar;
  if (value.isDonated)
    return TokirValueDonated;
  return (isCPUArgument ? TokirValueUnaligned : 0) |
         (value.isTable ? TokirValueTable : 0);
}

static Expr describeValues(RuntimeCalls &data, Emitter &e,
                           ArrayRef<EntryValue> values, bool areCPUArguments) {
  return makeArray(data, e, values, [&](Emitter &e, const EntryValue &value) {
    int64_t type = *getRuntimeElementType(getElementTypeOrSelf(value.type));
    return Exprs{data.string(e, value.name), type,
                 getFlags(value, areCPUArguments), value.axes.size(),
                 describeDims(data, e, value)};
  });
}

static Expr describeEntries(RuntimeCalls &data, Emitter &e,
                            ArrayRef<LLVM::LLVMFuncOp> functions,
                            bool isOnGPU) {
  return makeArray(data, e, functions, [&](Emitter &e, LLVM::LLVMFuncOp run) {
    Entry entry = *Entry::readFrom(run);
    return Exprs{data.string(e, entry.name),
                 e.emit<LLVM::AddressOfOp>(run),
                 entry.grid.size(),
                 data.integers(e, entry.grid),
                 entry.arguments.size(),
                 describeValues(data, e, entry.arguments, !isOnGPU),
                 entry.results.size(),
                 describeValues(data, e, entry.results, false)};
  });
}

static Exprs describeKernels(RuntimeCalls &data, Emitter &e, ModuleOp module) {
  auto binary = module.lookupSymbol<gpu::BinaryOp>(kKernelModuleName);
  auto names = module->getAttrOfType<ArrayAttr>(kKernelNamesAttrName);
  if (!binary || !names)
    return {0, nullPointer(e), nullPointer(e), 0, nullPointer(e)};
  StringRef ptx = getKernelCode(module, KernelFormat::PTX);
  StringRef cubin = getKernelCode(module, KernelFormat::Cubin);
  Exprs fields = {names.size(), describeStrings(data, e, names.getValue()),
                  data.string(e, ptx), cubin.size(),
                  cubin.empty() ? nullPointer(e) : data.string(e, cubin)};
  return fields;
}

StringRef tok::getKernelCode(ModuleOp module, KernelFormat format) {
  auto wanted = format == KernelFormat::Cubin
                    ? gpu::CompilationTarget::Binary
                    : gpu::CompilationTarget::Assembly;
  for (auto binary : module.getOps<gpu::BinaryOp>())
    for (auto object : binary.getObjects().getAsRange<gpu::ObjectAttr>())
      if (object.getFormat() == wanted)
        return object.getObject();
  return {};
}

namespace {
struct Package : tok::impl::PackagePassBase<Package> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<Processor> processor = lookUpProcessor(cpu, module.getLoc());
    if (failed(processor))
      return signalPassFailure();
    if (!module.getOps<gpu::GPUModuleOp>().empty()) {
      emitError(module.getLoc(), "the kernels need --tok-serialize-kernels");
      return signalPassFailure();
    }
    SmallVector<LLVM::LLVMFuncOp> entries;
    llvm::copy_if(
        module.getOps<LLVM::LLVMFuncOp>(), std::back_inserter(entries),
        [](Operation *op) { return Entry::readFrom(op).has_value(); });

    MessageTable messages(module);
    RuntimeCalls data(module);
    data.exportConstant(module.getLoc(), TOKIR_PROGRAM_SYMBOL, [&](Emitter &e) {
      bool isOnGPU = !chip.empty();
      Exprs fields = {TOKIR_ABI_VERSION,
                      int64_t(isOnGPU ? TokirTargetCUDA : TokirTargetCPU),
                      data.string(e, isOnGPU ? chip : processor->name),
                      data.string(e, processor->features),
                      entries.size(),
                      describeEntries(data, e, entries, isOnGPU),
                      messages.getAll().size(),
                      describeStrings(data, e, messages.getAll())};
      llvm::append_range(fields, describeKernels(data, e, module));
      return fields;
    });

    llvm::for_each(entries, Entry::eraseFrom);
    messages.erase();
    module->removeAttr(kKernelNamesAttrName);
    module->removeAttr(kDependentLaunchAttrName);
    module->removeAttr(gpu::GPUDialect::getContainerModuleAttrName());
    for (auto binary : llvm::to_vector(module.getOps<gpu::BinaryOp>()))
      binary.erase();
  }
};
} // namespace
