#pragma once

#include <cstdint>
#include <string>

#include "base/health.hpp"
#include "base/json.hpp"
#include "cache/component.hpp"
#include "coordination/leader_status.hpp"

namespace podgc {

inline constexpr std::string_view kLeaseName = "podgc";

[[nodiscard]] Request get_lease(std::string_view system_namespace);
// False for the empty Lease that the Helm chart creates.
[[nodiscard]] bool has_had_holder(Json lease);

// Leader election on a Lease. It compares no time in the Lease with a clock. It only measures how long the
// Lease has been unchanged.
class LeaderElector final : public Component {
 public:
  static constexpr std::chrono::seconds kLeaseDuration = 15s;
  static constexpr Duration kRenewDeadline = 10s;
  static constexpr Duration kRetryPeriod = 2s;

  // A Degraded candidate leads only if no Healthy one acquires the Lease.
  enum class CandidateHealth : std::uint8_t { Healthy, Degraded, Unhealthy };

  class Candidate {
   public:
    virtual ~Candidate() = default;
    [[nodiscard]] virtual CandidateHealth get_health() const = 0;
    // Each write of the Lease publishes it.
    [[nodiscard]] virtual LeaderStatus get_leader_status() const = 0;
  };

  LeaderElector(std::string system_namespace, std::string identity, const Candidate& candidate,
                const ControllerStatus& status, const Now& now, Log& log, Health& health)
      : system_namespace_(std::move(system_namespace)),
        identity_(std::move(identity)),
        candidate_(candidate),
        status_(status),
        now_(now),
        log_(log),
        health_(health) {}

  void advance(Instant now) override;
  [[nodiscard]] std::optional<IoAction> poll(PollContext& context) override;
  void on_response(const RequestId& id, const Response& response, Instant now) override;
  [[nodiscard]] bool delays_stop() const override { return step_ != Step::Idle || is_lease_holder(); }

  // No other agent can lead until 5 s after this time.
  [[nodiscard]] Instant get_leadership_deadline() const {
    return should_release() ? Instant{} : renew_deadline_;
  }

  // The Lease had had a holder before this agent first wrote it.
  [[nodiscard]] bool had_earlier_leader() const { return had_earlier_leader_; }

 private:
  enum class Step : std::uint8_t { Idle, Reading, Writing };

  struct Lease {
    std::string json;  // empty if there is none
    std::string holder;
    std::string version;
    Duration duration = kLeaseDuration;
    bool has_had_holder = false;
  };

  [[nodiscard]] bool is_lease_holder() const { return lease_.holder == identity_; }
  [[nodiscard]] bool should_release() const { return is_releasing_ || is_yielding_; }
  [[nodiscard]] Instant get_yield_time() const;
  [[nodiscard]] Instant get_acquire_time() const;
  [[nodiscard]] Request make_write_request() const;
  void observe_lease(Lease lease, Instant now);
  void on_written(Instant now);
  void step_down(std::string_view reason);

  std::string system_namespace_;
  std::string identity_;
  const Candidate& candidate_;
  const ControllerStatus& status_;
  const Now& now_;
  Log& log_;
  Health& health_;
  Step step_ = Step::Idle;
  Lease lease_;
  bool should_write_ = false;
  bool is_leader_ = false;
  bool has_held_lease_ = false;
  bool had_earlier_leader_ = false;
  bool is_releasing_ = false;
  bool is_yielding_ = false;  // it releases the Lease, and remains a candidate
  CandidateHealth own_health_ = CandidateHealth::Healthy;
  Instant last_healthy_at_;
  Instant leader_since_;
  Instant vacant_since_;
  Instant sent_at_;
  Instant next_request_at_;
  Instant renew_deadline_;
  Instant holder_expiry_;  // until then, another agent may act as the leader
};

}  // namespace podgc
