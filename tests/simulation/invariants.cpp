// The invariants of a replica. The numbers are those of the promises in docs/architecture.md.

#include "config/stored_policy.hpp"
#include "history/index.hpp"
#include "simulation/replica.hpp"

namespace podgc::test {
namespace {

// Not the product's constant, so that a change to that one fails here.
constexpr Duration kPromisedMaxStaleness = 3s;
// Two a minute once a back-off is at its longest, and a few of each kind before that.
constexpr std::size_t kMaxListsPerHour = 60;

std::string format_due_set(const DueSet& due) {
  std::string text;
  for (const auto& [key, trigger] : due) text += std::format(" {}:{}", key, to_string(trigger));
  return text;
}

}  // namespace

bool Replica::has_complete_cache() const {
  return get_stream(Resource::Pods).has_complete_list &&
         (!policy_.node_rules || get_stream(Resource::Nodes).has_complete_list) &&
         get_stream(Resource::Namespaces).has_complete_list;
}

std::pair<Duration, Duration> Replica::get_known_clock_leads() const {
  Duration slowest = simulator_.topology.api_servers.back().clock_lead;
  Duration fastest = 0s;
  for (const auto& [lead, seen] : clock_samples_) {
    if (simulator_.now - seen > 5min) continue;
    slowest = std::min(slowest, lead);
    fastest = std::max(fastest, lead);
  }
  return {slowest, fastest};
}

void Replica::on_list_begun(Resource resource) {
  ++simulator_.coverage["list"];
  if (resource == Resource::Pods) first_pod_list_ = std::min(first_pod_list_, simulator_.now);
  std::deque<Instant>& lists = list_times_[resource];
  lists.push_back(simulator_.now);
  while (lists.front() < simulator_.now - 1h) lists.pop_front();
  if (lists.size() > kMaxListsPerHour) throw Violation("{} lists within an hour", lists.size());
}

void Replica::on_would_delete(const DeletionTarget& target) {
  ++simulator_.coverage["would delete"];
  const std::string key = std::format("{}/{}", target.pod.ns, target.pod.name);
  const auto by_rule = [&](const Rule& rule) { return rule.dry_run && rule.name == target.decision.rule; };
  if (!has_complete_cache() || (!std::ranges::any_of(policy_.rules, by_rule) &&
                                (mode_ != Mode::DryRun || !get_expected_due_set().contains(key))))
    throw Violation("a dry run named {}, which is not due", key);
}

// A pod that fails while it is being deleted, as in a rollout, needs no record.
void Replica::on_pod_changed(const PodChange& change) {
  const PodAttributes& attributes = *change.pod.attributes;
  if (attributes.terminated && attributes.cause == Cause::Failed &&
      attributes.deletion == DeletionState::None)
    uids_failed_before_deletion_.insert(change.pod.uid());
}

void Replica::on_pod_removed(const PodEntry& pod) {
  if (!journal_ || mode_ != Mode::Service) return;
  const std::uint64_t lost_count = controller_.get_recorder()->get_lost_count();
  const bool counted_as_lost = std::exchange(lost_count_, lost_count) < lost_count;
  if (!pod.attributes->terminated || pod.attributes->cause == Cause::Succeeded ||
      (pod.attributes->cause == Cause::Failed && !uids_failed_before_deletion_.contains(pod.uid())))
    return;
  ++simulator_.coverage[counted_as_lost ? "lost" : "recorded"];
  if (!counted_as_lost && !journal_->has_full_record(pod.uid()))
    throw Violation("promise 9: {} was deleted without a record", pod.name());
}

void Replica::on_event_delivered() {
  if (has_complete_cache() && !is_abandoned(Resource::Pods) && controller_.get_planner().is_evaluated())
    check_cache();
}

// The start of a quarantine is taken from the agent. check_node_rule compares its end with the server's
// state.
DueSet Replica::get_expected_due_set() const {
  const Planner& planner = controller_.get_planner();
  return reference_.due(policy_, planner.get_evaluation_time(), [&](const PodSpec& pod) {
    const PodEntry* const record = planner.index().find(pod.ns, pod.name);
    return record != nullptr && record->node_rule_state->trigger == Trigger::Orphaned;
  });
}

void Replica::check_cache() const {
  const Planner& planner = controller_.get_planner();
  if (planner.now().server > simulator_.get_server_time() + get_known_clock_leads().first)
    throw Violation("the agent's estimate of the server's time is ahead of it");
  const bool same_pods =
      planner.index().size() == reference_.pods.size() &&
      std::ranges::all_of(reference_.pods, [&](const auto& entry) {
        const PodSpec& pod = entry.second.spec;
        const PodEntry* const record = planner.index().find(pod.ns, pod.name);
        return record != nullptr && record->has_uid(pod.uid) && *record->version == pod.version;
      });
  if (!same_pods) throw Violation("the index differs from what the server has sent");
  const DueSet actual = get_due_set(planner);
  const DueSet expected = get_expected_due_set();
  // No pod can join a sweep's plan.
  if (mode_ == Mode::Sweep ? !std::ranges::includes(expected, actual) : actual != expected) {
    for (const auto& [key, trigger] : actual) {
      if (!expected.contains(key) && !is_node_rule(trigger)) check_not_needed(key);
    }
    throw Violation("promise 4: due are{}, but the reference has{}", format_due_set(actual),
                    format_due_set(expected));
  }
}

// For a pod that is due in the planner, and not in the reference.
void Replica::check_not_needed(const std::string& key) const {
  const ReferenceModel::Known& known = reference_.pods.at(key);
  const ServerTime now = controller_.get_planner().get_evaluation_time();
  std::string_view need = reference_.find_need(known, policy_, now);
  if (need.empty() && reference_.must_follow_dependent(known, policy_, now)) need = "retained dependent";
  if (!need.empty()) throw Violation("promise 8: {} is due, but is needed: {}", key, need);
}

void Replica::check_may_write(const std::string& key) const {
  if (mode_ != Mode::Service && mode_ != Mode::Sweep) throw Violation("a plan or a dry run wrote to {}", key);
  if (!has_complete_cache()) throw Violation("promise 6: a write to {} with an incomplete cache", key);
  // A holder learns only at its next renewal that someone has deleted the Lease.
  if (has_election_ && simulator_.server.get_lease_holder() != identity_ &&
      simulator_.now > simulator_.server.get_lease_deletion_time() + 12s)
    throw Violation("promise 6: a write to {} without the lease", key);
}

// Returns the pod as the server must find it.
PodSpec Replica::check_write(const Request& request) const {
  const std::string key = get_pod_key(request);
  check_may_write(key);
  if (request.body.contains("finalizers") || request.body.contains("labels"))
    throw Violation("promise 5: {}", request.body);

  check_cache();
  const auto known = reference_.pods.find(key);
  if (known == reference_.pods.end()) throw Violation("a write to {}, which is not in the cache", key);
  PodSpec pod = known->second.spec;
  if (mode_ == Mode::Sweep && !approved_uids_.contains(pod.uid))
    throw Violation("a sweep wrote to {}, which was not in its plan", key);
  const auto patched = patched_versions_.find(pod.uid);
  const bool follows_patch =
      patched != patched_versions_.end() && request.body.contains(std::format("\"{}\"", patched->second));
  if (follows_patch) pod.version = patched->second;

  const DueSet due = get_expected_due_set();
  if (!due.contains(key)) {
    if (follows_patch && !pod.finalizers.empty()) return pod;
    throw Violation("promise 4: a write to {}, which is not due", key);
  }
  const Trigger trigger = due.at(key);
  ++simulator_.coverage[std::string(to_string(trigger))];
  if (is_node_rule(trigger)) {
    check_node_rule(pod, trigger);
    if (request.verb == Verb::Delete && !pod.is_terminated() && !follows_patch)
      throw Violation("{} was not marked Failed first", key);
    return pod;
  }
  if (request.verb != Verb::Delete) throw Violation("promise 5: {} was patched without a node rule", key);
  check_retention_delete(pod, trigger);
  return pod;
}

void Replica::check_retention_delete(const PodSpec& pod, Trigger trigger) const {
  const std::string key = pod.key();
  const ReferenceModel::Known& known = reference_.pods.at(key);
  const PodEntry& record = *controller_.get_planner().index().find(pod.ns, pod.name);
  if (trigger == Trigger::Threshold ||
      (trigger == Trigger::Max && policy_.rules[record.attributes->rule].max > 0) ||
      reference_.may_be_needed(pod, policy_))
    check_other_pods(pod);
  check_shared_state(pod);
  const ServerTime now = controller_.get_planner().get_evaluation_time();
  if (reference_.must_follow_dependent(known, policy_, now))
    throw Violation("promise 8: {} was deleted before its dependent", key);
  if (simulator_.now < first_pod_list_ + reference_.get_watch_period(known, policy_, now))
    throw Violation("promise 8: {} was deleted before its siblings had been watched for minAge", key);

  // The preconditions protect every other version.
  const auto& stored_pods = simulator_.server.get_store().pods;
  const auto found = stored_pods.find(key);
  const bool is_stored = found != stored_pods.end() && found->second.version == pod.version;
  const PodSpec& actual = is_stored ? found->second : pod;
  if (!actual.is_terminated()) throw Violation("promise 1: {} has not terminated", key);
  if (const Duration min_age = reference_.get_min_age(pod, policy_);
      min_age > 0s &&
      actual.finished + min_age > simulator_.get_server_time() + get_known_clock_leads().first)
    throw Violation("promise 3: {} is too young", key);
  if (journal_) check_record_on_disk(pod);
}

void Replica::check_record_on_disk(const PodSpec& pod) const {
  const Disk& disk = journal_->get_disk();
  if (!disk.write_ahead_records.contains(std::format("{}@{}", pod.uid, pod.version)))
    throw Violation("promise 7: no intent or evidence of {} is on disk", pod.key());
  if (get_expected_cause(pod) != Cause::Succeeded && !disk.full_records.contains(pod.uid))
    throw Violation("promise 7: the full record of {} is not on disk", pod.key());
}

void Replica::check_missing_pods(const UidSet& pods) const {
  ++simulator_.coverage["deleted while stopped"];
  for (const PodEntry& pod : controller_.get_planner().index().pods()) {
    if (pods.contains(hash_uid(pod.uid()))) throw Violation("{} exists, but is recorded as gone", pod.name());
  }
}

// check_cache has shown that the pod is due according to the events that the replica received. The server
// must recently have been in that state.
void Replica::check_other_pods(const PodSpec& pod) const {
  const std::size_t digest =
      sum_digests(reference_.pods, [](const auto& known) -> const PodSpec& { return known.spec; });
  const Instant oldest_fresh_time = simulator_.now - kPromisedMaxStaleness;
  if (simulator_.server.had_digest(Resource::Pods, digest, oldest_fresh_time)) return;

  // The limit that docs/architecture.md states: a faster clock that the agent has not sampled yet.
  const Duration unseen_lead =
      simulator_.topology.api_servers.back().clock_lead - get_known_clock_leads().second;
  if (!simulator_.server.had_digest(Resource::Pods, digest, oldest_fresh_time - unseen_lead))
    throw Violation("promise 6: {} is due in a cache that was not current in the last 3s", pod.key());
  ++simulator_.coverage["limit: an unseen clock"];
}

void Replica::check_shared_state(const PodSpec& pod) const {
  const ModelServer& server = simulator_.server;
  const Instant oldest_fresh_time = simulator_.now - kPromisedMaxStaleness;
  if (!server.had_digest(Resource::Namespaces, sum_digests(reference_.namespaces, std::identity()),
                         oldest_fresh_time))
    throw Violation("promise 6: {} is due by Namespaces that were not current in the last 3s", pod.key());

  const auto is_paused = [&](const SharedState& state) {
    return state.find_active_pause(simulator_.get_server_time() + get_known_clock_leads().first) != nullptr;
  };
  if (!server.had_state(oldest_fresh_time, std::not_fn(is_paused)))
    throw Violation("promise 6: {} was deleted in a pause", pod.key());
  if (is_paused(server.state()) && server.has_acknowledged(identity_, server.state().pause->id))
    throw Violation("{} was deleted after the pause was acknowledged", pod.key());

  const auto accepts_policy = [&](const SharedState& state) {
    return !state.accepted.empty() && deserialize_policy(state.accepted) == policy_;
  };
  if (mode_ == Mode::Service && !server.had_state(oldest_fresh_time, accepts_policy))
    throw Violation("{} was deleted under a policy that is not the accepted one", pod.key());
}

void Replica::check_node_rule(const PodSpec& pod, Trigger trigger) const {
  using Node = std::optional<NodeSpec>;
  const ModelServer& server = simulator_.server;
  const Instant oldest_fresh_time = simulator_.now - kPromisedMaxStaleness;
  if (trigger == Trigger::OutOfService &&
      !server.had_node(pod.node, oldest_fresh_time, simulator_.now,
                       [](const Node& node) { return node && !node->ready && node->tainted; })) {
    throw Violation("promise 6: the node of {} has not been out of service in the last 3s", pod.key());
  }
  if (trigger != Trigger::Orphaned) return;
  const auto is_missing = [](const Node& node) { return !node.has_value(); };
  if (!server.had_node(pod.node, oldest_fresh_time, simulator_.now, is_missing))
    throw Violation("promise 6: the node of {} has not been missing in the last 3s", pod.key());
  const Instant quarantine_start = simulator_.now - 40s;
  if (!server.had_node(pod.node, {}, quarantine_start, is_missing) ||
      get_stream(Resource::Nodes).get_last_seen_time(pod.node) > quarantine_start)
    throw Violation("{} had less than 40s of quarantine", pod.key());
}

std::string Replica::describe_state() const {
  std::string text = std::format("{}, complete cache {}, leader {}:\n{}", identity_, has_complete_cache(),
                                 is_leader(), log_.text);
  for (const PodEntry& pod : controller_.get_planner().index().pods()) {
    text += std::format("{}/{}@{} due={} queue={} exemption={} finished={}\n", pod.ns.text(), pod.name(),
                        *pod.version, to_string(pod.due()), to_string(pod.queue_state),
                        to_string(pod.attributes->get_reported_exemption()),
                        format_rfc3339(pod.attributes->finished));
  }
  return text;
}

bool Replica::has_converged() const {
  if (!has_complete_cache()) return false;
  if (!controller_.get_planner().is_evaluated() ||
      (journal_ && controller_.get_recorder()->get_pending_count() > 0))
    return false;
  ReferenceModel current = reference_;
  current.nodes = simulator_.server.get_store().nodes;
  current.namespaces = simulator_.server.get_store().namespaces;
  for (const auto& [key, pod] : simulator_.server.get_store().pods) {
    const auto known = reference_.pods.find(key);
    if (known == reference_.pods.end() || known->second.spec.version != pod.version) return false;
  }
  if (simulator_.server.get_store().pods.size() != reference_.pods.size()) return false;
  // A standby that listed a pod may date its finish earlier than the leader, which saw it end.
  return !is_leader() ||
         current.due(policy_, simulator_.get_server_time() + 10min, [](const PodSpec&) { return true; })
             .empty();
}

}  // namespace podgc::test
