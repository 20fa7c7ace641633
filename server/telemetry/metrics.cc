#include "server/telemetry/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <stdexcept>
#include <vector>

#include "core/base/status.h"

namespace tensorwell::server {
namespace {

// Reads the state of the shared resources at each scrape.
class ResourceGauges final : public prometheus::Collectable {
 public:
  explicit ResourceGauges(const Resources& resources) : resources_(resources) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    prometheus::Registry registry;
    const auto set = [&registry](const char* name, const char* help,
                                 int64_t value,
                                 const prometheus::Labels& labels = {}) {
      prometheus::BuildGauge()
          .Name(name)
          .Help(help)
          .Register(registry)
          .Add(labels)
          .Set(static_cast<double>(value));
    };
    set("tensorwell_calls_in_flight", "Calls that are running.",
        resources_.calls.used());
    set("tensorwell_memory_bytes", "Working memory that calls have reserved.",
        resources_.memory.used());
    set("tensorwell_memory_limit_bytes", "The value of --max-memory-bytes.",
        resources_.memory.total());
    const auto set_depth = [&set](const char* name, const WorkerPool& pool) {
      set("tensorwell_queue_depth", "Tasks that wait for a worker.",
          pool.waiting_jobs(), {{"pool", name}});
    };
    set_depth("chunk", resources_.workers().chunk_pool);
    set_depth("long", resources_.workers().long_pool);
    return registry.Collect();
  }

 private:
  const Resources& resources_;
};

class PrometheusMetrics final : public Metrics {
 public:
  // Throws if it cannot listen.
  PrometheusMetrics(const std::string& address, const Resources& resources)
      : gauges_(std::make_shared<ResourceGauges>(resources)),
        exposer_(address) {
    exposer_.RegisterCollectable(registry_);
    exposer_.RegisterCollectable(gauges_);
  }

  int port() const override { return exposer_.GetListeningPorts().front(); }

  void CallEnded(const CallRecord& call) override {
    prometheus::Labels labels = {{"method", std::string(call.method)}};
    received_.Add(labels).Increment(static_cast<double>(call.bytes_received));
    sent_.Add(labels).Increment(static_cast<double>(call.bytes_sent));
    durations_.Add(labels, buckets_).Observe(call.seconds);
    labels["code"] = absl::StatusCodeToString(call.status.code());
    calls_.Add(labels).Increment();
  }

 private:
  using Counters = prometheus::Family<prometheus::Counter>;

  Counters& AddCounters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(
        *registry_);
  }

  const prometheus::Histogram::BucketBoundaries buckets_ = {
      1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300};
  const std::shared_ptr<prometheus::Registry> registry_ =
      std::make_shared<prometheus::Registry>();
  Counters& calls_ =
      AddCounters("tensorwell_calls_total", "Calls that have ended.");
  Counters& received_ = AddCounters("tensorwell_received_bytes_total",
                                    "Request bytes of calls that have ended.");
  Counters& sent_ = AddCounters("tensorwell_sent_bytes_total",
                                "Response bytes of calls that have ended.");
  prometheus::Family<prometheus::Histogram>& durations_ =
      prometheus::BuildHistogram()
          .Name("tensorwell_call_duration_seconds")
          .Help("Time from the start of a call to its end.")
          .Register(*registry_);
  const std::shared_ptr<ResourceGauges> gauges_;
  prometheus::Exposer exposer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Metrics>> Metrics::Serve(
    const ListenAddress& address, const Resources& resources) {
  if (address.is_unix()) return Invalid("give HOST:PORT, not a Unix socket");
  try {
    return std::make_unique<PrometheusMetrics>(address.text(), resources);
  } catch (const std::runtime_error&) {
    return address.CannotListen();
  }
}

}  // namespace tensorwell::server
