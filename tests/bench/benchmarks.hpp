#pragma once

// docs/performance.md describes each of these.

namespace podgc::test {

class BenchmarkCluster;

// These share one cluster of the default shape, and leave it as they found it.
void bench_sync(BenchmarkCluster& bench);
void bench_drain(BenchmarkCluster& bench);
void bench_reaction(BenchmarkCluster& bench);
void bench_commands(BenchmarkCluster& shared_cluster);
void bench_idle(BenchmarkCluster& bench);

void bench_shapes();
void bench_sweep();
void bench_failover();
void bench_dump();
void bench_history();
void bench_million();
void bench_reload();
void bench_events();
void bench_storm();
void bench_tenants();
void bench_config();
void bench_day();
void bench_scrape();
void bench_churn();

}  // namespace podgc::test
