//===- Lexer.h - PTX text as tokens -----------------------------*- C++ -*-===//

#ifndef TOKIR_SIMULATOR_PTX_LEXER_H
#define TOKIR_SIMULATOR_PTX_LEXER_H

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tokir::sim {

struct Token {
  /// A directive is any word that starts with a dot: `.reg`, `.u32`, `.x`.
  enum Kind { Name, Directive, Number, String, Punctuation, End };

  Kind kind;
  std::string_view text;
  unsigned line;
};

struct Literal {
  enum Kind { Integer, Float32, Float64 };

  Kind kind;
  uint64_t bits;
};

/// Rejects the text being parsed. The parser adds the location.
[[noreturn]] void reject(const std::string &message);

std::string quote(std::string_view text);

class Lexer {
public:
  explicit Lexer(std::string_view text);

  /// Past the end of the text, all tokens are `End`.
  const Token &peek(size_t ahead = 0) const;
  const Token &take();
  /// Takes the next token if it is `text`.
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string_view expect(Token::Kind kind, const char *what);
  [[noreturn]] void rejectNext(const std::string &expected);

  Literal takeLiteral();
  /// An integer in [0, limit].
  uint64_t takeCount(uint64_t limit);
  /// The `+ 4` or `+ -4` after a name; 0 if there is none.
  uint64_t takeOffset();

  void skipLine();
  void skipPast(std::string_view text);

  /// The line of the last token taken.
  unsigned getLine() const { return line; }

private:
  std::vector<Token> tokens;
  size_t position = 0;
  unsigned line = 1;
};

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_PTX_LEXER_H
