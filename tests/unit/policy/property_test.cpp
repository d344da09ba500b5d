// Property test: after any sequence of events, the planner's incremental state equals a full recount and
// sort.

#include "support/generate.hpp"
#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

using CountsByKey = std::map<std::pair<std::string, Cause>, int>;

CountsByKey get_incremental_counts(const PodCounts& pod_counts) {
  std::vector<NamespaceCounts> namespaces;
  pod_counts.copy_to(namespaces);
  CountsByKey counts;
  for (const NamespaceCounts& ns : namespaces) {
    for (const Cause cause : kAll<Cause>) {
      if (ns.terminated[cause] != 0) counts[{ns.name, cause}] = ns.terminated[cause];
    }
  }
  return counts;
}

class PlannerComparison {
 public:
  explicit PlannerComparison(std::uint32_t seed) : rng_(seed), fixture_(make_retention_policy()) {
    fixture_.auto_creates_namespaces = false;
  }

  void apply_random_event() {
    const auto now = std::chrono::floor<Timestamp::duration>(fixture_.now.server);
    const std::size_t event_kind = reference_.pods.empty() ? 0 : rng_.draw_index(22);
    if (event_kind >= 20) {
      const NamespaceSpec ns = make_random_namespace(rng_, now);
      fixture_.observe(reference_.namespaces[ns.name] = ns);
    } else if (event_kind < 8) {
      PodSpec pod = make_random_pod(rng_, now);
      if (!reference_.pods.empty())
        pod = assign_random_owner(pod, rng_.pick(reference_.pods).second.spec, rng_);
      observe(pod, rng_.draw_one_in(2) ? EventSource::List : EventSource::Watch);
    } else if (event_kind < 13) {
      const auto specs =
          reference_.pods | std::views::values | std::views::transform(&ReferenceModel::Known::spec);
      observe(change_random_pod(std::ranges::to<std::vector>(specs), rng_, now), EventSource::Watch);
    } else if (event_kind < 16) {
      const PodSpec deleted = rng_.pick(reference_.pods).second.spec;
      fixture_.planner.erase(deleted.ns, deleted.name);
      reference_.erase(deleted.key(), fixture_.now.server);
    } else if (event_kind < 19) {
      fixture_.wait(rng_.draw_duration(6s));
    } else {
      relist();
    }
  }

  // Returns how many pods are due.
  [[nodiscard]] std::size_t compare_with_reference() {
    const Planner& planner = fixture_.planner;
    const DueSet expected =
        reference_.due(planner.policy(), fixture_.now.server, [](const PodSpec&) { return false; });
    EXPECT_EQ(get_due_set(planner), expected) << format_policy(planner.policy());
    CountsByKey recount;
    for (const auto& [key, known] : reference_.pods) {
      if (known.spec.is_terminated()) ++recount[{known.spec.ns, get_expected_cause(known.spec)}];
    }
    EXPECT_EQ(get_incremental_counts(fixture_.counters.get_pod_counts()), recount);
    EXPECT_EQ(planner.index().size(), reference_.pods.size());
    EXPECT_GT(planner.get_next_deadline(), fixture_.now.local);
    return expected.size();
  }

 private:
  // Node rules need a history of node lists, which the simulation has.
  Policy make_retention_policy() {
    Policy policy = make_random_policy(rng_);
    policy.node_rules = false;
    return policy;
  }

  void observe(PodSpec spec, EventSource source) {
    spec.version = ++version_;
    fixture_.observe(spec, source);
    reference_.observe(spec, source, fixture_.now.server);
  }

  void relist() {
    if (rng_.draw_one_in(3)) fixture_.planner.set_policy(make_retention_policy());
    fixture_.planner.begin_list();
    reference_.begin_list();
    for (const auto& [key, known] : std::map(reference_.pods)) {
      if (!rng_.draw_one_in(8)) observe(known.spec, EventSource::List);
    }
    fixture_.planner.end_list();
    reference_.end_list(fixture_.now.server);
  }

  SeededRandom rng_;
  PlannerFixture fixture_;
  ReferenceModel reference_;
  std::uint64_t version_ = 0;
};

TEST(PlannerTest, MatchesReferenceModelAfterEveryEvent) {
#ifdef __SANITIZE_ADDRESS__
  constexpr std::uint32_t kSeedCount = 20;
#else
  constexpr std::uint32_t kSeedCount = 150;
#endif
  std::size_t due = 0;
  for (std::uint32_t seed = 1; seed <= kSeedCount; ++seed) {
    PlannerComparison comparison(seed);
    for (int step = 0; step < 200; ++step) {
      comparison.apply_random_event();
      due += comparison.compare_with_reference();
      ASSERT_FALSE(HasFailure()) << "seed " << seed << ", step " << step;
    }
  }
  EXPECT_GT(due, 100 * kSeedCount);
}

}  // namespace
}  // namespace podgc::test
