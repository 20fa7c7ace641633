#ifndef TENSORWELL_SERVER_SYSTEM_CPUS_H_
#define TENSORWELL_SERVER_SYSTEM_CPUS_H_

#include <filesystem>
#include <optional>

namespace tensorwell::server {

// The CPU quota of the control group mounted at `cgroup`, of version 1 or 2,
// rounded up. Nothing if it has none.
std::optional<int> CpuQuota(const std::filesystem::path& cgroup);

// The CPUs that this process may run on, or its container's quota if lower.
int AvailableCpus();

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_SYSTEM_CPUS_H_
