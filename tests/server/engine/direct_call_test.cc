#include "server/engine/direct_call.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <iterator>

#include "absl/base/config.h"
#include "core/base/details.h"
#include "server/engine/engine.h"
#include "server/engine/handlers/handlers.h"
#include "tests/server/support/eventually.h"
#include "tests/server/support/expected_bytes.h"
#include "tests/support/expect.h"

namespace tensorwell::server {
namespace {

v1::FillRequest Normals(int64_t elements) {
  v1::FillRequest request;
  request.mutable_spec()->add_shape(elements);
  request.mutable_spec()->mutable_normal();
  return request;
}

// `shift` moves the elements off their alignment.
absl::StatusOr<std::string> FillInPlace(Engine& engine,
                                        const v1::FillRequest& request,
                                        int shift = 0) {
  std::string bytes;
  const auto target = [&](ShapeView, const DTypeInfo& type,
                          int64_t count) -> absl::StatusOr<std::byte*> {
    bytes.resize(shift + count * type.size);
    return reinterpret_cast<std::byte*>(bytes.data()) + shift;
  };
  DirectCall call(engine.resources(),
                  NewFillInPlaceHandler(engine.resources(), target),
                  request.SerializeAsString());
  EXPECT_EQ(call.Await(), DirectCall::kFinished);
  TW_RETURN_IF_ERROR(call.status());
  return bytes.substr(shift);
}

ptrdiff_t ThreadsOfProcess() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"),
                       {});
}

TEST(DirectCallTest, FillsTheCallersMemoryWithTheCoresBytes) {
  Engine engine(3, {});
  for (const int64_t elements : {0, 1, 16, 20'000, 3'000'001}) {
    for (const int shift : {0, 1}) {
      EXPECT_TRUE(Must(FillInPlace(engine, Normals(elements), shift)) ==
                  ExpectedBytes(Normals(elements)))
          << elements;
    }
  }
  v1::FillRequest run = Normals(1000);
  run.set_offset(990);
  run.set_count(5);
  EXPECT_EQ(Must(FillInPlace(engine, run)),
            ExpectedBytes(run).substr(3960, 20));
}

TEST(DirectCallTest, OnlyALargeFillStartsThreads) {
  // Those of earlier tests leave /proc a moment after they are joined.
  Eventually([] { return ThreadsOfProcess() == 1; });
  const ptrdiff_t before = ThreadsOfProcess();
  Engine engine(2, {});
  Must(FillInPlace(engine, Normals(4096)));
  EXPECT_EQ(ThreadsOfProcess(), before);
  Must(FillInPlace(engine, Normals(3'000'000)));
  EXPECT_GT(ThreadsOfProcess(), before);
}

TEST(DirectCallTest, ARefusalNamesItsLimitAndTheVariableThatRaisesIt) {
  Engine engine(1, {.max_call_bytes = 100});
  const absl::Status status = FillInPlace(engine, Normals(26)).status();
  EXPECT_TRUE(Refused(status, {"TENSORWELL_MAX_CALL_BYTES)"}, kExhausted));
  EXPECT_EQ(DetailOf(status, kLimitDetail), "--max-call-bytes");
}

TEST(DirectCallTest, ACallThatTimesOutEndsWithItsObject) {
  Engine engine(2, {});
  Resources& resources = engine.resources();
  const auto request = FromJson<v1::DescribeRequest>(
      R"({"spec": {"shape": [137438953472]}, "sha256": true})");
  {
    DirectCall call(resources, NewDescribeHandler(resources),
                    request.SerializeAsString());
    EXPECT_EQ(call.Await(std::chrono::steady_clock::now() +
                         std::chrono::milliseconds(20)),
              DirectCall::kTimedOut);
    EXPECT_EQ(resources.calls.used(), 1);
  }
  EXPECT_EQ(resources.calls.used(), 0);
  EXPECT_EQ(resources.memory.used(), 0);
}

// ThreadSanitizer does not let the child of a fork start threads.
#ifndef ABSL_HAVE_THREAD_SANITIZER
TEST(DirectCallTest, TheChildOfAForkHasWorkersOfItsOwn) {
  Engine engine(2, {});
  const v1::FillRequest request = Normals(3'000'000);
  const std::string expected = Must(FillInPlace(engine, request));
  DirectCall parents(engine.resources(), NewFillHandler(engine.resources()),
                     request.SerializeAsString());
  const auto child_is_sound = [&] {
    return Must(FillInPlace(engine, request)) == expected &&
           parents.Await() == DirectCall::kFinished &&
           absl::IsAborted(parents.status());
  };
  EXPECT_EXIT(std::_Exit(child_is_sound() ? 0 : 1), testing::ExitedWithCode(0),
              "");
  EXPECT_EQ(parents.Await(), DirectCall::kReply);
}
#endif

}  // namespace
}  // namespace tensorwell::server
