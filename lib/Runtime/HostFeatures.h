//===- HostFeatures.h - What this CPU can execute ---------------*- C++ -*-===//
//
// Lets a program for another CPU be refused, where it would die of SIGILL.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_HOSTFEATURES_H
#define TOKIR_LIB_RUNTIME_HOSTFEATURES_H

#include <string>

namespace tokir::runtime {

/// Takes LLVM's spelling, "+avx2,+fma,-sse4a", and returns "avx2, fma" on a
/// host that lacks those two.
std::string findMissingFeatures(const std::string &features);

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_HOSTFEATURES_H
