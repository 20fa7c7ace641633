#include "server/engine/machine.h"

#include <gtest/gtest.h>

#include "tests/server/support/temporary_folder.h"

namespace tensorwell::server {
namespace {

ControlGroups GroupsIn(const TemporaryFolder& root,
                       const std::string& membership) {
  root.Write("membership", membership);
  return {root.path(), root.path() + "/membership"};
}

std::optional<int64_t> QuotaIn(const TemporaryFolder& root,
                               const std::string& membership) {
  return GroupsIn(root, membership).CpuQuota();
}

TEST(MemoryLimitTest, IsTheLowestOnTheWayToTheRootInBothVersions) {
  const TemporaryFolder root;
  root.Write("pod/box/memory.max", "max\n");
  EXPECT_EQ(GroupsIn(root, "0::/pod/box\n").MemoryLimit(), std::nullopt);
  root.Write("pod/memory.max", "268435456\n");
  EXPECT_EQ(GroupsIn(root, "0::/pod/box\n").MemoryLimit(), 256 << 20);
  root.Write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  root.Write("memory/job/memory.limit_in_bytes", "1073741824\n");
  EXPECT_EQ(GroupsIn(root, "4:memory:/job\n0::/\n").MemoryLimit(), 1 << 30);
}

TEST(CpuQuotaTest, ReadsBothVersionsAndRoundsUp) {
  const TemporaryFolder root;
  EXPECT_EQ(QuotaIn(root, "0::/\n"), std::nullopt);
  root.Write("cpu/cpu.cfs_period_us", "100000\n");
  root.Write("cpu/cpu.cfs_quota_us", "300000\n");
  EXPECT_EQ(QuotaIn(root, "5:memory:/\n4:cpu,cpuacct:/docker/abc\n"), 3);
  EXPECT_EQ(QuotaIn(root, "3:cpuset:/\n"), std::nullopt);
  root.Write("cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(QuotaIn(root, "4:cpu,cpuacct:/\n"), std::nullopt);
  root.Write("cpu.max", "150000 100000\n");
  EXPECT_EQ(QuotaIn(root, "0::/\n"), 2);
}

TEST(CpuQuotaTest, TheLowestQuotaOnTheWayToTheRootHolds) {
  const TemporaryFolder root;
  root.Write("ci.slice/cpu.max", "400000 100000\n");
  root.Write("ci.slice/job/cpu.max", "max 100000\n");
  root.Write("ci.slice/job/step/cpu.max", "800000 100000\n");
  root.Write("other.slice/cpu.max", "100000 100000\n");
  EXPECT_EQ(QuotaIn(root, "0::/ci.slice/job/step\n"), 4);
}

}  // namespace
}  // namespace tensorwell::server
