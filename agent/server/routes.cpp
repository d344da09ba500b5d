#include "server/routes.hpp"

namespace podgc {
namespace {

HttpResult check_liveness(const Snapshot& snapshot) {
  if (BootClock::now() - snapshot.taken_at > 3 * kHeartbeat) return {503, "the event loop is blocked\n"};
  return {200, "ok\n"};
}

HttpResult check_readiness(const Snapshot& snapshot) {
  const HttpResult liveness = check_liveness(snapshot);
  return liveness.status != 200 || snapshot.is_synced ? liveness : HttpResult{503, "not synced\n"};
}

}  // namespace

std::vector<HttpRoute> make_routes(TripleBuffer<Snapshot>& snapshots) {
  return {
      {"/healthz", false, [&] { return check_liveness(snapshots.read_latest()); }},
      {"/readyz", false, [&] { return check_readiness(snapshots.read_latest()); }},
      {"/metrics", true,
       [&, started_at = std::chrono::system_clock::now()] {
         std::string text = serialize_metrics(snapshots.read_latest());
         return HttpResult{200, std::move(text) + serialize_process_metrics(started_at)};
       }},
  };
}

}  // namespace podgc
