#include "policy/pod_entry.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

namespace podgc {
namespace {

// A uid is opaque, but nearly always a UUID, which takes 16 bytes in place of 36.
using PackedUuid = std::array<char, 16>;
// The uid_size_ of a packed UUID. check_pod_name rejects a uid of this size.
constexpr std::uint8_t kPacked = UINT8_MAX;
constexpr std::string_view kUuidTemplate = "00000000-0000-0000-0000-000000000000";
constexpr std::array<std::size_t, 16> kPairOffsets{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34};
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr auto kHexValues = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(0xff);
  for (std::uint8_t i = 0; i < 16; ++i) values[static_cast<std::uint8_t>(kHexDigits[i])] = i;
  return values;
}();

std::optional<PackedUuid> pack_uuid(std::string_view uid) {
  if (uid.size() != kUuidTemplate.size() || uid[8] != '-' || uid[13] != '-' || uid[18] != '-' ||
      uid[23] != '-') {
    return std::nullopt;
  }
  PackedUuid packed{};
  for (std::size_t i = 0; i < packed.size(); ++i) {
    const unsigned high = kHexValues[static_cast<std::uint8_t>(uid[kPairOffsets[i]])];
    const unsigned low = kHexValues[static_cast<std::uint8_t>(uid[kPairOffsets[i] + 1])];
    if ((high | low) > 15) return std::nullopt;
    packed[i] = static_cast<char>(high << 4U | low);
  }
  return packed;
}

#ifdef __SANITIZE_ADDRESS__
constexpr bool kUsesPools = false;  // a pool would hide a use after free
#else
constexpr bool kUsesPools = true;
#endif

}  // namespace

boost::pool<>& PodAllocator::get_pool(std::size_t bytes) {
  constexpr std::size_t kEntriesPerBlock = 128;
  const std::size_t size = (bytes + alignof(PodEntry) - 1) / alignof(PodEntry) * alignof(PodEntry);
  return pools_.try_emplace(size, size, kEntriesPerBlock, kEntriesPerBlock).first->second;
}

PodEntry& PodAllocator::create(InternedString ns, std::string_view name, std::string_view uid) {
  const auto packed = pack_uuid(uid);
  if (packed) uid = std::string_view(*packed);
  const std::size_t bytes = sizeof(PodEntry) + name.size() + uid.size();
  char* const memory = static_cast<char*>(kUsesPools ? get_pool(bytes).malloc() : ::operator new(bytes));
  if (memory == nullptr) throw std::bad_alloc();
  std::ranges::copy(uid, std::ranges::copy(name, memory + sizeof(PodEntry)).out);
  return *::new (memory) PodEntry(std::move(ns), name.size(), packed ? kPacked : uid.size());
}

void PodAllocator::destroy(PodEntry& pod) {
  const std::size_t bytes = sizeof(PodEntry) + pod.name().size() + pod.get_stored_uid().size();
  std::destroy_at(&pod);
  kUsesPools ? get_pool(bytes).free(&pod) : ::operator delete(&pod);
}

std::string_view PodEntry::get_stored_uid() const {
  return {get_trailing_bytes() + name_size_, uid_size_ == kPacked ? sizeof(PackedUuid) : uid_size_};
}

std::string PodEntry::uid() const {
  if (uid_size_ != kPacked) return std::string(get_stored_uid());
  std::string text(kUuidTemplate);
  for (std::size_t i = 0; i < kPairOffsets.size(); ++i) {
    const auto byte = static_cast<std::uint8_t>(get_stored_uid()[i]);
    text[kPairOffsets[i]] = kHexDigits[byte >> 4U];
    text[kPairOffsets[i] + 1] = kHexDigits[byte & 15U];
  }
  return text;
}

bool PodEntry::has_uid(std::string_view uid) const {
  const auto packed = pack_uuid(uid);
  return packed.has_value() == (uid_size_ == kPacked) &&
         get_stored_uid() == (packed ? std::string_view(*packed) : uid);
}

}  // namespace podgc
