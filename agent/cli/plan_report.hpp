#pragma once

#include <span>

#include "base/json.hpp"
#include "cli/commands.hpp"
#include "policy/observer.hpp"

namespace podgc {

// Writes the pod fields that are common to every command's `-o json`.
void write_target(JsonWriter& json, const DeletionTarget& target);

// Warns on stderr if --owner matches no pod, terminated or not.
void warn_about_unknown_owner(const Planner& planner);
// Prints to stderr if any pod in `plan` must wait for Planner::get_sibling_watch_end.
void print_watch_notice(const Planner& planner, std::span<const PodEntry* const> plan);

// Prints the pods in `plan` and their triggers, in the format that --list and -o select.
void print_plan(const Planner& planner, std::span<const PodEntry* const> plan, const Arguments& arguments);

}  // namespace podgc
