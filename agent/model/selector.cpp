#include "model/selector.hpp"

#include <algorithm>
#include <cctype>

#include "base/enum.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace podgc {
namespace {

using Requirement = Selector::Requirement;

// Letters and digits, with `punctuation` allowed between them.
bool is_word(std::string_view text, std::string_view punctuation) {
  const auto is_alphanumeric = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
  return !text.empty() && is_alphanumeric(text.front()) && is_alphanumeric(text.back()) &&
         std::ranges::all_of(text, [&](char c) { return is_alphanumeric(c) || punctuation.contains(c); });
}

bool is_label_name(std::string_view text) {
  return text.size() <= 63 && is_word(text, "-_.");
}

bool is_label_key(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) return is_label_name(text);
  const std::string_view domain = text.substr(0, slash);
  return is_label_name(text.substr(slash + 1)) && domain.size() <= 253 && domain == to_lower(domain) &&
         is_word(domain, "-.") && !domain.contains("..") && !domain.contains(".-") && !domain.contains("-.");
}

class SelectorParser {
 public:
  explicit SelectorParser(std::string_view text) : text_(text), rest_(trim(text)) {}

  std::vector<Requirement> parse_requirements() {
    std::vector<Requirement> requirements;
    if (rest_.empty()) return requirements;
    do {
      requirements.push_back(parse_requirement());
    } while (try_consume(","));
    if (!rest_.empty()) throw_expected("a comma or the end");
    return requirements;
  }

 private:
  using enum Requirement::Operator;

  Requirement parse_requirement() {
    if (try_consume("!")) return {parse_key(), Absent};
    std::string name = parse_key();
    if (rest_.empty() || rest_.starts_with(',')) return {std::move(name), Exists};
    if (try_consume("==") || try_consume("=")) return {std::move(name), In, {parse_value()}};
    if (try_consume("!=")) return {std::move(name), NotIn, {parse_value()}};
    if (try_consume(">")) return {std::move(name), Greater, {parse_integer()}};
    if (try_consume("<")) return {std::move(name), Less, {parse_integer()}};
    const std::string_view op = peek_word();
    if (op != "in" && op != "notin") throw_expected("=, !=, in, notin, > or <");
    try_consume(op);
    return {std::move(name), op == "in" ? In : NotIn, parse_value_set()};
  }

  std::vector<std::string> parse_value_set() {
    if (!try_consume("(")) throw_expected("(");
    std::vector<std::string> values;
    do {
      values.push_back(parse_value());
    } while (try_consume(","));
    if (!try_consume(")")) throw_expected("a comma or )");
    return values;
  }

  std::string parse_key() { return consume_word(is_label_key(peek_word()), "a label key"); }
  std::string parse_value() {
    return consume_word(peek_word().empty() || is_label_name(peek_word()), "a label value");
  }
  std::string parse_integer() {
    return consume_word(is_label_name(peek_word()) && parse_number<std::int64_t>(peek_word()),
                        "a whole number");
  }

  std::string consume_word(bool is_valid, std::string_view expected) {
    if (!is_valid) throw_expected(expected);
    std::string word(peek_word());
    try_consume(word);
    return word;
  }

  [[nodiscard]] std::string_view peek_word() const {
    return rest_.substr(0, rest_.find_first_of(" \t\r\n=!(),<>"));
  }

  bool try_consume(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_ = trim(rest_.substr(token.size()));
    return true;
  }

  [[noreturn]] void throw_expected(std::string_view expected) const {
    throw Error("selector \"{:.200}\": expected {} at {}", text_, expected,
                rest_.empty() ? "the end" : std::format("\"{:.40}\"", rest_));
  }

  std::string_view text_;
  std::string_view rest_;
};

bool satisfies_requirement(std::span<const KeyValue> labels, const Requirement& requirement) {
  using enum Requirement::Operator;
  const auto label = std::ranges::find(labels, requirement.key, &KeyValue::key);
  if (label == labels.end()) return requirement.op == Absent || requirement.op == NotIn;
  const bool is_listed = std::ranges::contains(requirement.values, label->value);
  switch (requirement.op) {
    case Exists: return true;
    case Absent: return false;
    case In: return is_listed;
    case NotIn: return !is_listed;
    case Greater:
    case Less: break;
  }
  const auto actual = parse_number<std::int64_t>(label->value);
  const auto bound = parse_number<std::int64_t>(requirement.values.front());
  return actual && (requirement.op == Greater ? actual > bound : actual < bound);
}

}  // namespace

Selector Selector::parse(std::string_view text) {
  Selector selector;
  selector.requirements_ = SelectorParser(text).parse_requirements();
  return selector;
}

std::string Selector::text() const {
  // In the order of Requirement::Operator.
  constexpr auto kFormats =
      make_string_array("{0}", "!{0}", "{0} in ({1})", "{0} notin ({1})", "{0}>{1}", "{0}<{1}");
  std::vector<std::string> parts;
  for (const auto& [key, op, values] : requirements_) {
    const std::string list = join(values, ",");
    parts.push_back(std::vformat(kFormats[std::to_underlying(op)], std::make_format_args(key, list)));
  }
  return join(parts, ",");
}

bool Selector::matches(std::span<const KeyValue> labels) const {
  return std::ranges::all_of(requirements_, [&](const Requirement& requirement) {
    return satisfies_requirement(labels, requirement);
  });
}

}  // namespace podgc
