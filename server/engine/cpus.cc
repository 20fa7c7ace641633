#include "server/engine/cpus.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace tensorwell::server {

namespace {

std::optional<int> QuotaOfGroup(const std::filesystem::path& group) {
  // No quota reads "max" in version 2 and -1 in version 1.
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>((quota + period - 1) / period);
}

}  // namespace

std::optional<int> CpuQuota(const std::filesystem::path& root,
                            const std::filesystem::path& membership) {
  std::optional<int> lowest;
  std::ifstream lines(membership);
  // A line is "ID:CONTROLLERS:PATH", with no controllers in version 2.
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3 ||
        !(fields[1].empty() ||
          absl::StrContains("," + fields[1] + ",", ",cpu,"))) {
      continue;
    }
    // In a container the mount starts at its own group, and the rest of the
    // path may name nothing.
    std::filesystem::path group = fields[1].empty() ? root : root / "cpu";
    for (const auto& name : std::filesystem::path(fields[2])) {
      group /= name.relative_path();
      const std::optional<int> quota = QuotaOfGroup(group);
      if (quota && (!lowest || quota < lowest)) lowest = quota;
    }
  }
  return lowest;
}

int AvailableCpus() {
  cpu_set_t allowed;
  const int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : CPU_SETSIZE;
  return std::min(
      cpus, CpuQuota("/sys/fs/cgroup", "/proc/self/cgroup").value_or(cpus));
}

}  // namespace tensorwell::server
