#include "server/engine/machine.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace tensorwell::server {
namespace {

namespace fs = std::filesystem;

// These two give 0 or less for no limit, which reads "max" in version 2.
int64_t CpusOfGroup(const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return period > 0 ? (quota + period - 1) / period : 0;
}

int64_t MemoryOfGroup(const fs::path& group) {
  int64_t bytes = 0;
  if (!(std::ifstream(group / "memory.max") >> bytes)) {
    std::ifstream(group / "memory.limit_in_bytes") >> bytes;
  }
  return bytes;
}

std::optional<int64_t> LowestLimit(const ControlGroups& groups,
                                   const std::string& controller,
                                   int64_t (*limit_of)(const fs::path&)) {
  std::optional<int64_t> lowest;
  std::ifstream lines(groups.membership);
  // A line is "ID:CONTROLLERS:PATH", with no controllers in version 2.
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3 ||
        !(fields[1].empty() ||
          absl::StrContains("," + fields[1] + ",", "," + controller + ","))) {
      continue;
    }
    // In a container the mount starts at its own group, and the rest of the
    // path may name nothing.
    fs::path group = fields[1].empty() ? groups.root : groups.root / controller;
    for (const auto& name : fs::path(fields[2])) {
      group /= name.relative_path();
      const int64_t limit = limit_of(group);
      if (limit > 0 && (!lowest || limit < lowest)) lowest = limit;
    }
  }
  return lowest;
}

struct Stack {
  void* bottom = nullptr;
  size_t size = 0;
};

Stack StackOfThisThread() {
  Stack stack;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &stack.bottom, &stack.size);
    pthread_attr_destroy(&attributes);
  }
  return stack;
}

}  // namespace

std::optional<int64_t> ControlGroups::CpuQuota() const {
  return LowestLimit(*this, "cpu", CpusOfGroup);
}

std::optional<int64_t> ControlGroups::MemoryLimit() const {
  return LowestLimit(*this, "memory", MemoryOfGroup);
}

int AvailableCpus() {
  cpu_set_t allowed;
  const int64_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : CPU_SETSIZE;
  return static_cast<int>(
      std::min(cpus, ControlGroups().CpuQuota().value_or(cpus)));
}

int64_t AvailableMemory() {
  const int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(bytes, ControlGroups().MemoryLimit().value_or(bytes));
}

int64_t StackLeft() {
  thread_local const Stack stack = StackOfThisThread();
  const uintptr_t left =
      reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) -
      reinterpret_cast<uintptr_t>(stack.bottom);
  return left < stack.size ? static_cast<int64_t>(left) : 0;
}

}  // namespace tensorwell::server
