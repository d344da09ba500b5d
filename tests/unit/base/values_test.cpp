#include "base/backoff.hpp"
#include "base/health.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "support/files.hpp"
#include "support/logs.hpp"
#include "unit/checks.hpp"

namespace podgc::test {
namespace {

TEST(DurationTest, ParsesGoSyntaxAndDays) {
  for (const auto& [text, value] : std::initializer_list<std::pair<const char*, Duration>>{{"0", 0s},
                                                                                           {"90s", 90s},
                                                                                           {"1h30m", 90min},
                                                                                           {"1.5h", 90min},
                                                                                           {".5s", 500ms},
                                                                                           {"7d", 168h},
                                                                                           {" 2ms ", 2ms}}) {
    EXPECT_EQ(parse_duration(text), value) << text;
  }
}

TEST(DurationTest, RejectsAmbiguousInput) {
  for (const char* text : {"", "-1h", "1M", "1H", "1 h", "h", "1w", "1e3s", "1,5h", "1..5h"}) {
    EXPECT_THAT(get_error_message([&] { return parse_duration(text); }), HasSubstr("is not a duration"))
        << text;
  }
  EXPECT_THAT(get_error_message([] { return parse_duration("30"); }), HasSubstr("needs a unit"));
  EXPECT_THAT(get_error_message([] { return parse_duration("1h30"); }), HasSubstr("needs a unit"));
  EXPECT_THAT(get_error_message([] { return parse_duration("99999999999999999999h"); }),
              HasSubstr("over 100 years"));
}

TEST(DurationTest, FormatsTwoLargestUnits) {
  EXPECT_EQ(format_duration(-5s), "0s");
  EXPECT_EQ(format_duration(310s), "5m10s");
  EXPECT_EQ(format_duration(2h + 59s), "2h");
  EXPECT_EQ(format_duration(76h + 5min), "3d4h");
}

TEST(TimestampTest, ParsesAnyZoneAndPrecision) {
  for (const char* text : {"2026-01-01T12:00:00Z", "2026-01-01T12:00:00.999999Z", "2026-01-01T17:30:00+05:30",
                           "2026-01-01T04:00:00-08:00"}) {
    EXPECT_EQ(parse_rfc3339(text), kNoon) << text;
  }
  for (const char* text :
       {"", "2026-01-01", "2026-01-01T12:00:00", "2026-02-30T12:00:00Z", "2026-01-01T24:00:00Z"}) {
    EXPECT_EQ(parse_rfc3339(text), std::nullopt) << text;
  }
  EXPECT_EQ(parse_http_date("Thu, 01 Jan 2026 12:00:00 GMT"), kNoon);
  EXPECT_EQ(format_rfc3339_micro(kNoon + 1500ns), "2026-01-01T12:00:00.000001Z");
}

TEST(TimestampTest, SaturatesOutOfRangeValues) {
  EXPECT_EQ(parse_rfc3339("9999-01-01T00:00:00Z"), Timestamp::max());
  EXPECT_EQ(parse_rfc3339("0001-01-01T00:00:00Z"), Timestamp(1s));
}

TEST(TextTest, EscapesControlCharactersAndInvalidUtf8) {
  EXPECT_EQ(escape_control_characters("a\x1b[2Jb\r\nc"), R"(a\u001b[2Jb\u000d\nc)");
  EXPECT_EQ(escape_control_characters("\u009b\u202e\u202c"), R"(\u009b\u202e\u202c)");
  EXPECT_EQ(escape_control_characters("\xff\xe2\x82"), R"(\ufffd\ufffd\ufffd)");
  EXPECT_EQ(escape_control_characters("żółć 日本"), "żółć 日本");
  EXPECT_EQ(escape_control_characters(" ~\x7f"), R"( ~\u007f)");
  EXPECT_EQ(escape_control_characters(" ~\x1f"), R"( ~\u001f)");
}

TEST(TextTest, GlobMatchesWholeName) {
  EXPECT_TRUE(glob_matches("ci-*", "ci-"));
  EXPECT_TRUE(glob_matches("*-[0-4]?", "web-31"));
  EXPECT_FALSE(glob_matches("ci", "ci-1"));
  EXPECT_FALSE(glob_matches("ci-*", "my-ci-1"));
  EXPECT_FALSE(glob_matches("ci-*-x", "ci-1-y"));
}

TEST(JsonTest, ParsesDeepNestingAndLongNumbersSafely) {
  EXPECT_TRUE(is_json(std::string(200'000, '[') + std::string(200'000, ']')));
  EXPECT_FALSE(is_json(std::string_view("{}\0{}", 5)));
  const rapidjson::Document document = parse_json(std::format(R"({{"a":0.{:0>900},"b":7,"c":[1]}})", 1));
  EXPECT_EQ(Json(document)["a"].integer(), std::nullopt);
  EXPECT_EQ(Json(document)["b"].integer(), 7);
  EXPECT_FALSE(Json(document)["c"]["d"]["e"].is_present());
}

TEST(TokenFileTest, StripsBomAndCrlfAndOmitsTokenFromErrors) {
  const TempDirectory files;
  EXPECT_EQ(read_token_file(files.write("t", "\xEF\xBB\xBFsecret\r\n")), "secret");
  EXPECT_THAT(get_error_message([&] { return read_token_file(files.write("t", "secret\r\nX-Header: 1")); }),
              AllOf(HasSubstr("one line"), Not(HasSubstr("secret"))));
  EXPECT_THAT(get_error_message([] { return read_token_file("/dev/zero"); }), HasSubstr("larger than 4 MiB"));
}

TEST(BackoffTest, DoublesUpToMaxDelay) {
  constexpr Backoff kBackoff{10s, 15min};
  Random random(1);
  EXPECT_THAT(kBackoff.get_delay(0, random), AllOf(testing::Ge(10s), testing::Le(12s)));
  EXPECT_THAT(kBackoff.get_delay(3, random), AllOf(testing::Ge(80s), testing::Le(96s)));
  EXPECT_THAT(kBackoff.get_delay(4'000'000'000, random), AllOf(testing::Ge(12min), testing::Le(15min)));
}

TEST(HealthTest, LogsOnceOnDegradationAndOnceOnRecovery) {
  CapturingLog log;
  Health health(log);
  health.set_healthy(condition::kLease);
  for (const char* cause : {"first", "second"}) health.set_degraded(condition::kLease, cause);
  EXPECT_EQ(std::ranges::find(health.states(), condition::kLease, &Health::State::name)->latest_cause,
            "second");
  for (int i = 0; i < 2; ++i) health.set_healthy(condition::kLease);
  EXPECT_EQ(log.text, "warning degraded state=lease: first\ninfo recovered state=lease\n");
}

}  // namespace
}  // namespace podgc::test
