//===- Program.h - A compiled program ---------------------------*- C++ -*-===//
//
// A `TokirProgramInfo` of the right version, and the file that holds it.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_PROGRAM_H
#define TOKIR_LIB_RUNTIME_PROGRAM_H

#include "Error.h"
#include "SharedLibrary.h"

namespace tokir::runtime {

class Program {
public:
  explicit Program(const TokirProgramInfo *info, SharedLibrary library = {});
  static Program load(const std::string &path);

  const TokirProgramInfo &getInfo() const { return *info; }
  /// As `tokirProgramFindEntry`.
  const TokirEntryInfo &findEntry(const char *name) const;
  /// Throws unless `entry` is one of this program's.
  void checkOwns(const TokirEntryInfo *entry) const;

  std::string getMessage(int64_t message) const;
  /// The error that `record` holds, if any.
  MaybeError describe(const TokirBadDataRecord &record) const;

private:
  const TokirProgramInfo *info;
  SharedLibrary library;
};

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_PROGRAM_H
