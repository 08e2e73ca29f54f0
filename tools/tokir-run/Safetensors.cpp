//===- Safetensors.cpp - The safetensors file format ----------------------===//
//
// The header's length, the header as a JSON object with an entry for each
// tensor, and then the tensors' bytes.
//
//===----------------------------------------------------------------------===//

#include "Formats.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace tokir::run;

/// In the order of `TokirElementType`.
static constexpr StringLiteral typeNames[] = {
    "BOOL", "I8",      "I16",     "I32", "I64",  "U8",  "U16", "U32",
    "U64",  "F8_E4M3", "F8_E5M2", "F16", "BF16", "F32", "F64"};
static_assert(std::size(typeNames) == TokirTypeF64 + 1);

/// LLVM's parser recurses, so a damaged header could overflow the stack.
static bool isNestedTooDeeply(StringRef json) {
  constexpr int maxDepth = 32;
  int depth = 0;
  bool inString = false;
  for (size_t i = 0; i < json.size() && depth <= maxDepth; ++i) {
    if (json[i] == '"')
      inString = !inString;
    else if (inString)
      i += json[i] == '\\';
    else
      depth += is_contained("[{", json[i]) - is_contained("]}", json[i]);
  }
  return depth > maxDepth;
}

static Expected<json::Value> parseJSON(StringRef text) {
  if (isNestedTooDeeply(text))
    return fail("it is nested too deeply");
  return json::parse(text);
}

/// Takes all that precedes the tensors' bytes from `contents`.
static Expected<json::Object> consumeHeader(StringRef &contents) {
  constexpr size_t lengthBytes = sizeof(uint64_t);
  // The format's own limit.
  constexpr uint64_t maxHeaderBytes = 100'000'000;
  if (!contents.substr(lengthBytes).ltrim().starts_with("{"))
    return fail("is not a safetensors file");
  uint64_t headerBytes = support::endian::read64le(contents.data());
  contents = contents.drop_front(lengthBytes);
  if (headerBytes > std::min<uint64_t>(contents.size(), maxHeaderBytes))
    return fail("is damaged: it claims a header of {0} bytes", headerBytes);
  StringRef text = contents.take_front(headerBytes);
  contents = contents.drop_front(headerBytes);

  Expected<json::Value> header = parseJSON(text);
  if (!header)
    return fail("has a damaged header: {0}", toString(header.takeError()));
  return std::move(*header->getAsObject());
}

std::string tokir::run::listNames(SmallVector<StringRef> names) {
  erase(names, "__metadata__");
  sort(names);
  constexpr size_t maxNames = 10;
  if (names.size() > maxNames) {
    names.truncate(maxNames);
    names.push_back("...");
  }
  return names.empty() ? "none" : join(names, ", ");
}

Expected<Array> tokir::run::readSafetensors(std::shared_ptr<MemoryBuffer> file,
                                            StringRef name) {
  StringRef contents = file->getBuffer();
  Expected<json::Object> header = consumeHeader(contents);
  if (!header)
    return header.takeError();
  const json::Value *entry = header->get(name);
  if (!entry)
    return fail("names no tensor of the file, which has: {0}",
                listNames(to_vector_of<StringRef>(make_first_range(*header))));

  std::string typeName;
  std::vector<int64_t> shape, offsets;
  json::Path::Root root(name);
  json::ObjectMapper mapper(*entry, root);
  if (!mapper || !mapper.map("dtype", typeName) ||
      !mapper.map("shape", shape) || !mapper.map("data_offsets", offsets))
    return fail("has a damaged header: {0}", toString(root.getError()));
  const auto *type = find(typeNames, typeName);
  if (type == std::end(typeNames))
    return fail("holds elements of the unsupported type '{0}'", typeName);
  Expected<Array> array =
      Array::create(static_cast<TokirElementType>(type - typeNames), shape);
  if (!array)
    return array.takeError();

  if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0] ||
      offsets[1] - offsets[0] != array->getBytes())
    return fail("has a damaged header: {0} takes {1} bytes, but its offsets "
                "are [{2}]",
                array->formatType(), array->getBytes(),
                make_range(offsets.begin(), offsets.end()));
  if (static_cast<size_t>(offsets[1]) > contents.size())
    return fail("is truncated: the tensor ends at byte {0} of {1}", offsets[1],
                contents.size());
  array->data = contents.data() + offsets[0];
  array->storage = std::move(file);
  return array;
}

Expected<PartsByName> tokir::run::readSafetensorsIndex(StringRef text) {
  Expected<json::Value> index = parseJSON(text);
  if (!index)
    return fail("is a damaged index: {0}", toString(index.takeError()));
  PartsByName parts;
  json::Path::Root root("index");
  json::ObjectMapper mapper(*index, root);
  if (!mapper || !mapper.map("weight_map", parts))
    return fail("is a damaged index: {0}", toString(root.getError()));
  return parts;
}

void tokir::run::writeSafetensors(raw_ostream &os,
                                  ArrayRef<NamedArray> arrays) {
  // The format allows no gaps, so only the widest coming first keeps every
  // element aligned.
  auto ordered = to_vector(make_pointer_range(arrays));
  sort(ordered, [](const NamedArray *a, const NamedArray *b) {
    return std::pair(-a->array.getElementBytes(), a) <
           std::pair(-b->array.getElementBytes(), b);
  });

  json::Object entries;
  int64_t offset = 0;
  for (const auto &[name, array] : make_pointee_range(ordered)) {
    entries[name] =
        json::Object{{"dtype", typeNames[array.type]},
                     {"shape", json::Array(array.shape)},
                     {"data_offsets", {offset, offset + array.getBytes()}}};
    offset += array.getBytes();
  }
  std::string header = formatv("{0}", json::Value(std::move(entries)));
  constexpr size_t lengthBytes = sizeof(uint64_t);
  header.resize(alignTo(lengthBytes + header.size(), TOKIR_TENSOR_ALIGNMENT) -
                    lengthBytes,
                ' ');
  support::endian::write<uint64_t>(os, header.size(), endianness::little);
  os << header;
  for (const NamedArray *named : ordered)
    os << StringRef(named->array.data, named->array.getBytes());
}
