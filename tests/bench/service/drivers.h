// Measurements and proofs that drive real server processes on loopback. Each
// prints its figures, and throws if something is wrong. `scale` shrinks a run.
#ifndef TENSORWELL_TESTS_BENCH_SERVICE_DRIVERS_H_
#define TENSORWELL_TESTS_BENCH_SERVICE_DRIVERS_H_

namespace tensorwell::bench {

// Ratios of the whole way from request to caller against their peers.
void Wire(double scale);
// Small calls on an idle server and on one that bulk calls saturate.
void Latency(double scale);
// Small calls beside requests that are short but take seconds, and how soon
// those stop when they are cancelled.
void SlowRequests(double scale);
// 256 clients and 200,000 mixed calls.
void Soak(double scale);
// A 4 GiB fetch from three replicas that are killed and restarted in turn.
void Failover(double scale);

// The peer of Wire: a server that streams ready-made bytes until it is killed.
void ServeBareStream();

}  // namespace tensorwell::bench

#endif  // TENSORWELL_TESTS_BENCH_SERVICE_DRIVERS_H_
