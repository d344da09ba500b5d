#pragma once

#include "config/fields.hpp"
#include "policy/policy.hpp"

namespace podgc {

// These throw Error.
[[nodiscard]] Cause parse_cause(std::string_view text);
[[nodiscard]] std::string parse_reason_glob(std::string_view text);
[[nodiscard]] std::int32_t parse_exit_code(std::string_view text);

namespace codec {

[[nodiscard]] Codec<std::vector<Cause>> make_causes_codec();
[[nodiscard]] Codec<std::size_t> make_log_lines_codec();
// Rejects a contradictory or unreachable rule with an Error that gives the file and line.
[[nodiscard]] Codec<std::vector<Rule>> make_rules_codec();

}  // namespace codec

}  // namespace podgc
