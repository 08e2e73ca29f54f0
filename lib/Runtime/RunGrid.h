//===- RunGrid.h - Whole tensors in, whole tensors out ----------*- C++ -*-===//
//
// Runs an entry on all of its grid.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_RUNGRID_H
#define TOKIR_LIB_RUNTIME_RUNGRID_H

#include "Communicator.h"
#include "Executable.h"

namespace tokir::runtime {

/// As `tokirExecutableRunGrid`. If there is a communicator, the caller lets it
/// finish, and gets no results where another rank met bad data. The list
/// is empty on a rank that is not to have the results.
std::optional<std::vector<Tensor>> runGrid(const Executable &executable,
                                           const TokirEntryInfo &entry,
                                           const DLTensor *arguments,
                                           Communicator *communicator,
                                           const TokirCallOptions &options);

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_RUNGRID_H
