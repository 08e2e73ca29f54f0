//===- Error.h - How the runtime fails --------------------------*- C++ -*-===//
//
// Inside the runtime a failure is an exception. `attempt` stops it wherever
// control returns to C or to compiled code.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_ERROR_H
#define TOKIR_LIB_RUNTIME_ERROR_H

#include "tokir-c/Runtime.h"

#include <cxxabi.h>
#include <new>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unistd.h>

namespace tokir::runtime {

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

class Error : public std::runtime_error {
public:
  template <typename... Parts>
  explicit Error(TokirErrorKind kind, const Parts &...parts)
      : std::runtime_error(concat(parts...)), kind(kind) {}

  TokirErrorKind getKind() const { return kind; }

private:
  TokirErrorKind kind;
};

using MaybeError = std::optional<Error>;

/// Made in advance, and copied without an allocation.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
inline const Error outOfHostMemory(TokirErrorOutOfMemory, "out of host memory");

/// Runs `body`, and returns what it threw.
template <typename Body>
MaybeError attempt(Body &&body) noexcept {
  try {
    try {
      body();
      return std::nullopt;
    } catch (const Error &error) {
      return error;
    } catch (const abi::__forced_unwind &) {
      // A callback ends its thread, as Python does to a daemon thread at exit.
      // C and compiled code cannot be unwound, so the thread sleeps instead.
      while (true)
        pause();
    } catch (const std::bad_alloc &) {
      return outOfHostMemory;
    } catch (const std::exception &error) {
      return Error(TokirErrorInternal, error.what());
    }
  } catch (...) {
    return outOfHostMemory;
  }
}

inline void throwIfError(const MaybeError &error) {
  if (error)
    throw Error(*error);
}

/// Takes over an error that came through the C interface.
inline MaybeError takeError(TokirError error) {
  if (tokirErrorIsNull(error))
    return std::nullopt;
  MaybeError copy = *static_cast<const Error *>(error.ptr);
  tokirErrorDestroy(error);
  return copy;
}

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_ERROR_H
