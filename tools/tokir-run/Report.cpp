//===- Report.cpp - What a run says about itself --------------------------===//
//
// The statistics' keys are a public interface; the summary's wording is not.
//
//===----------------------------------------------------------------------===//

#include "Report.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

void tokir::run::writeSummary(raw_ostream &os, ArrayRef<Array> results) {
  constexpr int64_t maxElements = 12;
  for (auto [position, result] : enumerate(results)) {
    os << "result " << position << ": " << result.formatType() << " = [";
    ListSeparator comma;
    for (int64_t i : seq(std::min(result.numElements, maxElements)))
      os << comma << result.formatElement(i);
    os << (result.numElements > maxElements ? ", ...]\n" : "]\n");
  }
}

void tokir::run::writeStats(raw_ostream &os, TokirStats stats,
                            ArrayRef<Array> arguments) {
  json::OStream json(os, /*IndentSize=*/2);
  json.objectBegin();
  json.attributeArray("collectives", [&] {
    for (int64_t i : seq(tokirStatsGetNumCollectives(stats))) {
      const TokirCollectiveStats *collective =
          tokirStatsGetCollective(stats, i);
      json.object([&] {
        json.attribute("kind", tokirCollectiveKindGetName(collective->kind));
        json.attribute("bytes", collective->bytes);
      });
    }
  });
  json.attributeArray("kernels", [&] {
    for (int64_t i : seq(tokirStatsGetNumKernels(stats))) {
      const TokirKernelStats *kernel = tokirStatsGetKernel(stats, i);
      json.object([&] {
        json.attribute("name", kernel->name);
        json.attribute("read_bytes", kernel->readBytes);
        json.attribute("written_bytes", kernel->writtenBytes);
        json.attribute("warp_instructions", kernel->warpInstructions);
        json.attribute("blocks", kernel->blocks);
        json.attribute("longest_warp_instructions",
                       kernel->longestWarpInstructions);
        json.attribute("distinct_read_bytes", kernel->distinctReadBytes);
        json.attribute("barriers", kernel->barriers);
      });
    }
  });
  json.attribute("host_syncs", tokirStatsGetNumHostSyncs(stats));
  json.attribute("workspace_bytes", tokirStatsGetWorkspaceBytes(stats));
  int64_t copiedBytes = tokirStatsGetCopiedBytes(stats);
  for (const Array &argument : arguments)
    copiedBytes += argument.isCopy ? argument.getBytes() : 0;
  json.attribute("copied_bytes", copiedBytes);
  json.objectEnd();
  os << "\n";
}
