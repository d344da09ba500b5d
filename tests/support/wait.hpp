#pragma once

#include <atomic>
#include <csignal>
#include <cstdio>
#include <thread>

#include "base/error.hpp"
#include "base/time.hpp"

namespace podgc::test {

// Set from a signal handler. Every wait then throws, and the stack unwinds through the clean-up.
inline std::atomic<bool> interrupted = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

inline void sleep_for(Duration time) {
  const Instant deadline = BootClock::now() + time;
  do {
    if (interrupted) throw Error("interrupted");
    std::this_thread::sleep_for(std::min<Duration>(deadline - BootClock::now(), 20ms));
  } while (BootClock::now() < deadline);
}

// Polls `predicate`. The default timeout is long, as it only keeps a failing test from hanging.
[[nodiscard]] bool wait_until(const auto& predicate, Duration timeout = 90s,
                              Duration max_poll_interval = 100ms) {
  const Instant deadline = BootClock::now() + timeout;
  for (Duration poll_interval = 1ms; !predicate();
       poll_interval = std::min(poll_interval * 2, max_poll_interval)) {
    if (BootClock::now() > deadline) return false;
    sleep_for(poll_interval);
  }
  return true;
}

void wait_or_throw(const auto& predicate, std::string_view description, Duration timeout = 90s,
                   Duration max_poll_interval = 100ms) {
  if (!wait_until(predicate, timeout, max_poll_interval)) throw Error("timeout waiting for {}", description);
}

// The body of a main that starts servers, so that Ctrl-C stops them in order.
[[nodiscard]] int run_interruptibly(const auto& body) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE})
    std::signal(number, [](int) { interrupted = true; });
  try {
    return body();
  } catch (const std::exception& error) {
    // NOLINTNEXTLINE(modernize-use-std-print): it must not throw
    if (!interrupted) std::fprintf(stderr, "%s\n", error.what());
    return interrupted ? 130 : 1;
  }
}

}  // namespace podgc::test
