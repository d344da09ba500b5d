#include "cli/asio_driver.hpp"

#include <boost/asio/post.hpp>

#include "config/stored_policy.hpp"

namespace podgc {

namespace {

SharedState load_state_copy(const Path& history_directory, Log& log) {
  const Path path = get_state_copy_path(history_directory);
  try {
    std::error_code ignored;
    if (!exists(path, ignored)) return {};
    SharedState state = parse_state(read_small_file(path)).state;
    std::ignore = deserialize_policy(state.accepted);
    return state;
  } catch (const Error& error) {
    log.warning("ignoring {}, the copy of {}: {}", path.string(), kStateName, error.what());
    return {};
  }
}

}  // namespace

class AsioDriver::Stream final : public BodySink {
 public:
  Stream(AsioDriver& driver, RequestId id) : driver_(driver), id_(id) {}

  void on_head(const Response& head) override {
    driver_.controller_.on_head(id_, head, BootClock::now());
    driver_.event_loop_.wake();
  }

  void on_body(std::string_view bytes) override {
    driver_.controller_.on_body(id_, bytes, BootClock::now());
    driver_.event_loop_.wake();
  }

 private:
  AsioDriver& driver_;
  RequestId id_;
};

AsioDriver::AsioDriver(asio::io_context& io, Client& client, const DriverOptions& options, Log& log,
                       Health& health)
    : io_(io),
      random_(std::random_device()()),
      client_(client),
      history_(!options.history ? nullptr
                                : std::make_unique<HistoryWriter>(io, *options.history, health,
                                                                  [this] { event_loop_.wake(); })),
      controller_(options.controller, history_.get(), log, health, random_),
      timer_(io) {
  if (history_)
    history_->on_trimmed = [this](const UidSet& pods) { controller_.get_recorder()->on_trimmed(pods); };
  if (history_ && options.controller.mode == Mode::Service) {
    controller_.restore_state(load_state_copy(options.history->directory, log));
    history_->recover([this](UidSet recorded_uids) {
      controller_.get_recorder()->on_recovered(std::move(recorded_uids));
      event_loop_.wake();
    });
  }
  event_loop_.wake();
}

void AsioDriver::schedule_run() {
  asio::post(io_, [this] { event_loop_.run(); });
}

void AsioDriver::set_timer(Instant time) {
  timer_.expires_at(time);
  timer_.async_wait([this](ErrorCode cancelled) {
    if (!cancelled) event_loop_.on_timer();
  });
}

void AsioDriver::send(PendingRequest pending) {
  Connection* const connection =
      pending.id.is_pooled ? nullptr
                           : &dedicated_connections_.try_emplace(pending.id.component, io_).first->second;
  spawn(io_, perform_request(std::move(pending), connection));
}

Task<> AsioDriver::perform_request(PendingRequest pending, Connection* connection) {
  // Defers the request, so that its callbacks do not re-enter EventLoop::run.
  co_await asio::post(io_, kThrowing);
  const RequestId id = pending.id;
  Stream stream(*this, id);
  Client::Options options{.connection = connection,
                          .sink = id.is_streamed ? &stream : nullptr,
                          .may_send = [this, id] { return controller_.may_send(id, BootClock::now()); }};
  const Response response = co_await client_.send(std::move(pending.request), std::move(options));
  controller_.on_response(id, response, BootClock::now());
  event_loop_.wake();
}

}  // namespace podgc
