//===- Builders.cpp - Builds each op without its result types -------------===//

#include "tokir/Dialect/Tok/IR/Tok.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace mlir::tok;

int main() {
  MLIRContext context;
  context.loadDialect<TokDialect>();
  OpBuilder b(&context);
  Location loc = b.getUnknownLoc();
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  b.setInsertionPointToStart(module->getBody());
  auto make = [&](ArrayRef<int64_t> shape, Type element) {
    Type type = RankedTensorType::get(shape, element);
    return UnrealizedConversionCastOp::create(b, loc, type, ValueRange())
        .getResult(0);
  };
  constexpr int64_t kAny = ShapedType::kDynamic;
  Value table = make({100, 64}, b.getBF16Type());
  Value ids = make({kAny, 3}, b.getI32Type());
  OpFoldResult numRows = b.getIndexAttr(100);

  Value rows = EmbeddingOp::create(b, loc, table, ids);
  Value sums = CodebookSumOp::create(b, loc, table, ids, {0, 10, 20});
  EmbeddingGradOp::create(b, loc, rows, ids, numRows);
  CodebookSumGradOp::create(b, loc, sums, ids, numRows);
  EmbeddingSparseGradOp::create(b, loc, rows, ids, /*vocab_size=*/100,
                                /*capacity=*/16);
  EmbeddingRenormOp::create(b, loc, table, ids, /*max_norm=*/1.0);

  VocabMaskOp::create(b, loc, rows, /*vocab_size=*/60);
  TokenMaskOp::create(b, loc, rows, make({kAny, 3, 2}, b.getI32Type()));
  TopKOp::create(b, loc, rows, /*k=*/5);
  auto loss = CrossEntropyOp::create(b, loc, rows, ids);
  CrossEntropyGradOp::create(b, loc, loss.getLoss(), rows, ids,
                             loss.getLogsumexp());
  Value lists = make({kAny, 3, 2}, b.getI32Type());
  auto scores =
      LogProbsOp::create(b, loc, rows, lists, /*vocab_size=*/std::nullopt,
                         /*with_remainder=*/true);
  LogProbsGradOp::create(b, loc, scores.getLogProbs(), loss.getLoss(),
                         loss.getLoss(), scores);

  Value seed = make({}, b.getI64Type());
  PenalizeOp::create(b, loc, rows, lists, lists, /*repetition=*/loss.getLoss());
  LogitBiasOp::create(b, loc, rows, lists, scores.getLogProbs());
  SampleOp::create(b, loc, rows, seed, ids, /*temperature=*/loss.getLoss());

  auto route =
      GroupedTopKOp::create(b, loc, sums, /*bias=*/Value(), /*top_k=*/2);
  GroupedTopKGradOp::create(b, loc, route.getWeights(), sums, route.getIds(),
                            /*top_k=*/2);
  Value weights = RouteWeightsOp::create(b, loc, sums, route.getIds());

  auto layout =
      DispatchPlanOp::create(b, loc, route.getIds(), /*num_experts=*/64,
                             /*align=*/4, /*segments=*/2, /*capacity=*/8);
  Value sent =
      EmbeddingOp::create(b, loc, sums, layout.getSources(), /*pad_id=*/-1);
  Value combined = CombineOp::create(b, loc, sent, layout.getSlots(), weights,
                                     /*segments=*/2);
  CombineGradOp::create(b, loc, combined, sent, layout.getSlots(), weights,
                        /*segments=*/2);

  Value mask = make({4, 6}, b.getI1Type());
  auto plan = UnpadPlanOp::create(b, loc, mask, /*capacity=*/20);
  Value packed = UnpadOp::create(b, loc, make({4, 6, 8}, b.getF32Type()),
                                 plan.getIndices());
  PadOp::create(b, loc, packed, plan.getIndices(), b.getIndexAttr(4),
                b.getIndexAttr(6));
  KeyBiasOp::create(b, loc, mask, plan.getIndices());
  PairBiasOp::create(b, loc, mask, plan.getIndices(), plan.getCuSeqlens(),
                     /*heads=*/2);

  module->print(llvm::outs());
  return failed(verify(*module));
}
