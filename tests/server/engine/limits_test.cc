#include "server/engine/limits.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "core/base/status.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

absl::StatusOr<Limits> LimitsWith(const char* variable, const char* value) {
  setenv(variable, value, /*overwrite=*/1);
  absl::StatusOr<Limits> limits = LimitsFromEnvironment();
  unsetenv(variable);
  return limits;
}

TEST(LimitsTest, TheTableCoversEveryLimitAndAllowsItsDefault) {
  EXPECT_EQ(AllLimits().size() * sizeof(int64_t), sizeof(Limits));
  EXPECT_TRUE(CheckLimits({}).ok());
  EXPECT_TRUE(Refused(CheckLimits({.max_calls = 0}), {"--max-calls", "1 to"}));
}

TEST(LimitsTest, ReadsNumbersAndSizesFromTheEnvironment) {
  EXPECT_EQ(Must(LimitsWith("TENSORWELL_MAX_ORDER", "12")).max_order, 12);
  EXPECT_EQ(Must(LimitsWith("TENSORWELL_MAX_ORDER", "")).max_order, 8192);
  for (const char* text : {"3221225472", "3GiB", " 3 gib ", "3072MiB"}) {
    EXPECT_EQ(
        Must(LimitsWith("TENSORWELL_MAX_CALL_BYTES", text)).max_call_bytes,
        3221225472);
  }
}

TEST(LimitsTest, DefaultsShrinkToFitLittleMemory) {
  const Limits small = LimitsThatFit(256 << 20);
  EXPECT_EQ(small.max_memory_bytes, 128 << 20);
  EXPECT_EQ(small.max_request_bytes, 32 << 20);
  EXPECT_EQ(LimitsThatFit(INT64_MAX).max_memory_bytes,
            Limits().max_memory_bytes);
  EXPECT_TRUE(CheckLimits(LimitsThatFit(1)).ok());
}

TEST(LimitsTest, ABadValueNamesItsVariable) {
  for (const char* text :
       {"lots", "1.5GiB", "2GB", "-1", "0", "9999999999TiB"}) {
    EXPECT_TRUE(Refused(LimitsWith("TENSORWELL_MAX_CALL_BYTES", text).status(),
                        {"TENSORWELL_MAX_CALL_BYTES"}));
  }
  EXPECT_FALSE(LimitsWith("TENSORWELL_MAX_ORDER", "1KiB").ok());
}

}  // namespace
}  // namespace tensorwell
