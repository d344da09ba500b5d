#include "codec/streams.hpp"

#include <algorithm>
#include <optional>

#include <boost/endian/conversion.hpp>

#include "base/text.hpp"
#include "codec/protobuf.hpp"

namespace podgc {
namespace {

// Splits `bytes` into frames, buffering an incomplete one in `partial`. `get_size` returns the size of the
// frame that starts its argument or, if that is not yet known, a lower bound above the argument's size.
void split_frames(std::string& partial, std::string_view bytes, const auto& get_size, const auto& consume) {
  while (!bytes.empty()) {
    if (const std::size_t size = partial.empty() ? get_size(bytes) : SIZE_MAX; size <= bytes.size()) {
      consume(bytes.substr(0, size));
      bytes.remove_prefix(size);
      continue;
    }
    const std::string_view chunk = bytes.substr(0, get_size(partial) - partial.size());
    partial += chunk;
    bytes.remove_prefix(chunk.size());
    if (get_size(partial) == partial.size()) {
      consume(partial);
      partial.clear();
    }
  }
}

struct FieldHeader {
  std::uint64_t key;
  std::uint64_t data_size;
  std::size_t size;
};

// Also true if `bytes` is longer than two valid varints; decoding then fails.
bool contains_two_varints(std::string_view bytes) {
  const auto ends_varint = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
  return std::ssize(bytes) >= 2L * protozero::max_varint_length ||
         std::ranges::count_if(bytes, ends_varint) >= 2;
}

// Lists and their envelopes have only length-delimited fields.
std::optional<FieldHeader> read_field_header(std::string_view start) {
  // Nearly every read ends inside a field; an exception for each would be 20% of a list's decoding time.
  if (!contains_two_varints(start)) return std::nullopt;
  const char* next = start.begin();
  try {
    const std::uint64_t key = protozero::decode_varint(&next, start.end());
    if (key % 8 != 2) throw DecodeError("malformed list: a field has wire type {}", key % 8);
    const std::uint64_t data_size = protozero::decode_varint(&next, start.end());
    return FieldHeader{key, data_size, static_cast<std::size_t>(next - start.begin())};
  } catch (const protozero::exception& error) {
    throw DecodeError("malformed list: {}", error.what());
  }
}

std::size_t check_object_size(std::uint64_t size) {
  if (size > kMaxObjectBytes) throw DecodeError("an object of {} bytes is over the limit of 16 MiB", size);
  return size;
}

EventType parse_event_type(std::string_view name) {
  if (name == "ADDED") return EventType::Added;
  if (name == "MODIFIED") return EventType::Modified;
  if (name == "DELETED") return EventType::Deleted;
  if (name == "BOOKMARK") return EventType::Bookmark;
  if (name == "ERROR") return EventType::Error;
  throw DecodeError("unknown watch event \"{:.64}\"", name);
}

}  // namespace

void ListDecoder::feed(std::string_view bytes, const OnItem& on_item) {
  split_frames(
      partial_, bytes, [this](std::string_view start) { return get_frame_size(start); },
      [&](std::string_view frame) { consume_frame(frame, on_item); });
}

std::size_t ListDecoder::get_frame_size(std::string_view start) const {
  if (section_ == Section::Magic) return protobuf::kMagic.size();
  const auto header = read_field_header(start);
  if (!header) return start.size() + 1;
  // Descends into the field that contains the whole list instead of buffering it.
  if (section_ == Section::Envelope && header->key == protobuf::bytes(pb::Envelope::kRaw))
    return header->size;
  return header->size + check_object_size(header->data_size);
}

void ListDecoder::consume_frame(std::string_view frame, const OnItem& on_item) {
  using protobuf::bytes;
  using protobuf::find_bytes_field;
  if (section_ == Section::Magic) {
    if (frame != protobuf::kMagic) throw DecodeError("expected a {} in Kubernetes protobuf", kind_);
    section_ = Section::Envelope;
    return;
  }
  const FieldHeader header = read_field_header(frame).value_or(FieldHeader{});
  const std::string_view data = frame.substr(header.size);
  if (section_ == Section::Envelope) {
    if (header.key == bytes(pb::Envelope::kTypeMeta))
      has_expected_kind_ = find_bytes_field(data, pb::TypeMeta::kKind) == kind_;
    if (header.key != bytes(pb::Envelope::kRaw)) return;
    if (!has_expected_kind_) throw DecodeError("the response is not a {}", kind_);
    list_bytes_left_ = header.data_size;
    section_ = Section::List;
  } else if (section_ == Section::List) {
    if (frame.size() > list_bytes_left_)
      throw DecodeError("malformed list: an item exceeds the length of the list");
    list_bytes_left_ -= frame.size();
    if (header.key == bytes(pb::List::kItems)) on_item(data);
    if (header.key == bytes(pb::List::kMetadata)) {
      revision_ =
          parse_number<std::uint64_t>(find_bytes_field(data, pb::ListMeta::kResourceVersion)).value_or(0);
      continue_token_ = find_bytes_field(data, pb::ListMeta::kContinue);
    }
  }
  if (list_bytes_left_ == 0) section_ = Section::Trailer;
}

void ListDecoder::finish() const {
  if (section_ != Section::Trailer || !partial_.empty()) throw DecodeError("the list response is truncated");
  if (revision_ == 0) throw DecodeError("the list has no numeric resourceVersion");
}

void WatchDecoder::feed(std::string_view bytes, const OnEvent& on_event) {
  constexpr std::size_t kPrefixBytes = 4;
  const auto get_size = [](std::string_view start) {
    if (start.size() < kPrefixBytes) return std::size_t{kPrefixBytes};
    return kPrefixBytes + check_object_size(boost::endian::load_big_u32(
                              reinterpret_cast<const unsigned char*>(start.data())));
  };
  split_frames(partial_, bytes, get_size, [&](std::string_view frame) {
    using protobuf::find_bytes_field;
    frame.remove_prefix(kPrefixBytes);
    const EventType type = parse_event_type(find_bytes_field(frame, pb::WatchEvent::kType));
    const std::string_view body =
        find_bytes_field(find_bytes_field(frame, pb::WatchEvent::kObject), pb::RawExtension::kRaw);
    on_event(type, type == EventType::Error ? body : protobuf::unwrap_envelope(body, kind_));
  });
}

}  // namespace podgc
