#ifndef TENSORWELL_CLIENT_CPP_GTEST_DRAWS_H_
#define TENSORWELL_CLIENT_CPP_GTEST_DRAWS_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "client/cpp/client.h"

namespace tensorwell {

// The tensors of one test, from the engine in this process, and the commands
// that rebuild them. It knows no test framework. For one thread at a time.
class TestDraws {
 public:
  // `test_id` keys the streams, together with TENSORWELL_TEST_SEED.
  explicit TestDraws(std::string test_id);

  // One for the whole process.
  static const absl::StatusOr<Client>& SharedClient();

  // Reads a strategy's name, such as "normal", or a spec in JSON. One that
  // gives neither a seed nor a name gets the test's next seed, and its like
  // among its operands get the numbers after that.
  absl::StatusOr<v1::TensorSpec> NextSpec(absl::string_view text);

  // The seed of the next draw, which is used up.
  absl::StatusOr<uint64_t> NextSeed();

  // `shape` and `dtype` are those of `out`, and the defaults of the spec's.
  // The dtype of std::byte takes any. `source` names the caller's line in the
  // report. Returns the dtype of the elements.
  absl::StatusOr<DType> Fill(v1::TensorSpec spec, ShapeView shape, DType dtype,
                             absl::Span<std::byte> out, std::string source);

  // A shell command for each of the first and the last few draws.
  std::string Report() const;

 private:
  struct Draw {
    int64_t number;
    std::string source;
    v1::TensorSpec spec;
  };

  std::string test_id_;
  int64_t seeds_ = 0;
  int64_t drawn_ = 0;
  std::deque<Draw> draws_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_GTEST_DRAWS_H_
