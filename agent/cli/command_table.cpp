#include "cli/command_table.hpp"

#include "config/options.hpp"
#include "config/rules.hpp"
#include "model/owner.hpp"

namespace podgc {
namespace {

// Rejects an empty value, so that `-n "$UNSET"` cannot extend a sweep to the whole cluster.
CLI::Option* add_flag(CLI::App& app, const std::string& names, const std::string& type,
                      const std::string& help, std::function<void(const std::string&)> on_value) {
  const auto callback = [on_value = std::move(on_value), names](const std::string& text) {
    try {
      if (trim(text).empty()) throw Error("the value is empty");
      on_value(text);
    } catch (const Error& error) {
      throw CLI::ValidationError(names, error.what());
    }
  };
  return app.add_option_function<std::string>(names, callback, help)->type_name(type);
}

CLI::Option* add_list_flag(CLI::App& app, const std::string& names, const std::string& type,
                           const std::string& help, std::function<void(const std::string&)> on_value) {
  return add_flag(app, names, type, help, std::move(on_value))->trigger_on_parse();
}

auto store_in(auto& target) {
  return [&target](const std::string& text) { target = text; };
}

auto store_in(auto& target, auto parse) {
  return [&target, parse](const std::string& text) { target = parse(text); };
}

auto append_to(auto& list, auto parse) {
  return [&list, parse](const std::string& text) {
    if (split(text, ',').empty()) throw Error("the list is empty");
    for (const std::string_view part : split(text, ',')) list.push_back(parse(part));
  };
}

template <class Number>
Number parse_unsigned(std::string_view text) {
  if (const auto number = parse_number<Number>(text)) return *number;
  throw Error("\"{}\" is not a non-negative integer", text);
}

// Accepts a date, an RFC 3339 time, or a duration before now.
Timestamp parse_time_flag(const std::string& text) {
  if (!text.contains('-')) {
    return timestamp_from_unix((std::chrono::system_clock::now() - parse_duration(text)).time_since_epoch() /
                               1s);
  }
  for (const char* suffix : {"", "T00:00:00Z"}) {
    if (const auto time = parse_rfc3339(text + suffix)) return *time;
  }
  throw Error("\"{}\" is not a duration, date or time such as 12h, 2026-01-31 or 2026-01-31T22:00:00+01:00",
              text);
}

Duration parse_pause_duration(std::string_view text) {
  const Duration duration = parse_duration(text);
  if (duration < 10s) throw Error("the duration must be at least 10s");
  return duration;
}

std::string parse_pause_reason(const std::string& text) {
  if (text.size() > 500) throw Error("the value is longer than 500 bytes");
  return text;
}

void add_limit_flag(CLI::App& app, Arguments& arguments) {
  add_flag(app, "--limit", "N", "Maximum rows; 0 is unlimited (default: 50 for a table, else 0)",
           store_in(arguments.limit, parse_unsigned<std::size_t>));
}

void add_namespace_flag(CLI::App& app, Arguments& arguments, const std::string& help) {
  add_flag(app, "-n,--namespace", "NAME", help, store_in(arguments.ns, parse_namespace));
}

void add_scope_flags(CLI::App& app, Arguments& arguments) {
  PodFilter& filter = arguments.overrides.filter;
  add_namespace_flag(app, arguments, "Only this namespace; needs no cluster-wide permissions (default: all)");
  app.add_flag("-A,--all-namespaces")->description("All namespaces (default)")->excludes("--namespace");
  add_flag(app, "-l,--selector", "SELECTOR", "Only pods with these labels", [&](const std::string& text) {
    filter.match.labels = Selector::parse(arguments.selector = text);
  });
  add_flag(app, "--owner", "[KIND/]NAME", "Only this owner's or workload's pods: web, deploy/web, cj/nightly",
           store_in(filter.owner, normalize_owner_pattern));
  add_flag(app, "--node", "NAME", "Only pods on this node", store_in(filter.node));
}

void add_termination_flags(CLI::App& app, Match& match, std::string_view help_prefix) {
  add_list_flag(app, "--reasons", "LIST",
                std::format("{} these pod or container reasons, such as OOMKilled,OutOf*", help_prefix),
                append_to(match.reasons, parse_reason_glob));
  add_list_flag(app, "--exit-codes", "LIST", std::format("{} these container exit codes", help_prefix),
                append_to(match.exit_codes, parse_exit_code));
}

void add_options(CLI::App& app, Arguments& arguments, Option::Group group) {
  auto& values = arguments.overrides.values;
  for (const Option& option : get_options()) {
    if (option.flag.names.empty() || option.flag.group != group) continue;
    const std::string names(option.flag.names);
    const std::string default_value = option.format_default();
    const std::string help =
        default_value.empty() ? std::string(option.help) : std::format("{} ({})", option.help, default_value);
    if (option.flag.value.empty()) {
      app.add_flag_function(
          names, [&](std::int64_t count) { values[option.key] = count > 0 ? "true" : "false"; }, help);
      continue;
    }
    add_flag(app, names, std::string(option.flag.value), help, [&](const std::string& text) {
      // Validate now, so that an invalid value is a usage error instead of a config error.
      Settings unused;
      option.set(unused, text);
      values[option.key] = text;
    });
  }
}

void add_config_flag(CLI::App& app, Arguments& arguments) {
  add_flag(app, "--config", "FILE", "Config file (default: the agents' policy, else /etc/podgc/podgc.yaml)",
           store_in(arguments.overrides.config));
}

void add_policy_flags(CLI::App& app, Arguments& arguments) {
  add_cluster_flags(app, arguments);
  add_options(app, arguments, Option::Group::Policy);
}

void add_pod_argument(CLI::App& app, Arguments& arguments) {
  add_flag(app, "pod", "NS/NAME", "The pod's namespace and name", store_in(arguments.pod))->required();
  add_namespace_flag(app, arguments, "The pod's namespace");
}

void add_output_flag(CLI::App& app, Arguments& arguments) {
  add_flag(app, "-o,--output", "table|json|name", "Output format; json prints one object per line",
           store_in(arguments.output, parse_choice<Output>));
}

void add_table_or_json_flag(CLI::App& app, Arguments& arguments) {
  add_flag(app, "-o,--output", "table|json", "Output format; json prints one object per line",
           [&](const std::string& text) {
             arguments.output = parse_choice<Output>(text);
             if (arguments.output == Output::Name) throw Error("choose from table, json");
           });
}

void add_filename_flag(CLI::App& app, Arguments& arguments) {
  add_list_flag(app, "-f,--filename", "FILE",
                "Read pods from a file or directory of kubectl JSON or YAML; repeatable; - is standard input",
                [&arguments](const std::string& text) { arguments.dumps.push_back(text); });
}

void add_history_dir_flag(CLI::App& app, Arguments& arguments) {
  add_list_flag(app, "--history-dir", "DIR",
                "History directory; repeatable (default: the user's and the service's)",
                [&arguments](const std::string& text) { arguments.history_directories.emplace_back(text); });
}

void add_plan_flags(CLI::App& app, Arguments& arguments) {
  PodFilter& filter = arguments.overrides.filter;
  add_policy_flags(app, arguments);
  add_list_flag(app, "--causes", "CAUSES",
                std::format("Select all pods with these causes: {}", join(kEnumNames<Cause>, ",")),
                append_to(filter.match.causes, parse_cause));
  add_termination_flags(app, filter.match, "Select all pods with");
  add_flag(app, "--older-than", "DURATION", "Select all pods that finished at least this long ago",
           store_in(filter.older_than, parse_duration));
  add_scope_flags(app, arguments);
  app.add_flag("--list", arguments.list, "List each pod instead of a summary");
  add_output_flag(app, arguments);
  add_options(app, arguments, Option::Group::Deleting);
  app.add_flag("--ignore-pause", arguments.ignore_pause, "Sweep even if deletions are paused");
  app.add_flag("-y,--yes", arguments.yes, "Sweep without a confirmation prompt");
}

void add_history_flags(CLI::App& app, Arguments& arguments) {
  HistoryQuery& query = arguments.query;
  add_flag(app, "pod", "[NS/]NAME", "Only pods with this name; accepts globs", store_in(arguments.pod));
  add_flag(app, "-n,--namespace", "GLOB", "Only this namespace", store_in(arguments.ns));
  app.add_flag("-A,--all-namespaces")->description("All namespaces (default)")->excludes("--namespace");
  add_flag(app, "--owner", "[KIND/]GLOB", "Only this owner's or workload's pods",
           store_in(query.owner, normalize_owner_pattern));
  add_flag(app, "--node", "GLOB", "Only pods on this node", store_in(query.node));
  add_list_flag(app, "--causes", "CAUSES", join(kEnumNames<Cause>, ","),
                append_to(query.causes, parse_cause));
  add_flag(app, "--rule", "GLOB", "Only pods that matched this rule", store_in(query.rule));
  add_flag(app, "-l,--selector", "SELECTOR", "Only pods with these labels", [&](const std::string& text) {
    query.labels = std::bind_front(&Selector::matches, Selector::parse(text));
  });
  add_list_flag(app, "--reasons", "LIST", "Only these pod or container reasons, such as OOMKilled,OutOf*",
                append_to(query.reasons, parse_reason_glob));
  add_list_flag(app, "--outcomes", "OUTCOMES", join(kEnumNames<Outcome>, ","),
                append_to(query.outcomes, parse_choice<Outcome>));
  add_flag(app, "--since", "TIME",
           "Only pods that finished since TIME: 12h, a date (UTC) or an RFC 3339 time",
           store_in(query.since, parse_time_flag));
  add_flag(app, "--until", "TIME", "Only pods that finished up to TIME",
           store_in(query.until, parse_time_flag));
  app.add_flag("--recorded", query.by_record_time, "Apply --since and --until to the time of the record");
  add_flag(app, "--summary", "GROUP", std::format("Count by {}", join(kEnumNames<GroupBy>, ", ")),
           store_in(arguments.summary, parse_choice<GroupBy>));
  add_limit_flag(app, arguments);
  add_output_flag(app, arguments);
  add_history_dir_flag(app, arguments);
  add_config_flag(app, arguments);
}

void add_top_flags(CLI::App& app, Arguments& arguments) {
  add_flag(app, "--by", "GROUP", std::format("Group by {} (default: node)", join(kEnumNames<GroupBy>, ", ")),
           store_in(arguments.summary, parse_choice<GroupBy>));
  add_list_flag(app, "--causes", "CAUSES", "Only pods with these causes (default: all except succeeded)",
                append_to(arguments.overrides.filter.match.causes, parse_cause));
  add_termination_flags(app, arguments.overrides.filter.match, "Only pods with");
  add_scope_flags(app, arguments);
  add_limit_flag(app, arguments);
  add_output_flag(app, arguments);
  add_filename_flag(app, arguments);
  add_cluster_flags(app, arguments);
}

void add_pause_flags(CLI::App& app, Arguments& arguments) {
  add_flag(app, "--for", "DURATION", "Duration of the pause",
           store_in(arguments.pause_for, parse_pause_duration))
      ->required();
  add_flag(app, "--reason", "TEXT", "Reason for the pause, shown by podgc status",
           store_in(arguments.reason, parse_pause_reason));
  add_cluster_flags(app, arguments);
}

constexpr std::array<Command, 13> kCommands{{
    {"run", "Watch the cluster and delete pods as they become due",
     "  podgc run --kubeconfig /etc/podgc/kubeconfig\n"
     "  podgc run --dry-run --terminated-pod-gc-threshold 500",
     [](CLI::App& app, Arguments& arguments) {
       add_policy_flags(app, arguments);
       add_options(app, arguments, Option::Group::Deleting);
       add_options(app, arguments, Option::Group::Serving);
       app.add_flag("--dry-run", arguments.dry_run,
                    "Log the pods that would be deleted; send no write requests");
     },
     run_command},
    {"sweep", "Delete the pods that are due, then exit",
     "  podgc sweep --causes evicted --older-than 1h\n"
     "  podgc sweep -n ci --owner nightly --causes succeeded,failed --yes",
     [](CLI::App& app, Arguments& arguments) {
       add_plan_flags(app, arguments);
       app.add_flag("--dry-run", arguments.dry_run, "Same as podgc plan");
     },
     sweep_command},
    {"plan", "Show which pods would be deleted and why (read-only)",
     "  podgc plan --causes evicted --list\n"
     "  kubectl get pods -A -o json --show-managed-fields | podgc plan -f - --config podgc.yaml",
     [](CLI::App& app, Arguments& arguments) {
       add_plan_flags(app, arguments);
       add_filename_flag(app, arguments);
     },
     plan_command},
    {"explain", "Show why a pod is retained, or when and why it is deleted",
     "  podgc explain shop/web-6d4b75cb6d-x2x7k",
     [](CLI::App& app, Arguments& arguments) {
       add_pod_argument(app, arguments);
       add_policy_flags(app, arguments);
       add_filename_flag(app, arguments);
       add_output_flag(app, arguments);
       add_history_dir_flag(app, arguments);
     },
     explain_command},
    {"top", "Show where and why pods terminate abnormally (read-only)",
     "  podgc top --by workload\n"
     "  podgc top --causes evicted --by container --node 'gpu-*'",
     add_top_flags, top_command},
    {"history", "Search the records of abnormal terminations and deleted pods",
     "  podgc history --owner web --causes evicted --since 12h\n"
     "  podgc history --node 'gpu-*' --summary cause\n"
     "  podgc history 'shop/web-*' -o json",
     add_history_flags, history_command},
    {"logs", "Print the saved log lines of a pod's containers", "  podgc logs ci/build-x2x7k -c compile",
     [](CLI::App& app, Arguments& arguments) {
       add_pod_argument(app, arguments);
       add_flag(app, "-c,--container", "NAME", "Only this container (default: all)",
                store_in(arguments.container));
       add_history_dir_flag(app, arguments);
       add_config_flag(app, arguments);
     },
     logs_command},
    {"pause", "Pause deletions in the whole cluster for a given duration",
     "  podgc pause --for 2h --reason 'incident 42'", add_pause_flags, pause_command},
    {"resume", "End a pause, and accept a policy that the brake is delaying", "  podgc resume",
     add_cluster_flags, resume_command},
    {"status", "Show the leader, its policy, and any conditions that block deletions", "  podgc status",
     [](CLI::App& app, Arguments& arguments) {
       add_cluster_flags(app, arguments);
       add_table_or_json_flag(app, arguments);
     },
     status_command},
    {"check", "Check the config, the connection and the RBAC permissions",
     "  podgc check --kubeconfig /etc/podgc/kubeconfig\n"
     "  podgc check --offline --config new.yaml",
     [](CLI::App& app, Arguments& arguments) {
       add_policy_flags(app, arguments);
       add_options(app, arguments, Option::Group::Deleting);
       add_options(app, arguments, Option::Group::Serving);
       add_namespace_flag(app, arguments, "Check the requirements for a sweep of this namespace");
       app.add_flag("--offline", arguments.offline, "Check only the config; do not connect to the cluster");
       add_table_or_json_flag(app, arguments);
     },
     check_command},
    {"completion", "Print a shell completion script",
     "  podgc completion bash >~/.local/share/bash-completion/completions/podgc",
     [](CLI::App& app, Arguments& arguments) {
       add_flag(app, "shell", "bash|zsh|fish", "The shell", store_in(arguments.shell, parse_choice<Shell>))
           ->required();
     },
     completion_command},
    {"manual", "Print the man page", "  podgc manual | man -l -",
     [](CLI::App& /*app*/, Arguments& /*arguments*/) {}, manual_command},
}};

std::vector<std::string> get_choices(std::string_view type_name) {
  const auto to_strings = [](const auto& words) {
    return std::vector<std::string>(words.begin(), words.end());
  };
  if (type_name == "CAUSES") return to_strings(kEnumNames<Cause>);
  if (type_name == "OUTCOMES") return to_strings(kEnumNames<Outcome>);
  if (type_name == "GROUP") return to_strings(kEnumNames<GroupBy>);
  return type_name.contains('|') ? to_strings(split(type_name, '|')) : std::vector<std::string>();
}

}  // namespace

void add_cluster_flags(CLI::App& app, Arguments& arguments) {
  add_config_flag(app, arguments);
  add_options(app, arguments, Option::Group::Cluster);
}

std::span<const Command> get_commands() {
  return kCommands;
}

std::vector<FlagSpec> get_flag_specs(const Command& command) {
  Arguments unused;
  CLI::App app;
  command.add_flags(app, unused);
  std::vector<FlagSpec> flags;
  for (const CLI::Option* option : app.get_options()) {
    const std::string type_name = option->get_items_expected_max() == 0 ? "" : option->get_type_name();
    FlagSpec& flag =
        flags.emplace_back(FlagSpec{{}, type_name, get_choices(type_name), option->get_description()});
    for (const std::string& name : option->get_snames()) flag.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) flag.names.push_back("--" + name);
  }
  return flags;
}

}  // namespace podgc
