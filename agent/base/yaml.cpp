#include "base/yaml.hpp"

#include <algorithm>
#include <exception>
#include <map>
#include <optional>
#include <set>

#include <yaml.h>

#include "base/json.hpp"
#include "base/text.hpp"

namespace podgc {
namespace {

constexpr std::size_t kMaxNestingDepth = 64;
constexpr std::size_t kMaxValues = 250'000;
constexpr std::size_t kMaxTextBytes = 16 << 20;

void reject_duplicate_keys(const Yaml& map) {
  // Fast path: Kubernetes prints keys in sorted order.
  if (std::ranges::adjacent_find(map.children, std::greater_equal(), &Yaml::key) == map.children.end())
    return;
  std::set<std::string_view> seen;
  for (const Yaml& child : map.children) {
    if (!seen.insert(child.key).second)
      throw Error("{}:{}: key \"{}\" is repeated", *map.file, child.line, child.key);
  }
}

// Resolves the merge key "<<". Keys of `map` take precedence, then those of earlier merge sources.
void resolve_merge_key(Yaml& map) {
  const auto merge_entry = std::ranges::find(map.children, "<<", &Yaml::key);
  Yaml merged = std::move(*merge_entry);
  map.children.erase(merge_entry);
  std::set<std::string> seen;
  for (const Yaml& child : map.children) seen.insert(child.key);
  for (Yaml& source : merged.kind == Yaml::Kind::Map || merged.kind == Yaml::Kind::Scalar
                          ? std::span(&merged, 1)
                          : merged.children) {
    if (source.kind != Yaml::Kind::Map) merged.fail("expected a map or a list of maps");
    for (Yaml& child : source.children) {
      if (seen.insert(child.key).second) map.children.push_back(std::move(child));
    }
  }
}

class TreeBuilder {
 public:
  TreeBuilder(const ByteSource& read, const std::string& file_name, YamlVisitor on_item = nullptr)
      : read_(read), file_(std::make_shared<std::string>(file_name)), on_item_(std::move(on_item)) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input(&parser_, &TreeBuilder::read_input, this);
  }
  TreeBuilder(const TreeBuilder&) = delete;
  TreeBuilder& operator=(const TreeBuilder&) = delete;
  ~TreeBuilder() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  // Skips empty documents.
  std::optional<Yaml> read_document() {
    while (advance() != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      anchors_.clear();
      usage_ = anchor_usage_ = {};
      advance();
      Yaml document = read_value(0);
      // A no-break space after each colon makes a whole mapping parse as one scalar.
      if (document.scalar.contains(kNoBreakSpace))
        document.fail("the file has a no-break space (U+00A0); use a plain space");
      if (document.kind != Yaml::Kind::Null) return document;
    }
    return std::nullopt;
  }

  [[nodiscard]] Yaml make_located_node() const { return {.file = file_, .line = event_.start_mark.line + 1}; }

 private:
  struct Usage {
    std::size_t values = 0;
    std::size_t text_bytes = 0;
  };

  static int read_input(void* data, unsigned char* buffer, std::size_t size, std::size_t* bytes_read) {
    auto& self = *static_cast<TreeBuilder*>(data);
    try {
      char* const bytes = reinterpret_cast<char*>(buffer);
      *bytes_read = self.read_({bytes, size});
      self.input_bytes_ += *bytes_read;
      if (std::string_view(bytes, *bytes_read).contains(kNoBreakSpace)) self.has_no_break_space_ = true;
      self.unparsed_bytes_ += *bytes_read;
      if (self.unparsed_bytes_ > kMaxTextBytes)
        self.make_located_node().fail("a value is larger than 16 MiB");
      return 1;
    } catch (...) {  // Exceptions must not unwind through C.
      self.read_error_ = std::current_exception();
      return 0;
    }
  }

  yaml_event_type_t advance() {
    yaml_event_delete(&event_);
    unparsed_bytes_ = 0;
    if (yaml_parser_parse(&parser_, &event_) != 0) return event_.type;
    if (read_error_) std::rethrow_exception(read_error_);
    if (parser_.error == YAML_READER_ERROR) {
      throw Error("{}: {} at byte {}; save the file as UTF-8", *file_, parser_.problem,
                  parser_.problem_offset);
    }
    throw Error("{}:{}: {}", *file_, parser_.problem_mark.line + 1, describe_syntax_error());
  }

  // libyaml's message does not name the invalid characters that are common in text pasted from a web page.
  [[nodiscard]] std::string describe_syntax_error() const {
    const auto next = parser_.buffer.pointer < parser_.buffer.last ? *parser_.buffer.pointer : 0;
    if (next == '\t') return "YAML does not allow a tab here; use spaces";
    if (next == '`') return "YAML does not allow a ` here; is it a Markdown fence?";
    return std::format("{}{}", parser_.problem,
                       has_no_break_space_ ? "; the file has a no-break space (U+00A0)" : "");
  }

  static std::string copy_c_string(const yaml_char_t* text) {
    return text != nullptr ? reinterpret_cast<const char*>(text) : "";
  }

  void add_usage(const Yaml& node, std::size_t depth, std::string_view message_suffix = "") {
    usage_.text_bytes += node.scalar.size() + node.key.size();
    if (depth > kMaxNestingDepth) make_located_node().fail("nested more than 64 deep");
    if (++usage_.values > kMaxValues)
      make_located_node().fail(std::format("more than 250,000 values{}", message_suffix));
    if (usage_.text_bytes > kMaxTextBytes)
      make_located_node().fail(std::format("more than 16 MiB of text{}", message_suffix));
    for (const Yaml& child : node.children) add_usage(child, depth + 1, message_suffix);
  }

  // An alias is expanded by copying. The total expansion is limited relative to input_bytes_.
  void add_alias_usage(const Yaml& target, std::size_t depth) {
    constexpr std::size_t kBytesPerValue = 64;
    constexpr std::size_t kMaxValuesPerInputByte = 10;
    const Usage before = usage_;
    add_usage(target, depth);
    alias_cost_ += usage_.values - before.values + ((usage_.text_bytes - before.text_bytes) / kBytesPerValue);
    if (alias_cost_ > (4 * kMaxValues) + (kMaxValuesPerInputByte * input_bytes_))
      make_located_node().fail("aliases expand to more than 10 values for each byte of the file");
  }

  Yaml read_value(std::size_t depth, bool is_streamed = false) {
    Yaml node = make_located_node();
    std::string anchor;
    if (event_.type == YAML_ALIAS_EVENT) {
      const auto target = anchors_.find(copy_c_string(event_.data.alias.anchor));
      if (target == anchors_.end()) node.fail("unknown alias; put quotes around text that starts with *");
      add_alias_usage(target->second, depth);
      return target->second;
    }
    if (event_.type == YAML_SCALAR_EVENT) {
      anchor = copy_c_string(event_.data.scalar.anchor);
      read_scalar(node);
      add_usage(node, depth);
    } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
      anchor = copy_c_string(event_.data.sequence_start.anchor);
      add_usage(node, depth);
      read_list(node, depth, is_streamed);
    } else {
      anchor = copy_c_string(event_.data.mapping_start.anchor);
      add_usage(node, depth);
      read_map(node, depth);
    }
    if (!anchor.empty()) {
      // An anchor outlives the item that defines it, so anchors are counted separately.
      std::swap(usage_, anchor_usage_);
      add_usage(node, depth, " in anchors");
      std::swap(usage_, anchor_usage_);
      anchors_[anchor] = node;
    }
    return node;
  }

  void read_scalar(Yaml& node) const {
    const auto& scalar = event_.data.scalar;
    // An unquoted selector such as `!canary` would be silently parsed as a tag.
    if (scalar.tag != nullptr && scalar.tag[0] == '!') node.fail("put quotes around text that starts with !");
    node.scalar.assign(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const bool is_null =
        scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        (node.scalar.empty() || node.scalar == "~" || equal_ignoring_case(node.scalar, "null"));
    node.is_quoted = scalar.style != YAML_PLAIN_SCALAR_STYLE;
    node.kind = is_null ? Yaml::Kind::Null : Yaml::Kind::Scalar;
  }

  void read_list(Yaml& node, std::size_t depth, bool is_streamed) {
    node.kind = Yaml::Kind::List;
    while (advance() != YAML_SEQUENCE_END_EVENT) {
      const Usage before = usage_;
      Yaml item = read_value(depth + 1);
      if (is_streamed) {
        on_item_(item);
        usage_ = before;
      } else {
        node.children.push_back(std::move(item));
      }
    }
  }

  void read_map(Yaml& node, std::size_t depth) {
    node.kind = Yaml::Kind::Map;
    node.children.reserve(4);
    bool has_merge = false;
    while (advance() != YAML_MAPPING_END_EVENT) {
      Yaml key = read_value(depth + 1);
      if (key.kind > Yaml::Kind::Scalar) key.fail("a key must be plain text");
      if (!key.is_quoted && (key.scalar.starts_with(kNoBreakSpace) || key.scalar.ends_with(kNoBreakSpace)))
        key.fail(std::format("key \"{:.64}\" has a no-break space (U+00A0); use a plain space", key.scalar));
      advance();
      Yaml& child =
          node.children.emplace_back(read_value(depth + 1, depth == 0 && on_item_ && key.scalar == "items"));
      has_merge = has_merge || (key.scalar == "<<" && !key.is_quoted);
      child.key = std::move(key.scalar);
      child.line = key.line;
    }
    reject_duplicate_keys(node);
    if (has_merge) resolve_merge_key(node);
  }

  const ByteSource& read_;
  std::shared_ptr<const std::string> file_;
  YamlVisitor on_item_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::exception_ptr read_error_;
  std::map<std::string, Yaml> anchors_;
  Usage usage_;
  Usage anchor_usage_;
  std::size_t alias_cost_ = 0;
  std::size_t input_bytes_ = 0;
  std::size_t unparsed_bytes_ = 0;
  bool has_no_break_space_ = false;
};

void write_json(const Yaml& node, JsonEmitter& writer) {
  if (node.kind == Yaml::Kind::Null) {
    writer.Null();
  } else if (node.kind == Yaml::Kind::Scalar && !node.is_quoted && is_json(node.scalar)) {
    writer.RawValue(node.scalar.data(), node.scalar.size(), rapidjson::kNumberType);
  } else if (node.kind == Yaml::Kind::Scalar) {
    write_json_string(writer, node.scalar);
  } else {
    const bool is_map = node.kind == Yaml::Kind::Map;
    is_map ? writer.StartObject() : writer.StartArray();
    for (const Yaml& child : node.children) {
      if (is_map) write_json_string(writer, child.key);
      write_json(child, writer);
    }
    is_map ? writer.EndObject() : writer.EndArray();
  }
}

}  // namespace

std::string convert_to_json(const Yaml& value) {
  rapidjson::StringBuffer buffer;
  JsonEmitter writer(buffer);
  write_json(value, writer);
  return {buffer.GetString(), buffer.GetSize()};
}

const Yaml* Yaml::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Yaml::key);
  return kind == Kind::Map && found != children.end() ? &*found : nullptr;
}

const std::string& Yaml::text() const {
  if (kind == Kind::Null) fail("the value is missing");
  if (kind != Kind::Scalar) fail("expected a single value");
  return scalar;
}

bool Yaml::boolean() const {
  const std::string word = to_lower(trim(text()));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  fail(std::format("\"{}\" is neither true nor false", scalar));
}

std::int64_t Yaml::integer() const {
  const std::string_view digits = trim(text());
  const auto value = parse_number<std::int64_t>(digits);
  // YAML versions disagree on whether 010 is eight or ten.
  if (!value || std::to_string(*value) != digits) {
    fail(std::format("\"{}\" is not a whole number in plain digits, without leading zeros", scalar));
  }
  return *value;
}

std::span<const Yaml> Yaml::list() const {
  if (kind == Kind::Map) fail("expected a list, each entry starting with \"- \"");
  return kind == Kind::Scalar ? std::span(this, 1) : std::span(children);
}

void Yaml::require_known_keys(std::span<const std::string_view> known_keys) const {
  if (kind != Kind::Map && kind != Kind::Null) fail("expected keys with values, as in \"key: value\"");
  for (const Yaml& child : children) {
    if (!std::ranges::contains(known_keys, child.key)) {
      throw Error("{}:{}: unknown key \"{}\"; the nearest known key is \"{}\"", *file, child.line, child.key,
                  find_nearest(child.key, known_keys));
    }
  }
}

void Yaml::fail(std::string_view cause) const {
  if (!file) throw Error("{}", cause);
  throw Error("{}:{}: {}{}{}", *file, line, key, key.empty() ? "" : ": ", cause);
}

ByteSource make_byte_source(std::string_view text) {
  return [text](std::span<char> buffer) mutable {
    const std::size_t size = text.copy(buffer.data(), buffer.size());
    text.remove_prefix(size);
    return size;
  };
}

Yaml parse_yaml(std::string_view text, const std::string& file_name) {
  const ByteSource read = make_byte_source(text);
  TreeBuilder builder(read, file_name);
  std::optional<Yaml> document = builder.read_document();
  if (!document) return builder.make_located_node();
  if (const auto second = builder.read_document()) second->fail("a second YAML document; remove the \"---\"");
  return std::move(*document);
}

void stream_yaml(const ByteSource& read, const std::string& file_name, const YamlVisitor& on_item,
                 const YamlVisitor& on_document) {
  TreeBuilder builder(read, file_name, on_item);
  while (const auto document = builder.read_document()) on_document(*document);
}

}  // namespace podgc
