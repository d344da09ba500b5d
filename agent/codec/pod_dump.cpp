#include "codec/pod_dump.hpp"

#include <algorithm>
#include <vector>

#include <rapidjson/error/en.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "codec/error.hpp"
#include "codec/objects.hpp"

namespace podgc {
namespace {

using JsonAllocator = rapidjson::Document::AllocatorType;

bool has_pod_fields(Json object) {
  const std::string_view phase = object["status"]["phase"].text();
  return object["spec"]["containers"].is_present() ||
         (object["metadata"]["namespace"].is_present() &&
          (phase == "Running" || phase == "Succeeded" || phase == "Failed"));
}

// A parsed value needs far more memory than its text, and RapidJSON crashes if an allocation fails.
void check_value_count(const char* text) {
  struct Counter : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Counter> {
    // RapidJSON's CRTP needs this name.
    // NOLINTNEXTLINE(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)
    bool Default() { return ++values <= 250'000; }
    std::size_t values = 0;
  } counter;
  rapidjson::StringStream stream(text);
  if (rapidjson::Reader().Parse<kSafeJson | rapidjson::kParseStopWhenDoneFlag>(stream, counter).Code() ==
      rapidjson::kParseErrorTermination)
    throw DecodeError("an object has more than 250,000 values");
}

class DumpSink {
 public:
  explicit DumpSink(const std::function<void(const PodView&)>& on_pod) : on_pod_(on_pod) {}

  void add_item(Json object) {
    // The server omits the kind of list items, and the list's kind may follow them.
    const bool has_kind = object["kind"].is_present();
    if (has_kind ? object["kind"].text() == "Pod" : has_pod_fields(object)) {
      decode_pod_json(object, view_);
      on_pod_(view_);
    } else {
      ++skipped_count_;
      has_kindless_non_pod_ = has_kindless_non_pod_ || !has_kind;
    }
  }

  void add_document(Json object) {
    ++document_count_;
    const std::string_view kind = object["kind"].text();
    const bool is_list = kind.ends_with("List") && object.has("items");
    // kubectl prints a list's kind after its items, so this also detects a truncated YAML file.
    const bool is_object = object["metadata"]["name"].is_present() && !kind.empty() && !object.has("items");
    if (kind == "Pod" || is_object) return add_item(object);
    if (!is_list || (object["items"].is_present() && !object["items"].is_array()))
      throw DecodeError("expected the whole output of kubectl get pods -o json or -o yaml");
    const bool has_kindless_non_pod = std::exchange(has_kindless_non_pod_, false);
    if (kind != "List" && kind != "PodList") return;
    if (has_kindless_non_pod) throw DecodeError("an item of the list has no kind, and is not a pod");
    if (const Json page = object["metadata"];
        !page["continue"].text().empty() || page["remainingItemCount"].integer() > 0) {
      throw DecodeError(
          "the list is incomplete: it is one page of several, and limits would count only a part of the "
          "pods. Dump them with kubectl get pods -A -o json");
    }
  }

  [[nodiscard]] std::size_t get_skipped_count() const { return skipped_count_; }
  [[nodiscard]] bool empty() const { return document_count_ == 0; }

 private:
  const std::function<void(const PodView&)>& on_pod_;
  PodView view_;
  std::size_t document_count_ = 0;
  std::size_t skipped_count_ = 0;
  bool has_kindless_non_pod_ = false;
};

// A sliding buffer over the input. Always NUL-terminated, as rapidjson::StringStream requires.
class ReadBuffer {
 public:
  explicit ReadBuffer(const ByteSource& read) : read_(read) { extend(); }

  [[nodiscard]] std::string_view text() const { return {buffer_.data() + begin_, end_ - begin_}; }
  void skip(std::size_t size) { begin_ += size; }

  // False at the end of the input.
  bool extend() {
    if (text().size() > kMaxObjectBytes) throw DecodeError("an object is larger than 16 MiB");
    lines_before_ = get_line_number();
    std::copy(text().begin(), text().end(), buffer_.begin());
    end_ -= std::exchange(begin_, 0);
    const std::size_t old_size = end_;
    const std::size_t target_size = old_size + std::max(old_size, kBlockBytes);
    buffer_.resize(std::max(buffer_.size(), target_size + kSimdPadding));
    while (end_ < target_size) {
      const std::size_t size = read_({buffer_.data() + end_, target_size - end_});
      if (size == 0) break;
      end_ += size;
    }
    buffer_[end_] = '\0';
    return end_ > old_size;
  }

  [[nodiscard]] std::size_t get_line_number() const {
    std::size_t lines = lines_before_;
    const std::string_view before(buffer_.data(), begin_);
    for (std::size_t index = 0; (index = before.find('\n', index)) != std::string_view::npos; ++index)
      ++lines;
    return lines;
  }

 private:
  static constexpr std::size_t kBlockBytes = 256 << 10;

  const ByteSource& read_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t lines_before_ = 1;
};

// Tokenizes the top-level object and its `items` array, and parses each value in them with RapidJSON.
class JsonDumpReader {
 public:
  JsonDumpReader(ReadBuffer& input, DumpSink& sink) : input_(input), sink_(sink) {}

  void read() {
    while (peek() != '\0' || !input_.text().empty()) read_document();
  }

 private:
  void read_document() {
    rapidjson::Document object(rapidjson::kObjectType);
    JsonAllocator& allocator = object.GetAllocator();
    for_each_element('{', '}', [&] {
      rapidjson::Value key = parse_value(allocator);
      if (!key.IsString()) throw DecodeError("malformed JSON: expected a key");
      expect(':');
      rapidjson::Value value =
          Json(key).text() == "items" && peek() == '[' ? read_items() : parse_value(allocator);
      object.AddMember(key, value, allocator);
      if (allocator.Size() > 4 * kMaxObjectBytes) throw DecodeError("an object is larger than 16 MiB");
    });
    sink_.add_document(object);
  }

  rapidjson::Value read_items() {
    for_each_element('[', ']', [&] {
      JsonAllocator allocator(item_buffer_.data(), item_buffer_.size());
      sink_.add_item(parse_value(allocator));
    });
    return rapidjson::Value(rapidjson::kArrayType);
  }

  void for_each_element(char open, char close, const auto& read_element) {
    expect(open);
    for (bool is_first = true; peek() != close; is_first = false) {
      if (!is_first) expect(',');
      read_element();
    }
    input_.skip(1);
  }

  rapidjson::Value parse_value(JsonAllocator& allocator) {
    while (true) {
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the buffer is NUL-terminated
      if (input_.text().size() > (1U << 20U)) check_value_count(input_.text().data());
      rapidjson::Document value(&allocator);
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the buffer is NUL-terminated
      rapidjson::StringStream stream(input_.text().data());
      value.ParseStream<kSafeJson | rapidjson::kParseStopWhenDoneFlag>(stream);
      // A value that reaches the end of the buffer may continue in unread input.
      const std::size_t end_offset = value.HasParseError() ? value.GetErrorOffset() : stream.Tell();
      const bool may_continue = value.HasParseError() || end_offset == input_.text().size();
      if (may_continue && !input_.text().substr(end_offset).contains('\n') && input_.extend()) continue;
      input_.skip(end_offset);
      if (!value.HasParseError()) return std::move(static_cast<rapidjson::Value&>(value));
      if (input_.text().starts_with(']') || input_.text().starts_with('}')) {
        throw DecodeError("malformed JSON: missing value or trailing comma");
      }
      throw DecodeError("malformed JSON: {}", rapidjson::GetParseError_En(value.GetParseError()));
    }
  }

  // The next non-whitespace character, or NUL at EOF.
  char peek() {
    do {
      input_.skip(std::min(input_.text().find_first_not_of(" \t\r\n"), input_.text().size()));
    } while (input_.text().empty() && input_.extend());
    return input_.text().empty() ? '\0' : input_.text().front();
  }

  void expect(char expected) {
    if (peek() != expected) {
      throw DecodeError("malformed JSON: expected '{}'{}", expected,
                        input_.text().empty() ? ", but the file ends" : "");
    }
    input_.skip(1);
  }

  ReadBuffer& input_;
  DumpSink& sink_;
  std::vector<char> item_buffer_ = std::vector<char>(256 << 10);
};

rapidjson::Value to_json(const Yaml& node, JsonAllocator& allocator) {
  using rapidjson::StringRef;
  using rapidjson::Value;
  if (node.kind == Yaml::Kind::Null) return {};
  if (node.kind == Yaml::Kind::Scalar) return Value(StringRef(node.scalar.data(), node.scalar.size()));
  Value value(node.kind == Yaml::Kind::List ? rapidjson::kArrayType : rapidjson::kObjectType);
  for (const Yaml& child : node.children) {
    if (value.IsArray()) {
      value.PushBack(to_json(child, allocator), allocator);
    } else {
      value.AddMember(StringRef(child.key.data(), child.key.size()), to_json(child, allocator), allocator);
    }
  }
  return value;
}

void read_yaml_dump(ReadBuffer& input, const std::string& file_name, DumpSink& sink) {
  const ByteSource read = [&](std::span<char> buffer) {
    if (input.text().empty()) input.extend();
    const std::size_t size = input.text().copy(buffer.data(), buffer.size());
    input.skip(size);
    return size;
  };
  const auto make_visitor = [&](void (DumpSink::*method)(Json)) {
    return [&sink, method](const Yaml& node) {
      try {
        JsonAllocator allocator;
        (sink.*method)(to_json(node, allocator));
      } catch (const DecodeError& error) {
        node.fail(error.what());
      }
    };
  };
  stream_yaml(read, file_name, make_visitor(&DumpSink::add_item), make_visitor(&DumpSink::add_document));
}

void read_json_or_yaml_dump(const ByteSource& read, const std::string& file_name, DumpSink& sink) {
  ReadBuffer input(read);
  constexpr std::size_t kTarMagicOffset = 257;
  if (input.text().size() > kTarMagicOffset && input.text().substr(kTarMagicOffset).starts_with("ustar"))
    throw Error("{}: is a tar archive; extract it and pass the directory", file_name);
  input.skip(input.text().size() - strip_bom(input.text()).size());
  // The YAML parser also reads JSON, including UTF-16, but is far slower.
  if (!trim(input.text()).starts_with('{')) return read_yaml_dump(input, file_name, sink);
  try {
    JsonDumpReader(input, sink).read();
  } catch (const DecodeError& error) {
    throw Error("{}:{}: {}", file_name, input.get_line_number(), error.what());
  }
}

}  // namespace

std::size_t read_pod_dump(const ByteSource& read, const std::string& file_name,
                          const std::function<void(const PodView&)>& on_pod) {
  bool has_logs = false;
  bool has_no_break_space = false;
  const ByteSource inspecting_source = [&](std::span<char> buffer) {
    const std::size_t size = read(buffer);
    has_logs = has_logs || std::string_view(buffer.data(), size).contains("==== START logs for container ");
    has_no_break_space = has_no_break_space || std::string_view(buffer.data(), size).contains(kNoBreakSpace);
    return size;
  };
  DumpSink sink(on_pod);
  try {
    read_json_or_yaml_dump(inspecting_source, file_name, sink);
  } catch (const Error& error) {
    // Logs cannot be skipped safely: a tenant could forge the end marker, followed by fake pods.
    if (has_logs)
      throw Error(
          "{}: contains container logs; run kubectl cluster-info dump with --output-directory, and "
          "pass that directory",
          file_name);
    if (has_no_break_space && !std::string_view(error.what()).contains("U+00A0"))
      throw Error("{}; the file has a no-break space (U+00A0)", error.what());
    throw;
  }
  if (sink.empty())
    throw Error("{}: empty; expected the output of kubectl get pods -o json or -o yaml", file_name);
  return sink.get_skipped_count();
}

}  // namespace podgc
