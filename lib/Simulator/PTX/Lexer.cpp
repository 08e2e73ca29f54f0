//===- Lexer.cpp - PTX text as tokens -------------------------------------===//

#include "PTX/Lexer.h"

#include "Fault.h"
#include "PTX/Types.h"

#include <algorithm>
#include <charconv>

using namespace tokir::sim;

void tokir::sim::reject(const std::string &message) {
  throw Fault{CUDA_ERROR_INVALID_PTX, message};
}

std::string tokir::sim::quote(std::string_view text) {
  return "'" + std::string(text) + "'";
}

static bool isDigit(char c) { return c >= '0' && c <= '9'; }

static bool isWordCharacter(char c) {
  return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         c == '_' || c == '$';
}

static bool startsWith(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

/// The length of `text` through the first `closer` at or after `from`.
static size_t lengthThrough(std::string_view text, std::string_view closer,
                            size_t from) {
  size_t at = text.find(closer, from);
  return at == std::string_view::npos ? text.size() : at + closer.size();
}

/// The length of the comment or blank that starts `text`, if any.
static size_t measureBlank(std::string_view text) {
  if (startsWith(text, "//"))
    return lengthThrough(text, "\n", 2);
  if (startsWith(text, "/*"))
    return lengthThrough(text, "*/", 2);
  return text[0] == ' ' || (text[0] >= '\t' && text[0] <= '\r');
}

static Token scanToken(std::string_view text, unsigned line) {
  char first = text[0];
  if (first == '"')
    return {Token::String, text.substr(0, lengthThrough(text, "\"", 1)), line};
  if (first != '.' && first != '%' && !isWordCharacter(first))
    return {Token::Punctuation, text.substr(0, 1), line};

  Token::Kind kind = isDigit(first) ? Token::Number
                     : first == '.' ? Token::Directive
                                    : Token::Name;
  size_t length = 1;
  bool hasPoint = false;
  for (; length < text.size(); ++length) {
    char c = text[length];
    bool signsExponent =
        hasPoint && (c == '+' || c == '-') && (text[length - 1] | 0x20) == 'e';
    if (kind == Token::Number && c == '.')
      hasPoint = true;
    else if (kind == Token::Directive && startsWith(text.substr(length), "::"))
      ++length;
    else if (!isWordCharacter(c) && !signsExponent)
      break;
  }
  return {kind, text.substr(0, length), line};
}

Lexer::Lexer(std::string_view text) {
  unsigned current = 1;
  while (!text.empty()) {
    size_t length = measureBlank(text);
    if (length == 0)
      length = tokens.emplace_back(scanToken(text, current)).text.size();
    current += std::count(text.begin(), text.begin() + length, '\n');
    text.remove_prefix(length);
  }
  tokens.push_back({Token::End, "", current});
}

const Token &Lexer::peek(size_t ahead) const {
  return tokens[std::min(position + ahead, tokens.size() - 1)];
}

const Token &Lexer::take() {
  const Token &token = peek();
  line = token.line;
  if (token.kind == Token::End)
    reject("the text ends too soon");
  ++position;
  return token;
}

bool Lexer::accept(std::string_view text) {
  if (peek().text != text)
    return false;
  take();
  return true;
}

void Lexer::rejectNext(const std::string &expected) {
  reject("expected " + expected + ", but found " + quote(take().text));
}

void Lexer::expect(std::string_view text) {
  if (!accept(text))
    rejectNext(quote(text));
}

std::string_view Lexer::expect(Token::Kind kind, const char *what) {
  if (peek().kind != kind)
    rejectNext(what);
  return take().text;
}

template <typename Number, typename... Base>
static Number parseNumber(std::string_view digits, Base... base) {
  Number value = 0;
  const char *begin = digits.data(), *end = begin + digits.size();
  auto [stop, error] = std::from_chars(begin, end, value, base...);
  if (error != std::errc() || stop != end)
    reject("malformed number " + quote(digits));
  return value;
}

static Literal parseLiteral(std::string_view text) {
  char radix = text.size() > 2 && text[0] == '0' ? text[1] | 0x20 : 0;
  if (radix == 'f')
    return {Literal::Float32, parseNumber<uint32_t>(text.substr(2), 16)};
  if (radix == 'd')
    return {Literal::Float64, parseNumber<uint64_t>(text.substr(2), 16)};
  if (text.find('.') != std::string_view::npos)
    return {Literal::Float64, bitCast<uint64_t>(parseNumber<double>(text))};
  if (text.back() == 'U')
    text.remove_suffix(1);
  if (radix == 'x' || radix == 'b')
    return {Literal::Integer,
            parseNumber<uint64_t>(text.substr(2), radix == 'x' ? 16 : 2)};
  return {Literal::Integer,
          parseNumber<uint64_t>(text, text[0] == '0' ? 8 : 10)};
}

Literal Lexer::takeLiteral() {
  bool isNegative = accept("-");
  Literal literal = parseLiteral(expect(Token::Number, "a number"));
  if (isNegative && literal.kind == Literal::Integer)
    literal.bits = -literal.bits;
  else if (isNegative)
    literal.bits ^=
        (literal.kind == Literal::Float32 ? f32Type : f64Type).getSignBit();
  return literal;
}

uint64_t Lexer::takeCount(uint64_t limit) {
  Literal literal = takeLiteral();
  if (literal.kind != Literal::Integer || literal.bits > limit)
    reject("expected an integer from 0 to " + std::to_string(limit));
  return literal.bits;
}

uint64_t Lexer::takeOffset() {
  return accept("+") || peek().text == "-" ? takeCount(UINT64_MAX) : 0;
}

void Lexer::skipLine() {
  while (peek().kind != Token::End && peek().line == line)
    ++position;
}

void Lexer::skipPast(std::string_view text) {
  while (!accept(text))
    take();
}
