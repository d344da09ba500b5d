#include "support/generate.hpp"

#include "config/options.hpp"

namespace podgc::test {
namespace {

Timestamp::duration make_random_age(SeededRandom& rng) {
  return Timestamp::duration(rng.pick<std::uint32_t>({0, 1, 10, 10, 60, 60, 1190, 3600, 86'390}));
}

Match make_random_match(SeededRandom& rng) {
  Match match;
  if (rng.draw_one_in(2)) match.namespaces = NameSet({rng.pick({"ci-*", "ci-1", "shop"}), "other"});
  if (rng.draw_one_in(4)) match.namespace_labels = Selector::parse(rng.pick({"env=prod", "!env"}));
  if (rng.draw_one_in(3)) match.labels = Selector::parse(rng.pick({"tier=db", "tier!=db", "!tier"}));
  if (rng.draw_one_in(3))
    match.owner_kinds = {
        rng.pick({"Job", "ReplicaSet", "Deployment", "CronJob", "None", "Job.batch", "Workflow.batch"})};
  if (rng.draw_one_in(3)) match.causes = {Cause::Evicted, rng.pick(kAll<Cause>)};
  if (rng.draw_one_in(6)) match.reasons = {"OOMKilled", rng.pick({"OutOf*", "Completed"})};
  if (rng.draw_one_in(6)) match.exit_codes = {rng.pick({0, 1, 137})};
  return match;
}

Rule make_random_rule(SeededRandom& rng, std::size_t index) {
  Rule rule{.name = std::format("rule-{}", index), .match = make_random_match(rng)};
  if (rng.draw_one_in(4)) rule.exclude = make_random_match(rng);
  if (rng.draw_one_in(4)) {
    rule.keep = rng.pick(kAll<Keep>);
    rule.match.labels = Selector::parse("tier=db");
    return rule;
  }
  if (rng.draw_one_in(2)) rule.ttl = rng.pick<Duration>({0s, 5s, 30s});
  if (!rule.ttl || rng.draw_one_in(2)) rule.max = rng.draw_index(4);
  if (rng.draw_one_in(3)) rule.min_age = rng.pick<Duration>({0s, 20s});
  if (rng.draw_one_in(6)) rule.wait_for_siblings = rng.draw_one_in(2);
  if (rule.max) rule.per = rng.pick(kAll<Per>);
  rule.dry_run = rng.draw_one_in(6);
  return rule;
}

std::string make_random_keep(SeededRandom& rng, Timestamp now) {
  return rng.pick<std::string>({"True", "soon", "off", "25s", format_rfc3339(now + Timestamp::duration(20))});
}

std::string make_random_ttl(SeededRandom& rng) {
  return rng.pick({"0", "10s", "40s", "40s", "soon"});
}

}  // namespace

Policy make_random_policy(SeededRandom& rng) {
  Policy policy{.threshold = static_cast<std::int64_t>(rng.draw_index(8)),
                .min_age = rng.pick<Duration>({0s, 3s, 15s}),
                .order = rng.pick(kAll<OrderBy>),
                .node_rules = rng.draw_one_in(2),
                .honor_keep = !rng.draw_one_in(5),
                .wait_for_siblings = !rng.draw_one_in(5),
                .controller_grace_period = rng.pick<Duration>({0s, 10s, 40s})};
  if (rng.draw_one_in(4)) policy.max_keep = rng.pick<Duration>({20s, 2min});
  if (rng.draw_one_in(3)) policy.delete_first = {Cause::Rejected, Cause::Evicted};
  if (rng.draw_one_in(6)) policy.delete_first.clear();
  for (std::size_t remaining = rng.draw_index(4); remaining > 0; --remaining)
    policy.rules.push_back(make_random_rule(rng, policy.rules.size()));
  try {
    // The round trip applies the validation and defaults of a config file.
    return parse_config(format_policy(policy), "random").policy;
  } catch (const Error&) {
    return make_random_policy(rng);
  }
}

PodSpec make_random_pod(SeededRandom& rng, Timestamp now) {
  std::string name = std::format("pod-{}", rng.draw_index(12));
  PodSpec spec = pod(std::move(name), now - make_random_age(rng));
  spec.ns = rng.pick({"ci-1", "ci-2", "shop"});
  spec.node = rng.pick({"node-0", "node-1", "node-1", "node-2", "node-2", ""});
  if (!rng.draw_one_in(4)) {
    spec.owner_kind =
        rng.pick({"Job", "Job", "ReplicaSet", "Workflow", "Workflow", "DaemonSet", "VirtualMachineInstance"});
    spec.owner_name = rng.pick({"a", "b"});
    if (rng.draw_one_in(2)) {
      // A ReplicaSet's hash, or a Job's minute. A date is neither.
      const auto suffix = rng.draw_one_in(4) ? 20'260'101
                                             : (spec.created.time_since_epoch() / 1min) -
                                                   static_cast<std::int64_t>(rng.draw_index(2));
      spec.owner_name += std::format("-{}", suffix);
      if (!rng.draw_one_in(4)) spec.labels["pod-template-hash"] = std::to_string(suffix);
    }
  }
  if (rng.draw_one_in(12)) spec.annotations["kubernetes.io/config.mirror"] = "hash";
  if (rng.draw_one_in(3)) spec.failure = {rng.pick({1, 137}), rng.pick({"Error", "OOMKilled"})};
  if (rng.draw_one_in(8)) spec.labels["podgc/ttl"] = make_random_ttl(rng);
  if (rng.draw_one_in(8)) spec.restart_policy = "Always";
  if (rng.draw_one_in(12))
    spec.labels["workflows.argoproj.io/completed"] = rng.pick({"false", "false", "true"});
  if (rng.draw_one_in(12)) spec.labels["kubernetes_pod_operator"] = "True";
  if (rng.draw_one_in(8)) spec = spec.with_finalizer();
  if (rng.draw_one_in(4)) spec.labels["tier"] = "db";
  return rng.draw_one_in(4) ? spec : spec.ended(rng.pick(kAll<Cause>));
}

NamespaceSpec make_random_namespace(SeededRandom& rng, Timestamp now) {
  NamespaceSpec namespace_spec{rng.pick({"ci-1", "ci-2", "shop"})};
  if (rng.draw_one_in(3)) namespace_spec.labels["podgc/keep"] = make_random_keep(rng, now);
  if (rng.draw_one_in(5)) namespace_spec.labels["podgc/ttl"] = make_random_ttl(rng);
  if (rng.draw_one_in(2)) namespace_spec.labels["env"] = "prod";
  return namespace_spec;
}

PodSpec assign_random_owner(const PodSpec& pod, const PodSpec& other, SeededRandom& rng) {
  return other.name != pod.name && rng.draw_one_in(4) ? pod.in(other.ns).owned_by(other) : pod;
}

PodSpec mutate_randomly(PodSpec pod, SeededRandom& rng, Timestamp now) {
  const auto toggle = [&](const std::string& key, const char* value) {
    if (pod.labels.erase(key) == 0) pod.labels[key] = value;
  };
  switch (rng.draw_index(10)) {
    case 6: toggle("already_checked", "True"); break;
    case 5: toggle("podgc/ttl", make_random_ttl(rng).c_str()); break;
    case 0: toggle("podgc/keep", make_random_keep(rng, now).c_str()); break;
    case 1: toggle("tier", "db"); break;
    case 2: pod.annotations["note"] = std::to_string(rng.draw_index(1000)); break;
    case 3:
      pod.phase = "Running";
      pod.finished = {};
      break;
    case 4:
      if (pod.deletion == Timestamp{}) pod = pod.deleting(rng.pick({0, 30}), now);
      break;
    default:
      pod.finished = std::max(pod.created, now - make_random_age(rng));
      return pod.ended(rng.pick(kAll<Cause>));
  }
  return pod;
}

PodSpec change_random_pod(const std::vector<PodSpec>& pods, SeededRandom& rng, Timestamp now) {
  const PodSpec& pod = rng.pick(pods);
  // Adoption, also by itself or by its own dependent.
  const auto dependent = std::ranges::find(pods, pod.uid, &PodSpec::owner_uid);
  const PodSpec& owner = dependent != pods.end() ? *dependent : rng.pick(pods);
  return owner.ns == pod.ns && rng.draw_one_in(4) ? pod.owned_by(owner) : mutate_randomly(pod, rng, now);
}

}  // namespace podgc::test
