//===- SharedLibrary.h - Libraries loaded on demand -------------*- C++ -*-===//
//
// Programs, the CUDA driver, the simulator and MPI all arrive through `dlopen`.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_SHAREDLIBRARY_H
#define TOKIR_LIB_RUNTIME_SHAREDLIBRARY_H

#include <memory>
#include <string>

namespace tokir::runtime {

class SharedLibrary {
public:
  SharedLibrary() = default;
  /// `flags` are those of `dlopen`.
  SharedLibrary(const std::string &path, int flags);

  explicit operator bool() const { return handle != nullptr; }
  /// Why the library did not load.
  const std::string &getFailure() const { return failure; }

  /// Returns null if there is no such symbol.
  template <typename Pointer>
  Pointer lookUp(const char *symbol) const {
    return reinterpret_cast<Pointer>(getAddress(symbol));
  }

private:
  void *getAddress(const char *symbol) const;

  std::shared_ptr<void> handle;
  std::string failure;
};

/// The path of libTokirRuntime.so itself.
std::string getRuntimePath();

std::string getPathBesideRuntime(const std::string &fileName);

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_SHAREDLIBRARY_H
