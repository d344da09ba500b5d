#include "codec/streams.hpp"

#include "codec/status.hpp"
#include "support/generate.hpp"
#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

using Messages = std::vector<std::string>;

Messages encode_sample_pods() {
  return {encode(ended("small")), encode(ended("large", Cause::Evicted).with_size(2600)),
          encode(pod("live"))};
}

std::string encode_watch_frames(const Messages& pods) {
  std::string bytes;
  for (const std::string& message : pods)
    bytes += encode_watch_frame("MODIFIED", wrap_in_envelope("Pod", message));
  return bytes;
}

Messages read_list(const std::vector<std::string_view>& chunks) {
  Messages items;
  ListDecoder decoder("Pod");
  for (const std::string_view chunk : chunks)
    decoder.feed(chunk, [&](std::string_view item) { items.emplace_back(item); });
  decoder.finish();
  EXPECT_EQ(decoder.revision(), 42U);
  EXPECT_EQ(decoder.continue_token(), "more");
  return items;
}

Messages read_watch(const std::vector<std::string_view>& chunks) {
  Messages items;
  WatchDecoder decoder("Pod");
  for (const std::string_view chunk : chunks)
    decoder.feed(chunk, [&](EventType, std::string_view item) { items.emplace_back(item); });
  return items;
}

TEST(StreamDecoderTest, ResultIsIndependentOfChunkBoundaries) {
  const Messages pods = encode_sample_pods();
  SeededRandom rng(1);
  for (const auto& [body, read] : {std::pair(encode_list("Pod", pods, 42, "more"), &read_list),
                                   {encode_watch_frames(pods), &read_watch}}) {
    const std::string_view bytes = body;
    for (std::size_t split_offset = 0; split_offset <= bytes.size(); ++split_offset)
      ASSERT_EQ(read({bytes.substr(0, split_offset), bytes.substr(split_offset)}), pods) << split_offset;
    for (std::size_t max_chunk_size = 1; max_chunk_size < 300; ++max_chunk_size) {
      std::vector<std::string_view> chunks;
      for (std::size_t offset = 0; offset < bytes.size(); offset += chunks.back().size())
        chunks.push_back(bytes.substr(offset, 1 + rng.draw_index(max_chunk_size)));
      ASSERT_EQ(read(chunks), pods) << max_chunk_size;
    }
  }
}

TEST(StreamDecoderTest, RejectsTruncatedList) {
  const Messages pods = encode_sample_pods();
  const std::string body = encode_list("Pod", pods, 42, "more");
  const std::size_t end_of_items = body.find(pods.back()) + pods.back().size();
  for (std::size_t size = 0; size < end_of_items; ++size) {
    ASSERT_EQ(get_error_message([&] { return read_list({body.substr(0, size)}); }),
              "the list response is truncated")
        << size;
  }
}

TEST(StreamDecoderTest, RejectsMalformedOrOversizedInputBeforeBuffering) {
  const auto get_watch_error = [](const std::string& bytes) {
    return get_error_message([&] { return read_watch({bytes}); });
  };
  EXPECT_THAT(get_watch_error(std::string("\x01\x00\x00\x01", 4)), HasSubstr("over the limit of 16 MiB"));
  EXPECT_THAT(get_watch_error(R"({"type":"ADDED"})"), HasSubstr("over the limit"));
  EXPECT_THAT(get_watch_error(std::string("\0\0\0\2\x0a\x7f", 6)), HasSubstr("malformed protobuf"));
  EXPECT_THAT(get_watch_error(encode_watch_frame("RENAMED", wrap_in_envelope("Pod", ""))),
              HasSubstr("unknown watch event"));
  EXPECT_THAT(get_watch_error(encode_watch_frame("ADDED", wrap_in_envelope("Node", ""))),
              HasSubstr("expected a Pod"));
  EXPECT_THAT(read_watch({encode_watch_frames(encode_sample_pods()).substr(0, 50)}), IsEmpty())
      << "a partial frame must produce no event";

  const auto get_list_error = [](const std::string& bytes) {
    return get_error_message([&] { return read_list({bytes}); });
  };
  EXPECT_THAT(get_list_error("<html>Sign in</html>"), HasSubstr("expected a PodList"));
  EXPECT_THAT(get_list_error(encode_list("Node", {}, 42)), HasSubstr("not a PodList"));
  EXPECT_THAT(get_list_error(std::string("k8s\0\x0a\xff\xff\xff\xff\x0f", 10)), HasSubstr("over the limit"));
}

TEST(PodDecodingTest, RequiresValidNameUidAndResourceVersion) {
  const auto get_decode_error = [](const auto& change) {
    PodSpec spec = ended("p");
    change(spec);
    PodView view;
    return get_error_message([&] { decode_pod(encode(spec), view); });
  };
  // An empty name would turn a DELETE into a DeleteCollection.
  for (const char* name : {"", ".", "..", "a/b"}) {
    EXPECT_THAT(get_decode_error([&](PodSpec& spec) { spec.name = name; }), HasSubstr("is not a pod's"))
        << name;
    EXPECT_THAT(get_decode_error([&](PodSpec& spec) { spec.ns = name; }), HasSubstr("is not a pod's"))
        << name;
  }
  EXPECT_THAT(get_decode_error([](PodSpec& spec) { spec.uid.clear(); }), HasSubstr("lacks a uid"));
  EXPECT_THAT(get_decode_error([](PodSpec& spec) { spec.version = 0; }), HasSubstr("resourceVersion"));
}

TEST(PodDecodingTest, SkipsUnknownFieldsAndWrongWireTypes) {
  const std::string message = encode(ended("p")) +
                              "\x18\x05"
                              "\x0d"
                              "1234"
                              "\xfa\x01\x01x";
  PodView view;
  decode_pod(message, view);
  EXPECT_EQ(view.name, "p");
  EXPECT_EQ(view.phase, "Failed");
}

TEST(StatusDecodingTest, ReadsProtobufJsonAndPlainText) {
  for (
      const std::string& body :
      {encode_status(404, "NotFound", "no", "pods", "p"),
       std::string(
           R"({"kind":"Status","code":404,"reason":"NotFound","message":"no","details":{"kind":"pods","name":"p"}})")}) {
    const Status status = decode_status(body);
    EXPECT_EQ(std::tie(status.code, status.reason, status.message, status.kind, status.name),
              std::tuple(404, "NotFound", "no", "pods", "p"));
  }
  EXPECT_EQ(decode_status("Too many requests\n").message, "Too many requests");
  EXPECT_EQ(decode_status(std::string("k8s\0\x0a\x7f", 6)).reason, "");
}

}  // namespace
}  // namespace podgc::test
