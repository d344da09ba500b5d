#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

#include "base/backoff.hpp"
#include "policy/policy.hpp"
#include "support/pod_spec.hpp"

namespace podgc::test {

// A seeded random number generator. The seed is hashed, or small seeds would give similar first values.
class SeededRandom {
 public:
  explicit SeededRandom(std::uint32_t seed) : random_(std::mt19937(seed)()) {}

  std::size_t draw_index(std::size_t limit) { return random_() % limit; }
  bool draw_one_in(std::size_t denominator) { return draw_index(denominator) == 0; }
  Duration draw_duration(Duration max_duration) { return get_random_duration(0s, max_duration, random_); }

  const auto& pick(const std::ranges::range auto& items) {
    return *std::next(std::begin(items), static_cast<std::ptrdiff_t>(draw_index(std::size(items))));
  }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[draw_index(items.size())];
  }

  Random& random() { return random_; }

 private:
  Random random_;
};

// These use few distinct names and times, so that pods collide, tie and match rules often.
[[nodiscard]] Policy make_random_policy(SeededRandom& rng);
[[nodiscard]] PodSpec make_random_pod(SeededRandom& rng, Timestamp now);
[[nodiscard]] NamespaceSpec make_random_namespace(SeededRandom& rng, Timestamp now);
[[nodiscard]] PodSpec assign_random_owner(const PodSpec& pod, const PodSpec& other, SeededRandom& rng);
// The same pod after something that a kubelet, a controller or a user might do.
[[nodiscard]] PodSpec mutate_randomly(PodSpec pod, SeededRandom& rng, Timestamp now);
// One of `pods` after such a change, or after another of them has become its owner.
[[nodiscard]] PodSpec change_random_pod(const std::vector<PodSpec>& pods, SeededRandom& rng, Timestamp now);

}  // namespace podgc::test
