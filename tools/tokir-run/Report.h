//===- Report.h - What a run says about itself ------------------*- C++ -*-===//
//
// The summary for people, and the statistics for programs.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_TOOLS_RUN_REPORT_H
#define TOKIR_TOOLS_RUN_REPORT_H

#include "Array.h"

namespace tokir::run {

/// One line for each result: its type and its first elements.
void writeSummary(llvm::raw_ostream &os, llvm::ArrayRef<Array> results);

/// As JSON.
void writeStats(llvm::raw_ostream &os, TokirStats stats,
                llvm::ArrayRef<Array> arguments);

} // namespace tokir::run

#endif // TOKIR_TOOLS_RUN_REPORT_H
