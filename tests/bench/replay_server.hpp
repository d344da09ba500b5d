#pragma once

#include <atomic>
#include <memory>

#include "bench/benchmark_cluster.hpp"
#include "support/servers.hpp"

namespace podgc::test {

// A fake API server over TLS that is much faster than a real one, as it writes numbers into pre-encoded pods.
class ReplayServer {
 public:
  // With `unique_owners`, every ten pods have a namespace and an owner that no pod had before.
  explicit ReplayServer(const ClusterShape& shape, bool unique_owners = false);
  ReplayServer(const ReplayServer&) = delete;
  ReplayServer& operator=(const ReplayServer&) = delete;
  ~ReplayServer();

  // Returns after the agent has synced. No pod is due unless `rules` makes it so.
  [[nodiscard]] std::unique_ptr<RunningAgent> start_agent(std::string_view rules = {}) const;
  // Sends count events, a third each of ADDED, MODIFIED (a pod terminates) and DELETED (the oldest pod).
  // Returns when they are sent.
  void send_events(std::size_t count);
  // Ends the watch with 410.
  void expire_watch() { expired_ = true; }

 private:
  class PodTemplate;

  void serve(const Exchange& exchange);
  void send_page(const Exchange& exchange) const;
  void serve_watch(const Exchange& exchange);
  void append_pod(std::string& output, const std::vector<PodTemplate>& templates, std::size_t number) const;

  ClusterShape shape_;
  bool unique_owners_;
  std::vector<PodTemplate> listed_;
  std::array<std::vector<PodTemplate>, 3> events_;
  std::atomic<std::size_t> events_requested_ = 0;
  std::atomic<std::size_t> events_sent_ = 0;
  std::atomic<bool> expired_ = false;
  std::atomic<bool> closing_ = false;
  KeyPair authority_ = make_certificate_authority();
  TempDirectory files_;
  std::mutex state_mutex_;
  std::string state_ = R"({"kind":"ConfigMap"})";
  FakeHttpServer server_;
};

}  // namespace podgc::test
