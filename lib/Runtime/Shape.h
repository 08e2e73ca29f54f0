//===- Shape.h - A short list of sizes --------------------------*- C++ -*-===//
//
// A call makes dozens of these, so the usual ranks stay off the heap.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_SHAPE_H
#define TOKIR_LIB_RUNTIME_SHAPE_H

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace tokir::runtime {

class Shape {
public:
  Shape() = default;
  /// `length` zeros.
  explicit Shape(size_t length) : length(length) {
    if (!isInline())
      spilled.resize(length);
  }
  Shape(const int64_t *first, const int64_t *last) : Shape(last - first) {
    for (int64_t &size : *this)
      size = *first++;
  }
  Shape(std::initializer_list<int64_t> sizes)
      : Shape(sizes.begin(), sizes.end()) {}

  size_t size() const { return length; }
  bool empty() const { return length == 0; }
  int64_t *data() { return isInline() ? local.data() : spilled.data(); }
  const int64_t *data() const { return const_cast<Shape *>(this)->data(); }
  int64_t *begin() { return data(); }
  const int64_t *begin() const { return data(); }
  int64_t *end() { return data() + length; }
  const int64_t *end() const { return data() + length; }
  int64_t &operator[](size_t dim) { return data()[dim]; }
  int64_t operator[](size_t dim) const { return data()[dim]; }

  bool operator==(const Shape &other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }
  bool operator!=(const Shape &other) const { return !(*this == other); }

private:
  bool isInline() const { return length <= local.size(); }

  size_t length = 0;
  std::array<int64_t, 4> local = {};
  std::vector<int64_t> spilled;
};

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_SHAPE_H
