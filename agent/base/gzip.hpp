#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include <zlib.h>

#include "base/error.hpp"

namespace podgc {

// Adding 16 to windowBits selects the gzip format.
inline constexpr int kGzipWindowBits = MAX_WBITS + 16;

[[nodiscard]] inline std::string compress_gzip(std::string_view text) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(text.data()),
                  .avail_in = static_cast<uInt>(text.size())};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits, 8, Z_DEFAULT_STRATEGY) !=
      Z_OK)
    throw std::bad_alloc();
  std::string compressed(deflateBound(&stream, text.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(compressed.data());
  stream.avail_out = static_cast<uInt>(compressed.size());
  deflate(&stream, Z_FINISH);
  compressed.resize(stream.total_out);
  deflateEnd(&stream);
  return compressed;
}

// Incrementally decompresses a gzip stream. The input may be split at any offset.
class Gunzip {
 public:
  Gunzip() {
    if (inflateInit2(&stream_, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&stream_); }

  // Throws Error.
  void feed(std::string_view bytes, const std::function<void(std::string_view)>& on_output) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = static_cast<uInt>(bytes.size());
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(block_.data());
      stream_.avail_out = static_cast<uInt>(block_.size());
      const int result = inflate(&stream_, Z_NO_FLUSH);
      if (result < 0 && result != Z_BUF_ERROR) throw Error("invalid gzip data");
      on_output({block_.data(), block_.size() - stream_.avail_out});
    } while (stream_.avail_out == 0);
  }

 private:
  z_stream stream_{};
  std::vector<char> block_ = std::vector<char>(64 << 10);
};

}  // namespace podgc
