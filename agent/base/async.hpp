#pragma once

#include <exception>
#include <optional>
#include <tuple>
#include <utility>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "base/time.hpp"

namespace podgc {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using Timer = asio::basic_waitable_timer<BootClock>;

template <class T = void>
using Task = asio::awaitable<T>;

// Completion tokens: kThrowing throws errors, and kReturning returns them in a tuple.
inline constexpr auto kThrowing = asio::use_awaitable;
inline constexpr asio::as_tuple_t<asio::use_awaitable_t<>> kReturning;

// On the event loop, `task` starts before this returns. Its exceptions propagate out of io_context::run.
inline void spawn(asio::io_context& io, Task<> task) {
  asio::co_spawn(io, std::move(task), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
  });
}

// Ignores errors.
void close_socket(auto& socket) {
  ErrorCode ignored;
  std::ignore = socket.close(ignored);
}

template <class T>
T run_until_complete(asio::io_context& io, Task<T> task) {
  std::optional<T> result;
  asio::co_spawn(io, std::move(task), [&](const std::exception_ptr& error, T value) {
    if (error) std::rethrow_exception(error);
    result = std::move(value);
  });
  io.restart();
  while (!result) io.run_one();
  return std::move(*result);
}

}  // namespace podgc
