// What the system gives this process and this thread.
#ifndef TENSORWELL_SERVER_ENGINE_MACHINE_H_
#define TENSORWELL_SERVER_ENGINE_MACHINE_H_

#include <cstdint>
#include <filesystem>
#include <optional>

namespace tensorwell::server {

// The most workers in a pool.
inline constexpr int kMaxThreads = 1024;

// A process's control groups, in version 1 or 2. A limit is the lowest of its
// own group and of those above it, or nothing if none has one.
struct ControlGroups {
  std::optional<int64_t> CpuQuota() const;  // Rounded up.
  std::optional<int64_t> MemoryLimit() const;

  std::filesystem::path root = "/sys/fs/cgroup";
  std::filesystem::path membership = "/proc/self/cgroup";
};

// The CPUs that this process may run on, or its container's quota if lower.
int AvailableCpus();

// The machine's memory in bytes, or its container's limit if lower.
int64_t AvailableMemory();

// The bytes that are left on this thread's stack. 0 on a stack that the system
// does not know, such as a coroutine's.
int64_t StackLeft();

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_MACHINE_H_
