//===- SaveStage.cpp - The IR of a stage, in a file -----------------------===//

#include "System/OutputFiles.h"
#include "tokir/Codegen/Passes.h"

#include "llvm/Support/FileSystem.h"

namespace mlir::tok {
#define GEN_PASS_DEF_SAVESTAGEPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

namespace {
struct SaveStage : tok::impl::SaveStagePassBase<SaveStage> {
  using Base::Base;

  void runOnOperation() override {
    markAllAnalysesPreserved();
    if (llvm::Error error = save()) {
      emitError(UnknownLoc::get(&getContext()), toString(std::move(error)));
      signalPassFailure();
    }
  }

  llvm::Error save() {
    if (std::error_code failure = llvm::sys::fs::create_directories(folder))
      return llvm::createStringError("cannot write the stages to '" + folder +
                                     "': " + failure.message());
    auto print = [&](raw_ostream &os) { getOperation().print(os); };
    return writeFiles(OutputFile{folder + "/" + fileName, print});
  }
};
} // namespace
