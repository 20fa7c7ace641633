#include "server/system/cpus.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

namespace tensorwell::server {

std::optional<int> CpuQuota(const std::filesystem::path& cgroup) {
  // No quota reads "max" in version 2 and -1 in version 1.
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(cgroup / "cpu.max") >> quota >> period)) {
    std::ifstream(cgroup / "cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream(cgroup / "cpu/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>((quota + period - 1) / period);
}

int AvailableCpus() {
  cpu_set_t allowed;
  const int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : CPU_SETSIZE;
  return std::min(cpus, CpuQuota("/sys/fs/cgroup").value_or(cpus));
}

}  // namespace tensorwell::server
