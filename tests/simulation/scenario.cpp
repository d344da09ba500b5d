#include "simulation/replica.hpp"
#include "support/encode.hpp"

namespace podgc::test {
namespace {

Topology make_random_topology(SeededRandom& rng) {
  Topology topology{.api_servers = std::vector<ApiServerReplica>(1 + rng.draw_index(3)),
                    .etcd_reports_progress = !rng.draw_one_in(3),
                    .balances_requests = rng.draw_one_in(2),
                    .holds_headers = rng.draw_one_in(6)};
  if (rng.draw_one_in(2)) topology.idle_timeout = rng.pick<Duration>({8s, 20s, 35s});
  if (topology.api_servers.size() > 1 && rng.draw_one_in(2)) topology.api_servers.back().clock_lead = 4s;
  return topology;
}

class Scenario {
 public:
  Scenario(std::uint32_t seed, InjectedBug injected_bug, Coverage& coverage)
      : simulator_(seed, injected_bug, coverage),
        policy_(make_random_policy(rng_)),
        replicas_(1 + rng_.draw_index(2)),
        disks_(replicas_.size()) {
    simulator_.topology = make_random_topology(rng_);
    simulator_.server.ignore_preconditions = injected_bug == InjectedBug::DropPreconditions;
    simulator_.on_server_change = [this] {
      for (Replica* replica : get_processes()) replica->on_server_change();
    };
    for (const char* name : {"node-0", "node-1", "node-2"}) simulator_.server.put(NodeSpec{.name = name});
    for (const char* name : {"ci-1", "ci-2", "shop"}) simulator_.server.put(NamespaceSpec{name});
    for (std::size_t left = rng_.draw_index(25); left > 0; --left) create_pod();
    back_up();
    for (std::size_t index = 0; index < replicas_.size(); ++index) start_agent(index);
  }

  void run() {
    try {
      for (int step = 0; step < 80; ++step) {
        simulator_.run_until(simulator_.now + rng_.draw_duration(rng_.draw_one_in(8) ? 10s : 300ms));
        if (simulator_.server.state().candidate) ++simulator_.coverage["brake"];
        rng_.draw_one_in(5) ? inject_fault() : change_cluster();
      }
      stop_faults();
      if (rng_.draw_one_in(20)) check_idle_period();
    } catch (const Violation& violation) {
      std::string report = violation.what();
      for (const Replica* replica : get_processes()) report += "\n\n" + replica->describe_state();
      throw Violation("{}", report);
    }
  }

 private:
  // A second early, so that no time lies in the future of an agent whose estimate of the clock lags.
  [[nodiscard]] Timestamp get_recent_time() const { return simulator_.get_date() - Timestamp::duration(1); }

  // Kills the agent at `index`, if there is one. The new one usually inherits its history.
  void start_agent(std::size_t index) {
    std::shared_ptr<Disk>& disk = disks_[index];
    if (!disk || rng_.draw_one_in(4)) disk = rng_.draw_one_in(4) ? nullptr : std::make_shared<Disk>();
    replicas_[index] = std::make_shared<Replica>(simulator_, std::format("agent-{}", ++last_id_),
                                                 Mode::Service, policy_, replicas_.size() > 1, disk);
    replicas_[index]->start();
  }

  // A command, or a dry run, beside the agents.
  void start_cli_replica() {
    const Mode mode = rng_.pick({Mode::Sweep, Mode::Sweep, Mode::DryRun, Mode::ReadOnly});
    cli_replica_ = std::make_shared<Replica>(simulator_, "cli", mode, policy_, false,
                                             mode == Mode::Sweep ? std::make_shared<Disk>() : nullptr);
    cli_replica_->start();
    is_cli_sweeping_ = mode == Mode::Sweep;
  }

  [[nodiscard]] std::vector<Replica*> get_processes() const {
    std::vector<Replica*> all;
    for (const auto& replica : replicas_) {
      if (replica) all.push_back(replica.get());
    }
    if (cli_replica_) all.push_back(cli_replica_.get());
    return all;
  }

  void create_pod() {
    PodSpec pod = make_random_pod(rng_, get_recent_time());
    if (const auto& pods = simulator_.server.get_store().pods; !pods.empty())
      pod = assign_random_owner(pod, rng_.pick(pods).second, rng_);
    simulator_.server.erase_pod(pod.key());
    simulator_.on_server_change();
    write(pod);
  }

  void write(PodSpec pod) {
    if (!rng_.draw_one_in(3)) pod.written = simulator_.get_date(simulator_.pick_api_server());
    simulator_.server.put(std::move(pod));
  }

  // A backup is older than an outage is long, so the revision has not caught up when the agents come back.
  void back_up() {
    backup_ = simulator_.server.get_store();
    simulator_.server.write_other_objects(writes_since_backup_);
  }

  void change_cluster() {
    ModelServer& server = simulator_.server;
    const std::size_t roll = rng_.draw_index(13);
    const std::string node = std::format("node-{}", rng_.draw_index(3));
    if (roll < 4 || server.get_store().pods.empty()) {
      create_pod();
    } else if (roll < 9) {
      write(change_random_pod(server.get_store().pods | std::views::values | std::ranges::to<std::vector>(),
                              rng_, get_recent_time()));
    } else if (roll == 9) {
      server.erase_pod(std::string(rng_.pick(server.get_store().pods).first));
    } else if (roll == 12) {
      server.put(make_random_namespace(rng_, get_recent_time()));
    } else if (roll == 10) {
      server.put(NodeSpec{.name = node, .ready = rng_.draw_one_in(3), .tainted = !rng_.draw_one_in(3)});
    } else {
      server.erase_node(node);
    }
    server.write_other_objects(rng_.draw_index(3));
    simulator_.on_server_change();
  }

  void inject_fault() {
    const std::size_t index = rng_.draw_index(replicas_.size());
    Replica* const replica = replicas_[index].get();
    switch (rng_.draw_index(23)) {
      case 0: return replica->cut_watches();
      case 1: return replica->silence_watch(rng_.pick(kAll<Resource>));
      case 2: return replica->freeze_for(rng_.draw_duration(25s));
      case 3: return replica->stall_disk_for(rng_.draw_duration(8s));
      case 4: return start_agent(index);
      case 5:
        replica->stop_gracefully();
        simulator_.run_until(simulator_.now + rng_.pick<Duration>({200ms, 5s}));
        return start_agent(index);
      case 6: return simulator_.server.compact();
      case 7: return restore();
      case 8:
        policy_ = make_random_policy(rng_);
        for (const auto& agent : replicas_) agent->reconfigure(policy_);
        return;
      case 9: return back_up();
      case 10: return restart(simulator_.pick_api_server(), rng_.draw_duration(5s), false);
      case 11:
      case 12: simulator_.pick_api_server().watch_lag = rng_.pick<Duration>({0s, 2s, 5s, 20s}); return;
      case 13: return partition_from_etcd(simulator_.pick_api_server(), rng_.draw_duration(40s));
      case 14: return replica->fill_journal_for(rng_.draw_duration(50s));
      case 15: return simulator_.server.delete_lease();
      case 18: return replica->delay_watch(rng_.pick(kAll<Resource>), rng_.pick<Duration>({0s, 5s, 20s}));
      case 19: return pause();
      case 20: return resume();
      case 17: return start_cli_replica();
      case 16: return replica->slow_link_for(rng_.draw_duration(40s));
      default:
        using enum ModelServer::Webhook;
        simulator_.server.webhook = rng_.pick({Allow, Deny, FailSecondPass});
    }
  }

  void pause() {
    SharedState state = simulator_.server.state();
    state.pause = {std::to_string(++last_id_), "",
                   add_to_timestamp(simulator_.get_date(), rng_.draw_duration(30s))};
    ++simulator_.coverage["pause"];
    simulator_.server.put(state);
  }

  // One time in three, it empties the ConfigMap instead.
  void resume() {
    const SharedState& state = simulator_.server.state();
    simulator_.server.put(
        rng_.draw_one_in(3)
            ? SharedState{}
            : SharedState{.accepted = state.candidate ? state.candidate->policy : state.accepted});
  }

  void restart(ApiServerReplica& api_server, Duration outage, bool is_silent) {
    api_server.down_until = std::max(api_server.down_until, simulator_.now + outage);
    api_server.cache_start = api_server.progress = simulator_.server.get_store().version;
    for (Replica* replica : get_processes()) replica->disconnect_from(api_server, is_silent);
  }

  void partition_from_etcd(ApiServerReplica& api_server, Duration time) {
    api_server.partitioned_until = std::max(api_server.partitioned_until, simulator_.now + time);
    simulator_.schedule_at(api_server.partitioned_until, simulator_.on_server_change);
  }

  void restore() {
    ++simulator_.coverage["restore"];
    simulator_.server.restore(backup_);
    writes_since_backup_ /= 16;
    back_up();
    const bool is_silent = rng_.draw_one_in(2);
    // No restore is over before the requests that were on their way have failed.
    for (ApiServerReplica& api_server : simulator_.topology.api_servers)
      restart(api_server, 5s + rng_.draw_duration(5s), is_silent);
  }

  void stop_faults() {
    simulator_.faults_stopped = true;
    simulator_.server.webhook = ModelServer::Webhook::Allow;
    for (ApiServerReplica& api_server : simulator_.topology.api_servers) api_server.watch_lag = 0s;
    // Longer than the longest back-off, and than a DaemonSet's backoff.
    const Instant deadline = simulator_.now + 30min;
    while (!std::ranges::all_of(replicas_, &Replica::has_converged) ||
           std::ranges::none_of(replicas_, &Replica::is_leader) ||
           (is_cli_sweeping_ && !cli_replica_->is_stopped())) {
      if (simulator_.now > deadline)
        throw Violation("no convergence in the 30 minutes after the faults ended");
      simulator_.run_until(simulator_.now + 5s);
    }
  }

  // Without faults there is no list, except after a 410 from a server that restarted earlier.
  void check_idle_period() {
    simulator_.run_until(simulator_.now + 3min);
    const auto count_unforced_lists = [&] {
      return static_cast<std::int64_t>(simulator_.coverage["list"] - simulator_.coverage["410"]);
    };
    const std::int64_t lists = count_unforced_lists();
    simulator_.run_until(simulator_.now + 3min);
    if (count_unforced_lists() > lists) throw Violation("a list on an idle cluster");
  }

  Simulator simulator_;
  SeededRandom& rng_ = simulator_.rng;
  Policy policy_;
  std::vector<std::shared_ptr<Replica>> replicas_;
  std::vector<std::shared_ptr<Disk>> disks_;
  std::shared_ptr<Replica> cli_replica_;
  bool is_cli_sweeping_ = false;
  ModelServer::Store backup_;
  std::uint64_t writes_since_backup_ = std::uint64_t{1} << 56U;
  int last_id_ = 0;
};

}  // namespace

PodSpec Simulator::corrupt_in_transit(PodSpec pod) const {
  if (injected_bug == InjectedBug::ReportRunningAsFailed && !pod.is_terminated())
    return pod.ended(Cause::Failed);
  if (injected_bug == InjectedBug::BackdateFinish && pod.is_terminated())
    pod.finished -= Timestamp::duration(3600);
  return pod;
}

std::string Simulator::encode_for_agent(PodSpec pod) const {
  if (injected_bug == InjectedBug::HideEvictions && pod.reason == "Evicted") pod.reason.clear();
  if (injected_bug == InjectedBug::HideUnreadLabels) {
    pod.labels.erase("workflows.argoproj.io/completed");
    pod.labels.erase("kubernetes_pod_operator");
  }
  if (injected_bug == InjectedBug::HideDaemonSets && pod.owner_kind == "DaemonSet")
    pod.owner_kind = "StatefulSet";
  if (injected_bug == InjectedBug::HideOwningPods && pod.owner_kind == "Pod") pod.owner_kind = "Driver";
  if (injected_bug == InjectedBug::ClaimRestartAlways) pod.restart_policy = "Always";
  return encode(pod);
}

void simulate(std::uint32_t seed, InjectedBug injected_bug, Coverage& coverage) {
  Scenario(seed, injected_bug, coverage).run();
}

}  // namespace podgc::test
