#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace podgc {

// Both decoders accept input split at any offset, copy only objects that span chunks, and throw DecodeError.

// One page of a list.
class ListDecoder {
 public:
  using OnItem = std::function<void(std::string_view message)>;

  explicit ListDecoder(std::string_view item_kind) : kind_(std::string(item_kind) + "List") {}

  void feed(std::string_view bytes, const OnItem& on_item);
  // Throws unless the whole page was fed.
  void finish() const;

  [[nodiscard]] std::uint64_t revision() const { return revision_; }
  [[nodiscard]] const std::string& continue_token() const { return continue_token_; }

 private:
  enum class Section : std::uint8_t { Magic, Envelope, List, Trailer };

  [[nodiscard]] std::size_t get_frame_size(std::string_view start) const;
  void consume_frame(std::string_view frame, const OnItem& on_item);

  std::string kind_;
  Section section_ = Section::Magic;
  bool has_expected_kind_ = false;
  std::uint64_t list_bytes_left_ = 0;
  std::string partial_;
  std::uint64_t revision_ = 0;
  std::string continue_token_;
};

enum class EventType : std::uint8_t { Added, Modified, Deleted, Bookmark, Error };

class WatchDecoder {
 public:
  // `object` is a message without its envelope; for EventType::Error it is a body for decode_status.
  using OnEvent = std::function<void(EventType, std::string_view object)>;

  explicit WatchDecoder(std::string_view kind) : kind_(kind) {}

  void feed(std::string_view bytes, const OnEvent& on_event);

 private:
  std::string kind_;
  std::string partial_;
};

}  // namespace podgc
