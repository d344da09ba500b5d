#include "config/rules.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <boost/container_hash/hash.hpp>

#include "base/abseil.hpp"
#include "model/owner.hpp"

namespace podgc {
namespace {

constexpr std::size_t kMaxRules = 1000;

bool is_alnum_or(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) || punctuation.contains(c);
  });
}

std::string parse_namespace_glob(std::string_view text) {
  text = trim(text);
  const bool is_balanced = std::ranges::count(text, '[') == std::ranges::count(text, ']');
  if (!is_balanced || !is_alnum_or(text, text.contains('[') ? "-*?[]!" : "-*?")) {
    throw Error("\"{}\" cannot match any namespace; expected one name or a glob like ci-*", text);
  }
  return to_lower(text);
}

std::string parse_owner_kind(std::string_view text) {
  text = trim(text);
  const std::vector<std::string_view> parts = split(text, '.');
  const bool has_version = parts.size() > 1 && glob_matches("v[0-9]*", to_lower(parts[1]));
  if (!is_alnum_or(text, ".-") || text.starts_with('.') || text.ends_with('.') ||
      !is_alnum_or(parts[0], "") || has_version)
    throw Error("\"{}\" is not a kind like Job or Job.batch", text);
  // A keep rule that silently matches nothing would leave pods unprotected.
  if (const std::string_view kind = expand_kind_alias(parts[0]); !kind.empty())
    throw Error("no pod's owner has the kind {}; write {}", text, kind);
  return to_lower(text);
}

template <auto Parse>
auto read_list(const Yaml& list) {
  std::vector<decltype(Parse(""))> values;
  for (const Yaml& item : list.list()) values.push_back(item.parse_with(Parse));
  return values;
}

template <std::string (*Parse)(std::string_view)>
constexpr Codec<std::vector<std::string>> kStringList{
    read_list<Parse>, [](const std::vector<std::string>& values) { return write_list(values, quote_json); }};

constexpr Codec<NameSet> kNamespaces{
    [](const Yaml& list) { return NameSet(read_list<parse_namespace_glob>(list)); },
    [](const NameSet& names) { return write_list(names.patterns(), quote_json); }};

constexpr Codec<std::vector<std::int32_t>> kExitCodes{
    read_list<parse_exit_code>, [](const std::vector<std::int32_t>& codes) {
      return write_list(codes, codec::format_plain<std::int32_t>);
    }};

Selector read_selector(const Yaml& value) {
  if (value.kind != Yaml::Kind::Scalar)
    value.fail("expected a selector in quotes, like \"app=web,tier notin (db)\"");
  return value.parse_with(Selector::parse);
}

constexpr Codec<Selector> kSelector{read_selector,
                                    [](const Selector& selector) { return quote_json(selector.text()); }};

const auto& get_match_fields() {
  static const std::array fields{
      make_field<&Match::namespaces>("namespaces", kNamespaces),
      make_field<&Match::namespace_labels>("namespaceLabels", kSelector),
      make_field<&Match::labels>("labels", kSelector),
      make_field<&Match::owner_kinds>("ownerKinds", kStringList<parse_owner_kind>),
      make_field<&Match::causes>("causes", codec::make_causes_codec()),
      make_field<&Match::reasons>("reasons", kStringList<parse_reason_glob>),
      make_field<&Match::exit_codes>("exitCodes", kExitCodes),
  };
  return fields;
}

Match read_match(const Yaml& map) {
  for (const Yaml& value : map.children) {
    if (value.kind == Yaml::Kind::Null || (value.children.empty() && trim(value.scalar).empty())) {
      // Let read_fields report the unknown key, which is the more likely mistake.
      if (!std::ranges::contains(get_match_fields(), value.key, &ConfigField<Match>::key)) break;
      value.fail("is empty, which could mean every pod or none; set a value or remove the key");
    }
  }
  Match match;
  read_fields(map, get_match_fields(), match);
  if (map.children.empty()) map.fail("is empty, which could mean every pod or none; remove the key");
  return match;
}

std::string read_rule_name(const Yaml& value) {
  std::string name(trim(value.text()));
  if (!is_alnum_or(name, "-_.") || name.size() > 63) value.fail("use at most 63 letters, digits, -, _ and .");
  return name;
}

std::size_t read_max(const Yaml& value) {
  if (value.integer() < 0) value.fail("cannot be negative; 0 keeps none");
  return static_cast<std::size_t>(value.integer());
}

std::size_t read_log_lines(const Yaml& value) {
  if (value.integer() < 0 || value.integer() > 10'000)
    value.fail("expected a number of lines from 0 to 10000");
  return static_cast<std::size_t>(value.integer());
}

constexpr Codec<Match> kMatch{read_match,
                              [](const Match& match) { return write_fields(get_match_fields(), match); }};

const auto& get_rule_fields() {
  static const std::array fields{
      make_field<&Rule::name>("name", Codec<std::string>{read_rule_name, codec::format_quoted}),
      make_field<&Rule::match>("match", kMatch),
      make_field<&Rule::exclude>("exclude", kMatch),
      make_field<&Rule::keep>("keep", codec::kEnum<Keep>),
      make_field<&Rule::ttl>("ttl", codec::kDuration),
      make_field<&Rule::max>("max", Codec<std::size_t>{read_max, codec::format_plain}),
      make_field<&Rule::per>("per", codec::kEnum<Per>),
      make_field<&Rule::min_age>("minAge", codec::kDuration),
      make_field<&Rule::wait_for_siblings>("waitForSiblings", codec::kBoolean),
      make_field<&Rule::save_logs>("saveLogs", codec::make_log_lines_codec()),
      make_field<&Rule::dry_run>("dryRun", codec::kBoolean),
  };
  return fields;
}

void validate_actions(const Yaml& map, const Rule& rule) {
  if (rule.keep) {
    for (const char* key : {"ttl", "max", "per", "minAge", "waitForSiblings"}) {
      if (const Yaml* other = map.find(key)) other->fail("cannot be used with keep, which deletes nothing");
    }
    if (rule.dry_run) map.find("dryRun")->fail("cannot be used with keep: the rule would protect nothing");
    if (rule.keep == Keep::UnlessEvicted && rule.match.causes == std::vector{Cause::Evicted}) {
      map.find("keep")->fail("unlessEvicted protects none of the evicted pods that this rule matches");
    }
    return;
  }
  if (const Yaml* per = map.find("per"); per != nullptr && !rule.max) per->fail("needs max");
  if (rule.dry_run && rule.save_logs)
    map.find("saveLogs")->fail("cannot be used with dryRun, which changes nothing");
  if (!rule.ttl && !rule.max &&
      ((!rule.min_age && !rule.wait_for_siblings && !rule.save_logs) || rule.dry_run)) {
    map.fail(std::format("rule \"{}\" has no action: set {}", rule.name,
                         rule.dry_run ? "ttl or max, which dryRun requires"
                                      : "keep, ttl, max, minAge, waitForSiblings or saveLogs"));
  }
}

std::vector<std::size_t> get_sorted_hashes(std::ranges::range auto&& items) {
  std::vector<std::size_t> hashes;
  for (const auto& item : items) hashes.push_back(boost::hash_value(item));
  std::ranges::sort(hashes);
  hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
  return hashes;
}

std::vector<std::size_t> get_selector_hashes(const Selector& selector) {
  return get_sorted_hashes(selector.requirements() |
                           std::views::transform([](const Selector::Requirement& term) {
                             return std::tie(term.key, term.op, term.values);
                           }));
}

bool includes_all(std::span<const std::size_t> superset, std::span<const std::size_t> subset) {
  // Equal lengths are common, and std::ranges::equal compiles to memcmp.
  return superset.size() == subset.size()
             ? std::ranges::equal(superset, subset)
             : superset.size() > subset.size() && std::ranges::includes(superset, subset);
}

// A Match as sorted hashes. All pairs of rules are compared, so each comparison must take linear time.
class MatchSignature {
 public:
  explicit MatchSignature(const Match& match)
      : alternatives_{get_sorted_hashes(match.causes), get_sorted_hashes(match.namespaces.patterns()),
                      get_sorted_hashes(match.owner_kinds), get_sorted_hashes(match.reasons),
                      get_sorted_hashes(match.exit_codes)},
        requirements_{get_selector_hashes(match.labels), get_selector_hashes(match.namespace_labels)} {
    if (alternatives_[0].size() == kAll<Cause>.size()) alternatives_[0].clear();
    if (std::ranges::contains(match.namespaces.patterns(), "*")) alternatives_[1].clear();
  }

  // Whether this Match certainly matches every pod that the other does.
  [[nodiscard]] bool is_superset_of(const MatchSignature& other) const {
    const auto allows = [](const Hashes& own, const Hashes& others) {
      return own.empty() || (!others.empty() && includes_all(own, others));
    };
    return std::ranges::equal(alternatives_, other.alternatives_, allows) &&
           std::ranges::equal(other.requirements_, requirements_, includes_all);
  }
  bool operator==(const MatchSignature&) const = default;

 private:
  using Hashes = std::vector<std::size_t>;

  // For each list of which a pod must match one entry. An empty list matches every pod.
  std::array<Hashes, 5> alternatives_;
  // For each selector, all of whose requirements a pod must meet.
  std::array<Hashes, 2> requirements_;
};

Rule read_rule(const Yaml& map) {
  Rule rule;
  read_fields(map, get_rule_fields(), rule);
  if (rule.name.empty()) map.fail("the rule needs a name");
  if (rule.exclude && MatchSignature(*rule.exclude).is_superset_of(MatchSignature(rule.match)))
    map.find("exclude")->fail("excludes every pod that the rule matches");
  validate_actions(map, rule);
  return rule;
}

struct RuleSignature {
  explicit RuleSignature(const Rule& rule)
      : is_keep(rule.keep), is_dry_run(rule.dry_run), match(rule.match), exclude(rule.exclude) {}

  bool is_keep;
  bool is_dry_run;
  MatchSignature match;
  std::optional<MatchSignature> exclude;
};

// Keep rules apply regardless of their position, so they neither shadow nor are shadowed.
bool shadows(const RuleSignature& earlier, const RuleSignature& later) {
  if (later.is_keep || earlier.is_keep || (earlier.is_dry_run && !later.is_dry_run)) return false;
  return (!earlier.exclude || earlier.exclude == later.exclude) && earlier.match.is_superset_of(later.match);
}

std::vector<Cause> read_causes(const Yaml& list) {
  if (list.kind == Yaml::Kind::Null) list.fail("the value is missing; write [] for none");
  std::vector<Cause> causes;
  for (const Yaml& item : list.list()) {
    const Cause cause = item.parse_with(parse_cause);
    if (!std::ranges::contains(causes, cause)) causes.push_back(cause);
  }
  return causes;
}

std::vector<Rule> read_rules(const Yaml& list) {
  if (list.list().size() > kMaxRules) list.fail("more than 1000 rules");
  std::vector<Rule> rules;
  std::vector<RuleSignature> signatures;
  for (const Yaml& map : list.list()) {
    Rule rule = read_rule(map);
    const RuleSignature& signature = signatures.emplace_back(rule);
    for (const auto& [earlier, earlier_signature] : std::views::zip(rules, signatures)) {
      if (earlier.name == rule.name) map.fail(std::format("duplicate rule name \"{}\"", rule.name));
      if (shadows(earlier_signature, signature)) {
        map.fail(std::format("rule \"{}\" can never apply: \"{}\" comes first and matches all of its pods",
                             rule.name, earlier.name));
      }
    }
    rules.push_back(std::move(rule));
  }
  return rules;
}

std::string write_rules(const std::vector<Rule>& rules) {
  return write_list(rules, [](const Rule& rule) { return write_fields(get_rule_fields(), rule); });
}

}  // namespace

Cause parse_cause(std::string_view text) {
  return parse_enum<Cause>(trim(text), "cause");
}

std::string parse_reason_glob(std::string_view text) {
  if (!is_alnum_or(trim(text), "*?-_:")) throw Error("\"{}\" is not a reason like OOMKilled or OutOf*", text);
  return to_lower(trim(text));
}

std::int32_t parse_exit_code(std::string_view text) {
  if (const auto code = parse_number<std::int32_t>(trim(text))) return *code;
  throw Error("\"{}\" is not an exit code like 137", text);
}

Codec<std::vector<Cause>> codec::make_causes_codec() {
  return {read_causes, [](const std::vector<Cause>& causes) { return write_list(causes, to_string<Cause>); }};
}

Codec<std::size_t> codec::make_log_lines_codec() {
  return {read_log_lines, format_plain};
}

Codec<std::vector<Rule>> codec::make_rules_codec() {
  return {read_rules, write_rules};
}

}  // namespace podgc
