#include "cache/informer.hpp"

#include "codec/objects.hpp"
#include "support/encode.hpp"
#include "support/logs.hpp"
#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

class InformerTest : public testing::Test, ResourceEventHandler {
 protected:
  InformerTest() {
    clock.observe(kNoon, kStart, kStart);
    informer.set_running(true);
  }

  // Waits for the next request, and returns its query.
  std::string poll_request() {
    for (;;) {
      informer.advance(now);
      PollContext context(now);
      const auto action = informer.poll(context);
      if (!action) {
        now = context.get_next_deadline();
      } else if (const auto* pending = std::get_if<PendingRequest>(&*action)) {
        return std::string(split(pending->request.target, '?').back());
      } else {
        end_request(Response::make_failure(TransportError::Cancelled, ""));
      }
    }
  }

  // The same, and sends the head and `body` of a successful response.
  std::string begin_request(std::string_view body = {}) {
    std::string query = poll_request();
    EXPECT_TRUE(informer.may_send({}, now));
    informer.on_head({}, {.code = 200, .date = kNoon}, now);
    informer.on_body({}, body, now);
    return query;
  }

  void end_request(const Response& response = {.code = 200}) { informer.on_response({}, response, now); }

  void advance_time(Duration duration) { informer.advance(now += duration); }

  void serve_probe(std::uint64_t revision) {
    EXPECT_THAT(begin_request(encode_list("Pod", {}, revision)), StartsWith("limit=1&fieldSelector"));
    end_request();
  }

  void sync_cache(Duration list_duration = 0s) {
    begin_request(encode_list("Pod", {}, 5));
    advance_time(list_duration);
    end_request();
    serve_probe(5);
    begin_request();
    advance_time(10s);
    handler_calls.clear();
  }

  void request_freshness_check() { informer.request_freshness(now - 2s, now); }

  void send_event(std::uint64_t version, Timestamp written = {}) {
    PodSpec spec = ended("p");
    spec.version = version;
    spec.written = written;
    informer.on_body({}, encode_watch_frame("DELETED", wrap_in_envelope("Pod", encode(spec))), now);
  }

  void send_bookmark(std::uint64_t version) {
    informer.on_body({}, encode_watch_frame("BOOKMARK", wrap_in_envelope("Pod", encode_bookmark(version))),
                     now);
  }

  Random random{1};
  ServerClock clock;
  CapturingLog log;
  Health health{log};
  Informer informer{{ListWatch::pods(""), "pod_view"}, *this, clock, health, random};
  const Reflector& reflector = informer.get_reflector();
  Instant now = kStart;
  std::string handler_calls;

 private:
  ObjectVersion record_call(std::string_view object, char mark) {
    handler_calls += mark;
    decode_pod(object, view_);
    return {view_.ns, view_.name, view_.version, view_.written};
  }

  void on_list_begin() override { handler_calls += "["; }
  void on_list_end() override { handler_calls += "]"; }
  ObjectVersion on_object(std::string_view object, std::optional<EventType> event) override {
    return record_call(object, event ? 'e' : 'p');
  }

  PodView view_;
};

TEST_F(InformerTest, ListsInPagesAndIsFreshAsOfFirstPage) {
  const std::vector items{encode(ended("p"))};
  EXPECT_EQ(begin_request(encode_list("Pod", items, 5, "a+b")), "limit=250");
  end_request();
  EXPECT_FALSE(reflector.is_healthy());
  advance_time(5s);
  EXPECT_EQ(begin_request(encode_list("Pod", items, 5)), "limit=250&continue=a%2Bb");
  end_request();
  EXPECT_TRUE(reflector.is_healthy());
  EXPECT_EQ(informer.get_fresh_time(), kStart);
  EXPECT_EQ(handler_calls, "[pp]");
}

TEST_F(InformerTest, KeepsContinueTokenAfter429ButNotAfter410) {
  begin_request(encode_list("Pod", {}, 5, "next"));
  end_request();
  poll_request();
  end_request({.code = 429, .retry_after = 30s});
  EXPECT_EQ(reflector.get_next_start(), now + 30s);
  now += 30s;
  EXPECT_THAT(poll_request(), HasSubstr("continue=next"));
  end_request({.code = 410});
  EXPECT_EQ(begin_request(), "limit=250");
}

TEST_F(InformerTest, ResumesFromLastBookmarkAfterConnectionReset) {
  sync_cache();
  send_bookmark(9);
  end_request(Response::make_failure(TransportError::Network, "reset"));
  EXPECT_TRUE(reflector.is_healthy());
  serve_probe(20);
  EXPECT_THAT(begin_request(), testing::EndsWith("resourceVersion=9"));
  EXPECT_EQ(handler_calls, "");
}

TEST_F(InformerTest, RelistsAfterEtcdRollback) {
  sync_cache();
  end_request();
  serve_probe(4);
  EXPECT_THAT(reflector.get_error().value().message, HasSubstr("the revision decreased from 5 to 4"));
  EXPECT_EQ(begin_request(), "limit=250");
}

TEST_F(InformerTest, ProbesAgainIfFrozenBeforeWatch) {
  sync_cache();
  end_request();
  serve_probe(5);
  poll_request();
  EXPECT_FALSE(informer.may_send({}, now += 1min)) << "etcd may have been restored meanwhile";
  serve_probe(5);
}

TEST_F(InformerTest, IsUnsyncedWhenWatchExpiresAndBacksOffOnRepeat) {
  Duration backoff{};
  for (int round = 0; round < 4; ++round) {
    sync_cache();
    informer.on_body({}, encode_watch_frame("ERROR", encode_status(410, "Expired", "too old")), now);
    EXPECT_FALSE(reflector.has_synced());
    end_request(Response::make_failure(TransportError::Cancelled, ""));
    backoff = reflector.get_next_start() - now;
  }
  EXPECT_GT(backoff, 3s);
}

TEST_F(InformerTest, TakesFreshTimeFromWriteOrRequestButNotArrival) {
  sync_cache();
  send_event(6);
  send_bookmark(7);
  EXPECT_EQ(informer.get_fresh_time(), kStart);
  send_event(8, get_time_before_noon(-5s));
  EXPECT_THAT(informer.get_fresh_time(), AllOf(testing::Gt(kStart + 3s), testing::Le(kStart + 4s)));
  send_event(9, get_time_before_noon(-1h));
  EXPECT_LE(informer.get_fresh_time(), kStart + 4s) << "no server has stamped that";

  const SendPoint sent = informer.get_send_point(now);
  advance_time(2s);
  informer.expect_own_write(sent, 3, now);
  informer.expect_own_write(sent, 11, now);
  EXPECT_LT(informer.get_fresh_time(), sent.time);
  send_event(11);
  EXPECT_EQ(informer.get_fresh_time(), sent.time);
}

TEST_F(InformerTest, ConfirmsQuietCacheWithBookmark) {
  sync_cache();
  const Instant sent_at = now;
  request_freshness_check();
  serve_probe(20);
  EXPECT_THAT(begin_request(), HasSubstr("timeoutSeconds=3&"));
  advance_time(1300ms);
  send_bookmark(20);
  EXPECT_EQ(informer.get_fresh_time(), sent_at);
}

TEST_F(InformerTest, RelistsWithoutErrorIfServerSendsNoBookmark) {
  sync_cache();
  request_freshness_check();
  serve_probe(20);
  begin_request();
  advance_time(3s);
  end_request();
  EXPECT_EQ(begin_request(), "limit=250");
  EXPECT_TRUE(reflector.is_healthy() && !informer.is_lagging());
}

TEST_F(InformerTest, ReportsLagAndRelistsIfShortWatchDoesNotEnd) {
  sync_cache();
  request_freshness_check();
  serve_probe(20);
  begin_request();
  advance_time(6s);
  EXPECT_TRUE(informer.is_lagging());
  EXPECT_EQ(begin_request(), "limit=250");
}

}  // namespace
}  // namespace podgc::test
