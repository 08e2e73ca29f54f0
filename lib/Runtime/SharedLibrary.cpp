//===- SharedLibrary.cpp - Libraries loaded on demand ---------------------===//
//
// The runtime finds its optional parts in its own folder, so an installation
// can move.
//
//===----------------------------------------------------------------------===//

#include "SharedLibrary.h"

#include <dlfcn.h>
#include <filesystem>

namespace tokir::runtime {

SharedLibrary::SharedLibrary(const std::string &path, int flags) {
  if (void *opened = dlopen(path.c_str(), flags))
    handle.reset(opened, dlclose);
  else if (const char *reason = dlerror())
    failure = reason;
}

void *SharedLibrary::getAddress(const char *symbol) const {
  return dlsym(handle.get(), symbol);
}

std::string getRuntimePath() {
  Dl_info info = {};
  dladdr(reinterpret_cast<void *>(&getRuntimePath), &info);
  return info.dli_fname ? info.dli_fname : "";
}

std::string getPathBesideRuntime(const std::string &fileName) {
  return std::filesystem::path(getRuntimePath()).replace_filename(fileName);
}

} // namespace tokir::runtime
