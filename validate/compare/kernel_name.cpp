#include "validate/compare/kernel_name.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "traces/support/limits.hpp"
#include "traces/support/symbols.hpp"

namespace warpcast {
namespace {

using Terms = std::vector<NameTerm>;

bool starts_with_digit(std::string_view word) { return !word.empty() && word[0] >= '0' && word[0] <= '9'; }
bool is_word_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$'; }

// Without anonymous namespaces and ABI tags.
std::string with_common_spellings(std::string text) {
  for (const std::string_view unnamed : {"(anonymous namespace)::", "<unnamed>::", "unnamed>::"})
    for (std::size_t at = 0; (at = text.find(unnamed, at)) != std::string::npos;) text.erase(at, unnamed.size());
  for (std::size_t at = 0; (at = text.find("[abi:", at)) != std::string::npos;)
    text.erase(at, std::min(text.find(']', at), text.size()) + 1 - at);
  return text;
}

// Without square and curly brackets, which Nsight Compute does not keep in pairs when it shortens a name.
std::vector<std::string> name_tokens(std::string_view text) {
  std::vector<std::string> tokens;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + 1;
    while (end < text.size() &&
           (is_word_letter(text[at]) ? is_word_letter(text[end])
                                     : text[end] == text[at] && (text[at] == ':' || text[at] == '.')))
      ++end;
    std::string_view token = text.substr(at, end - at);
    if (starts_with_digit(token)) token = token.substr(0, token.find_last_not_of("uUlL") + 1);
    if (token == "true" || token == "false") token = token == "true" ? "1" : "0";
    if (token.find_first_of(" []{}") != 0 && token != "restrict" && token != "__restrict__") tokens.emplace_back(token);
  }
  return tokens;
}

class NameReader {
 public:
  explicit NameReader(std::string_view text) : tokens_(name_tokens(text)) {}

  NameTerm read_term(int depth) {
    NameTerm term;
    while (!ahead().empty() && (depth == 0 || (ahead() != "," && ahead() != ">" && ahead() != ")")))
      read_part(term, depth);
    std::ranges::sort(term.words);
    return term;
  }

 private:
  [[nodiscard]] std::string_view ahead(std::size_t skip = 0) const {
    return at_ + skip < tokens_.size() ? std::string_view(tokens_[at_ + skip]) : std::string_view();
  }

  void read_part(NameTerm& term, int depth) {
    const std::string& token = tokens_[at_++];
    if (token == "#" || (token == "(" && ahead() == "instance")) {
      term.lambdas.append("#").append(ahead(token == "#" ? 0 : 1));
      at_ += token == "#" ? 1 : 3;
    } else if ((token == "<" || token == "(") && depth < max_nesting) {
      add_list(term, token == "<", read_list(depth + 1));
    } else if (token == "...") {
      term.pack = true;
    } else if (token != "::") {
      term.dependent |=
          token.size() > 1 && token[0] == 'T' && token.find_first_not_of("0123456789", 1) == std::string::npos;
      (ahead() == "::" && ahead(1) != "lambda" ? term.scopes : term.words).push_back(token);
    }
  }

  Terms read_list(int depth) {
    Terms list;
    for (bool more = true; more; ++at_) {
      list.push_back(read_term(depth));
      more = ahead() == ",";
    }
    if (list.size() == 1 && list[0].words.empty() && !list[0].dependent) list.clear();
    return list;
  }

  void add_list(NameTerm& term, bool angled, Terms list) const {
    term.dependent |= std::ranges::any_of(list, &NameTerm::dependent);
    if (!angled && term.words.empty() && (starts_with_digit(ahead()) || ahead() == "-")) return;  // a value's cast
    if (!angled && list.size() == 1 && term.words == std::vector<std::string>{"&"}) {             // &(function(int))
      term = std::move(list[0]);
      term.words.emplace_back("&");
      return;
    }
    std::optional<Terms>& own = angled ? term.arguments : term.parameters;
    if (!own) own.emplace();
    std::ranges::move(list, std::back_inserter(*own));
  }

  std::vector<std::string> tokens_;
  std::size_t at_ = 0;
};

bool is_subsequence(const std::vector<std::string>& part, const std::vector<std::string>& whole) {
  std::size_t found = 0;
  for (const std::string& word : whole) found += found < part.size() && part[found] == word ? 1 : 0;
  return found == part.size();
}

// One is used for one comparison.
class NameComparison {
 public:
  bool agree(const NameTerm& a, const NameTerm& b) {
    const auto [fewer, more] =
        std::minmax(a.scopes, b.scopes, [](const auto& x, const auto& y) { return x.size() < y.size(); });
    if (a.lambdas != b.lambdas || !is_subsequence(fewer, more)) return false;
    omitted += static_cast<unsigned>(more.size() - fewer.size());
    // Only some demanglers print the return type of the function around a lambda.
    if (!a.lambdas.empty())
      return (std::ranges::includes(a.words, b.words) || std::ranges::includes(b.words, a.words)) &&
             agree(a.arguments, b.arguments, false);
    if (a.words != b.words) return false;
    return agree(a.arguments, b.arguments, false) && agree(a.parameters, b.parameters, a.arguments.has_value());
  }

  unsigned omitted = 0;

 private:
  bool agree(const std::optional<Terms>& a, const std::optional<Terms>& b, bool of_template) {
    if (!a || !b) {
      omitted += a || b ? 1 : 0;
      return true;
    }
    for (std::size_t n = 0; n < std::max(a->size(), b->size()); ++n) {
      if (of_template && ((n < a->size() && (*a)[n].pack) || (n < b->size() && (*b)[n].pack))) return true;
      if (n == a->size() || n == b->size()) return false;
      const bool open = of_template && ((*a)[n].dependent || (*b)[n].dependent);
      if (!open && !agree((*a)[n], (*b)[n])) return false;
    }
    return true;
  }
};

}  // namespace

NameTerm parse_kernel_name(const std::string& name) {
  NameTerm term = NameReader(with_common_spellings(demangled(name))).read_term(0);
  std::erase(term.words, "void");
  return term;
}

std::optional<unsigned> omissions(const NameTerm& launched, const NameTerm& profiled) {
  // A name with parameters has its template arguments too. A launch's then has all its namespaces; a profiler's may
  // not.
  const auto is_no_template = [](const NameTerm& name) { return name.parameters && !name.arguments; };
  if ((is_no_template(launched) && profiled.arguments) || (is_no_template(profiled) && launched.arguments))
    return std::nullopt;
  if (launched.parameters && profiled.scopes.size() > launched.scopes.size()) return std::nullopt;
  NameComparison comparison;
  return comparison.agree(launched, profiled) ? std::optional(comparison.omitted) : std::nullopt;
}

}  // namespace warpcast
