//===- StripAttributes.cpp - IR for tools that do not know tokir ----------===//

#include "ShardedFunctions.h"
#include "tokir/Sharding/Passes.h"

namespace mlir::tok {
#define GEN_PASS_DEF_STRIPATTRIBUTESPASS
#include "tokir/Sharding/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

static DictionaryAttr strip(DictionaryAttr attributes) {
  return DictionaryAttr::get(
      attributes.getContext(),
      llvm::filter_to_vector(attributes, [](NamedAttribute attribute) {
        return !attribute.getName().strref().starts_with("tok.");
      }));
}

static SmallVector<DictionaryAttr> stripEach(ArrayAttr list) {
  return llvm::map_to_vector(list.getAsRange<DictionaryAttr>(), strip);
}

namespace {
struct StripAttributesPass
    : tok::impl::StripAttributesPassBase<StripAttributesPass> {
  void runOnOperation() override {
    bool isSharded = false;
    auto refuse = [&](Operation *, ShardedFunctions &sharded) {
      emitError(
          sharded.front().first.getLoc(),
          "the function's shardings would be lost: run --tok-shard first");
      isSharded = true;
    };
    if (failed(visitShardedModules(getOperation(), refuse)) || isSharded)
      return signalPassFailure();

    getOperation().walk([](Operation *op) {
      op->setDiscardableAttrs(strip(op->getDiscardableAttrDictionary()));
      auto function = dyn_cast<FunctionOpInterface>(op);
      if (function && function.getArgAttrsAttr())
        function.setAllArgAttrs(stripEach(function.getArgAttrsAttr()));
      if (function && function.getResAttrsAttr())
        function.setAllResultAttrs(stripEach(function.getResAttrsAttr()));
    });
  }
};
} // namespace
