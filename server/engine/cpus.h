#ifndef TENSORWELL_SERVER_ENGINE_CPUS_H_
#define TENSORWELL_SERVER_ENGINE_CPUS_H_

#include <filesystem>
#include <optional>

namespace tensorwell::server {

// The most workers in a pool.
inline constexpr int kMaxThreads = 1024;

// The lowest CPU quota, rounded up, of a process's control group and of those
// above it, in version 1 or 2. Nothing if none has one. The groups are mounted
// under `root`, and `membership` is the process's /proc/PID/cgroup.
std::optional<int> CpuQuota(const std::filesystem::path& root,
                            const std::filesystem::path& membership);

// The CPUs that this process may run on, or its container's quota if lower.
int AvailableCpus();

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_CPUS_H_
