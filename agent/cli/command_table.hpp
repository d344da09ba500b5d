#pragma once

#include <span>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "cli/commands.hpp"

namespace podgc {

inline constexpr const char* kProgramSummary =
    "podgc deletes terminated pods when there are too many, Evicted ones first.";

// The parser, the completion scripts and the man page are all derived from get_commands().
struct Command {
  const char* name;
  const char* summary;
  const char* examples;
  // Adds flags that validate their value and store it in the Arguments.
  void (*add_flags)(CLI::App&, Arguments&);
  Exit (*run)(const Arguments&);
};

struct FlagSpec {
  std::vector<std::string> names;  // with their dashes; none for a positional argument
  std::string value;               // placeholder, such as FILE; empty for a boolean flag
  std::vector<std::string> choices;
  std::string help;
};

[[nodiscard]] std::span<const Command> get_commands();
[[nodiscard]] std::vector<FlagSpec> get_flag_specs(const Command& command);
// These flags are also accepted before the command's name.
void add_cluster_flags(CLI::App& app, Arguments& arguments);

}  // namespace podgc
