#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.hpp"
#include "host/stream_log.hpp"
#include "host/systemd.hpp"
#include "support/environment.hpp"
#include "support/files.hpp"
#include "support/wait.hpp"
#include "unit/checks.hpp"

namespace podgc::test {
namespace {

TEST(StreamLogTest, WritesOneLinePerMessageWithTimestampOrJournaldPriority) {
  const TempDirectory files;
  const File file(std::fopen((files / "log").c_str(), "we"));
  StreamLog(fileno(file.get())).info("a\nb\x1b");
  struct stat status{};
  fstat(fileno(file.get()), &status);
  const ScopedEnvironment journal(
      StringPairs{{"JOURNAL_STREAM", std::format("{}:{}", status.st_dev, status.st_ino)}});
  ASSERT_TRUE(wait_until([&] { return !read_file(files / "log").empty(); }));
  StreamLog(fileno(file.get())).warning("c");
  ASSERT_TRUE(wait_until([&] { return split_lines(read_file(files / "log")).size() == 2; }));
  EXPECT_THAT(split_lines(read_file(files / "log")),
              ElementsAre(testing::MatchesRegex(R"([-0-9]{10}T[:.0-9]{12}Z info a\\nb\\u001b)"), "<4>c"));
}

TEST(StreamLogTest, DropsAndCountsLinesWhileReaderIsStalled) {
  std::array<int, 2> pipe_ends{};
  ASSERT_EQ(pipe2(pipe_ends.data(), O_CLOEXEC | O_NONBLOCK), 0);
  StreamLog log(pipe_ends[1]);
  for (int i = 0; i < 2000; ++i) log.info("{:1000}", i);
  EXPECT_GT(log.get_dropped_count(), 1000U);

  std::string text;
  EXPECT_TRUE(wait_until([&] {
    std::array<char, 65'536> block{};
    text.append(block.data(), static_cast<std::size_t>(
                                  std::max<ssize_t>(read(pipe_ends[0], block.data(), block.size()), 0)));
    log.info("again");
    return text.contains("warning log buffer was full: ") && text.contains("info again\n");
  }));
}

TEST(SystemdTest, SendsNotificationsAndWatchdogPingsFromEventLoop) {
  using Protocol = asio::local::datagram_protocol;
  const TempDirectory files;
  asio::io_context io;
  Protocol::socket manager(io, Protocol::endpoint(files / "notify"));
  const ScopedEnvironment variables({{"NOTIFY_SOCKET", files / "notify"}, {"WATCHDOG_USEC", "3000"}});
  const auto receive_message = [&] {
    while (manager.available() == 0) io.run_one();
    std::string message(100, '\0');
    message.resize(manager.receive(asio::buffer(message)));
    return message;
  };
  Systemd systemd(io);
  systemd.notify("READY=1");
  EXPECT_EQ(receive_message(), "READY=1");
  EXPECT_EQ(manager.available(), 0U) << "no ping may be sent while the event loop is not running";
  for (int i = 0; i < 3; ++i) EXPECT_EQ(receive_message(), "WATCHDOG=1");
}

TEST(StreamLogTest, JsonFormatTakesNoFieldFromDetail) {
  const TempDirectory files;
  const File file(std::fopen((files / "log").c_str(), "we"));
  StreamLog(fileno(file.get()), LogFormat::Json)
      .write_event(Severity::Warning, "refused", {{"pod", "a/b"}, {"blocker", "x"}},
                   "\"no\" rule=forged\n\x1b\xff");
  const std::string line = read_file(files / "log");
  EXPECT_TRUE(is_json(trim(line))) << line;
  EXPECT_THAT(line, AllOf(HasSubstr(R"("level":"warning","msg":"refused pod)"),
                          testing::EndsWith(R"(\n\u001B\ufffd","pod":"a/b","blocker":"x"})"
                                            "\n")));
}

}  // namespace
}  // namespace podgc::test
