//===- Fault.cpp - How the simulator fails --------------------------------===//

#include "Fault.h"

#include <cstdarg>
#include <cstdio>

static std::string formatList(const char *pattern, va_list arguments) {
  va_list copy;
  va_copy(copy, arguments);
  std::string text(std::vsnprintf(nullptr, 0, pattern, copy), '\0');
  va_end(copy);
  std::vsnprintf(text.data(), text.size() + 1, pattern, arguments);
  return text;
}

std::string tokir::sim::format(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  std::string text = formatList(pattern, arguments);
  va_end(arguments);
  return text;
}

void tokir::sim::fail(CUresult result, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  std::string message = formatList(pattern, arguments);
  va_end(arguments);
  throw Fault{result, std::move(message)};
}
