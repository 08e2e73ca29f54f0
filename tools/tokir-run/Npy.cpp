//===- Npy.cpp - NumPy's file format --------------------------------------===//
//
// A magic string, a version, the header's length, the header as a Python
// dictionary, and then the elements.
//
//===----------------------------------------------------------------------===//

#include "Formats.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace tokir::run;

static constexpr StringLiteral magic = "\x93NUMPY";

/// Without the byte order, in the order of `TokirElementType`. ml_dtypes saves
/// bf16 and f8E4M3FN as untyped bytes, and f8E5M2 as "<f1". NumPy cannot load
/// that, so we write f8E5M2 as untyped bytes too.
static constexpr StringLiteral descriptions[] = {"b1", "i1", "i2", "i4", "i8",
                                                 "u1", "u2", "u4", "u8", "V1",
                                                 "V1", "f2", "V2", "f4", "f8"};
static_assert(std::size(descriptions) == TokirTypeF64 + 1);

namespace {
struct Header {
  std::optional<StringRef> description;
  std::optional<bool> isColumnMajor;
  std::optional<SmallVector<int64_t>> shape;
};

class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : rest(text) {}

  std::optional<Header> parse() {
    if (!consume("{") || !parseList("}", &HeaderParser::parseEntry) ||
        !header.description || !header.isColumnMajor || !header.shape)
      return std::nullopt;
    return header;
  }

private:
  bool consume(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  /// Takes a trailing comma.
  bool parseList(StringRef closer, bool (HeaderParser::*parseItem)()) {
    while (!consume(closer)) {
      if (!(this->*parseItem)())
        return false;
      if (!consume(","))
        return consume(closer);
    }
    return true;
  }

  std::optional<StringRef> parseString() {
    for (StringRef quote : {"'", "\""}) {
      if (!consume(quote))
        continue;
      StringRef text;
      std::tie(text, rest) = rest.split(quote);
      return text;
    }
    return std::nullopt;
  }

  bool parseSize() {
    rest = rest.ltrim();
    bool failed = rest.consumeInteger(10, header.shape->emplace_back());
    // Python 2's long integers.
    consume("L");
    return !failed;
  }

  bool parseEntry() {
    std::optional<StringRef> key = parseString();
    if (!key || !consume(":"))
      return false;
    if (key == "descr") {
      header.description = parseString();
      return header.description.has_value();
    }
    if (key == "fortran_order") {
      header.isColumnMajor = consume("True");
      return *header.isColumnMajor || consume("False");
    }
    header.shape.emplace();
    return key == "shape" && consume("(") &&
           parseList(")", &HeaderParser::parseSize);
  }

  StringRef rest;
  Header header;
};
} // namespace

static std::optional<TokirElementType> parseType(StringRef description,
                                                 TokirElementType expected) {
  // NumPy's own untyped bytes have no byte order, so these are ml_dtypes's.
  if (description == "<V1")
    return TokirTypeF8E4M3FN;
  StringRef code = description.ltrim("<>|=");
  if (code == descriptions[expected])
    return expected;
  if (code == "f1")
    return TokirTypeF8E5M2;
  const auto *found = find(descriptions, code);
  if (found == std::end(descriptions))
    return std::nullopt;
  return static_cast<TokirElementType>(found - descriptions);
}

static Expected<Array> swapByteOrder(const Array &source) {
  Array result = source;
  Expected<char *> data = result.allocate();
  if (!data)
    return data.takeError();
  int64_t step = source.getElementBytes();
  for (int64_t offset = 0; offset < source.getBytes(); offset += step)
    std::reverse_copy(source.data + offset, source.data + offset + step,
                      *data + offset);
  return result;
}

/// Takes all that precedes the elements from `contents`.
static Expected<Header> consumeHeader(StringRef &contents) {
  if (contents.starts_with("PK"))
    return fail("is a zip archive, such as npz: save the array with np.save");
  if (!contents.consume_front(magic))
    return fail("is not an npy file");
  // Even the shortest header is longer than the fields before it.
  if (contents.size() < 6)
    return fail("is truncated within its header");
  unsigned version = static_cast<uint8_t>(contents[0]);
  if (version < 1 || version > 3)
    return fail("has npy version {0}, which is not among 1 to 3", version);
  const char *length = contents.data() + 2;
  size_t headerBytes = version == 1 ? support::endian::read16le(length)
                                    : support::endian::read32le(length);
  contents = contents.drop_front(version == 1 ? 4 : 6);
  if (contents.size() < headerBytes)
    return fail("is truncated within its header");
  StringRef text = contents.take_front(headerBytes);
  contents = contents.drop_front(headerBytes);

  if (std::optional<Header> header = HeaderParser(text).parse())
    return *header;
  std::string excerpt;
  raw_string_ostream os(excerpt);
  os.write_escaped(text.trim().take_front(200));
  return fail("has a header that describes no plain array: {0}", excerpt);
}

Expected<Array> tokir::run::readNpy(std::shared_ptr<MemoryBuffer> file,
                                    TokirElementType expected) {
  StringRef contents = file->getBuffer();
  Expected<Header> header = consumeHeader(contents);
  if (!header)
    return header.takeError();
  std::optional<TokirElementType> type =
      parseType(*header->description, expected);
  if (!type)
    return fail("holds elements of the unsupported type '{0}'",
                *header->description);
  Expected<Array> array =
      Array::create(*type, *header->shape, *header->isColumnMajor);
  if (!array)
    return array.takeError();
  if (contents.size() < static_cast<size_t>(array->getBytes()))
    return fail("is truncated: {0} takes {1} bytes, and it has {2}",
                array->formatType(), array->getBytes(), contents.size());
  array->data = contents.data();
  array->storage = std::move(file);
  if (header->description->starts_with(">"))
    return swapByteOrder(*array);
  return array;
}

void tokir::run::writeNpy(raw_ostream &os, const Array &array) {
  bool hasByteOrder =
      array.getElementBytes() != 1 || array.type == TokirTypeF8E4M3FN;
  std::string header = formatv(
      "{{'descr': '{0}{1}', 'fortran_order': False, 'shape': ({2}{3}), }",
      hasByteOrder ? '<' : '|', descriptions[array.type],
      make_range(array.shape.begin(), array.shape.end()),
      array.shape.size() == 1 ? "," : "");
  // The elements start at a multiple of 64 bytes.
  constexpr size_t preambleBytes = magic.size() + 4;
  header.resize(alignTo(preambleBytes + header.size() + 1, 64) - preambleBytes,
                ' ');
  header.back() = '\n';
  os << magic << '\1' << '\0';
  support::endian::write<uint16_t>(os, header.size(), endianness::little);
  os << header << StringRef(array.data, array.getBytes());
}
