#include <fstream>
#include <print>
#include <thread>
#include <variant>

#include "base/text.hpp"
#include "bench/benchmark_cluster.hpp"
#include "bench/benchmarks.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

struct Benchmark {
  std::string_view name;
  std::variant<void (*)(), void (*)(BenchmarkCluster&)> run;
};

constexpr auto kBenchmarks = std::to_array<Benchmark>({{"sync", bench_sync},
                                                       {"drain", bench_drain},
                                                       {"reaction", bench_reaction},
                                                       {"commands", bench_commands},
                                                       {"idle", bench_idle},
                                                       {"shapes", bench_shapes},
                                                       {"sweep", bench_sweep},
                                                       {"failover", bench_failover},
                                                       {"tenants", bench_tenants},
                                                       {"config", bench_config},
                                                       {"day", bench_day},
                                                       {"dump", bench_dump},
                                                       {"history", bench_history},
                                                       {"million", bench_million},
                                                       {"reload", bench_reload},
                                                       {"events", bench_events},
                                                       {"storm", bench_storm},
                                                       {"scrape", bench_scrape},
                                                       {"churn", bench_churn}});

void print_machine_info() {
  std::ifstream processors("/proc/cpuinfo");
  std::string model;
  while (std::getline(processors, model) && !model.starts_with("model name")) {
  }
  std::print(
      "{} x {}\n{}\n{}", std::thread::hardware_concurrency(), trim(model.substr(model.find(':') + 1)),
      split_lines(run_or_throw({get_source_path(".cache/etcd-3.5/usr/bin/etcd"), "--version"})).front(),
      run_or_throw({get_tool_path("kube-apiserver"), "--version"}));
}

void run_benchmarks(const StringList& selected_names) {
  StringList known;
  for (const Benchmark& benchmark : kBenchmarks) known.emplace_back(benchmark.name);
  for (const std::string& name : selected_names) {
    if (!std::ranges::contains(known, name))
      throw Error("no benchmark \"{}\"; choose from {}", name, join(known, " "));
  }
  print_machine_info();
  std::optional<BenchmarkCluster> shared_cluster;
  for (const Benchmark& benchmark : kBenchmarks) {
    if (!selected_names.empty() && !std::ranges::contains(selected_names, benchmark.name)) continue;
    std::println("\n{}", benchmark.name);
    if (const auto* run_on_shared_cluster = std::get_if<1>(&benchmark.run)) {
      (*run_on_shared_cluster)(shared_cluster ? *shared_cluster : shared_cluster.emplace(ClusterShape{}));
    } else {
      shared_cluster.reset();
      std::get<0>(benchmark.run)();
    }
  }
}

}  // namespace
}  // namespace podgc::test

int main(int argc, char** argv) {
  using namespace podgc::test;
  return run_interruptibly([&] {
    run_benchmarks({argv + 1, argv + argc});
    return 0;
  });
}
