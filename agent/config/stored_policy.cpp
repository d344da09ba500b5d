#include "config/stored_policy.hpp"

#include "base/gzip.hpp"
#include "config/options.hpp"
#include "model/shared_state.hpp"

namespace podgc {
namespace {

constexpr std::size_t kMaxPolicyTextBytes = 16 << 20;

// The keys that podgc-state has beyond those of a config.
const auto& get_detected_threshold_fields() {
  using Source = BuiltInThreshold::Source;
  static const std::array fields{
      make_field<&Settings::policy, &Policy::detected_threshold, &BuiltInThreshold::value>(
          "detectedThreshold", codec::kInteger),
      make_field<&Settings::policy, &Policy::detected_threshold, &BuiltInThreshold::source>(
          "detectedThresholdSource", codec::kEnum<Source>)};
  return fields;
}

}  // namespace

std::string serialize_policy(const Policy& policy) {
  std::string text = format_policy(policy);
  for (const ConfigField<Settings>& config_field : get_detected_threshold_fields())
    text += std::format("{}: {}\n", config_field.key,
                        config_field.write({.policy = {.detected_threshold = policy.detected_threshold}}));
  std::string bytes = compress_gzip(text);
  if (bytes.size() > kMaxStoredPolicyBytes)
    throw Error("the compressed policy is {} KiB, which exceeds the limit of {} KiB", bytes.size() >> 10U,
                kMaxStoredPolicyBytes >> 10U);
  return bytes;
}

Policy deserialize_policy(std::string_view bytes) {
  try {
    std::string text;
    Gunzip().feed(bytes, [&](std::string_view block) {
      text += block;
      if (text.size() > kMaxPolicyTextBytes) throw Error("the decompressed policy is larger than 16 MiB");
    });
    std::vector<ConfigField<Settings>> fields(get_options().begin(), get_options().end());
    fields.append_range(get_detected_threshold_fields());
    Settings settings;
    read_fields(parse_yaml(text, "its policy"), fields, settings);
    return settings.policy;
  } catch (const Error& error) {
    throw Error("{} has a policy that this release cannot read, possibly from a later release: {}",
                kStateName, error.what());
  }
}

}  // namespace podgc
