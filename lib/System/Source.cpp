//===- Source.cpp - Making a source file fit for the parser ---------------===//

#include "System/Source.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/Support/ConvertUTF.h"

using namespace llvm;

static constexpr size_t kMaxNesting = 256;

static std::unique_ptr<MemoryBuffer>
decode(std::unique_ptr<MemoryBuffer> source) {
  StringRef text = source->getBuffer();
  ArrayRef<char> bytes(text.data(), text.size());
  std::string converted;
  if (hasUTF16ByteOrderMark(bytes) &&
      convertUTF16ToUTF8String(bytes, converted))
    text = converted;
  else if (!text.consume_front("\xEF\xBB\xBF"))
    return source;
  return MemoryBuffer::getMemBufferCopy(text, source->getBufferIdentifier());
}

static bool startsIndexArray(StringRef text, size_t position) {
  StringRef rest = text.substr(position);
  return !text.take_front(position).ends_with(".") &&
         rest.consume_front("array<") && rest.ltrim().starts_with("index");
}

/// Reports the first place where MLIR's parser would crash.
static Error checkText(const MemoryBuffer &source) {
  StringRef text = source.getBuffer();
  auto fail = [&](size_t position, const Twine &message) {
    return createStringError(source.getBufferIdentifier() + ":" +
                             Twine(text.take_front(position).count('\n') + 1) +
                             ": " + message);
  };
  constexpr StringLiteral openers = "([{<", closers = ")]}>";
  size_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    StringRef pair = text.substr(i, 2);
    if (pair == "//") {
      i = std::min(text.find('\n', i), text.size());
    } else if (pair == "->" || pair == "<=" || pair == ">=") {
      ++i;
    } else if (text[i] == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i)
        i += text[i] == '\\';
    } else if (closers.contains(text[i])) {
      depth -= depth != 0;
    } else if (openers.contains(text[i]) && ++depth > kMaxNesting) {
      return fail(i, "brackets nest more than " + Twine(kMaxNesting) + " deep");
    } else if (startsIndexArray(text, i)) {
      return fail(i, "an array cannot hold index: use i64");
    }
  }
  return Error::success();
}

Expected<std::unique_ptr<MemoryBuffer>>
mlir::tok::prepareSource(std::unique_ptr<MemoryBuffer> source) {
  if (isBytecode(*source))
    return source;
  source = decode(std::move(source));
  if (Error error = checkText(*source))
    return error;
  return source;
}
