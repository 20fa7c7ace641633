// Tensors for GoogleTest, with no server and no gRPC. Link tensorwell::gtest.
//
//   using Matmul = tensorwell::TensorTest;
//   TEST_F(Matmul, Works) {
//     Eigen::MatrixXf a(64, 32);
//     Fill(a, "normal");
//   }
#ifndef TENSORWELL_CLIENT_CPP_GTEST_TENSOR_TEST_H_
#define TENSORWELL_CLIENT_CPP_GTEST_TENSOR_TEST_H_

#include <gtest/gtest.h>

#include <Eigen/Core>
#include <atomic>
#include <cstdint>
#include <iostream>
#include <iterator>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cpp/eigen.h"
#include "client/cpp/gtest/draws.h"

namespace tensorwell {

// What to fill with, and the caller's line. It is one of
//   - a strategy's name: "normal", or "default".
//   - a spec in JSON: R"({"uniform": {"low": -1}})".
//   - a v1::TensorSpec, which keeps its seed, even one of 0.
// The target supplies an absent shape and dtype.
struct Filling {
  // NOLINTBEGIN(google-explicit-constructor): these convert arguments.
  Filling(const char* text, const char* file = __builtin_FILE(),
          int line = __builtin_LINE())
      : text(text), file(file), line(line) {}
  Filling(std::string text, const char* file = __builtin_FILE(),
          int line = __builtin_LINE())
      : text(std::move(text)), file(file), line(line) {}
  Filling(const v1::TensorSpec& spec, const char* file = __builtin_FILE(),
          int line = __builtin_LINE())
      : spec(&spec), file(file), line(line) {}
  // NOLINTEND(google-explicit-constructor)

  std::string text;
  const v1::TensorSpec* spec = nullptr;
  const char* file;
  int line;
};

// A vector that knows the tensor which it holds, and so can be an operand.
template <typename T>
class Drawn : public std::vector<T> {
 public:
  using std::vector<T>::vector;
  using std::vector<T>::operator=;

  // As it was drawn, or flat once its size has changed.
  Shape shape() const {
    const auto size = static_cast<int64_t>(this->size());
    return ElementCount(shape_).value_or(0) == size ? shape_ : Shape{size};
  }

  // A vector of bools has no bytes to view.
  TensorView view() const requires(!std::is_same_v<T, bool>) {
    return {shape(),
            dtype_,
            {reinterpret_cast<const std::byte*>(this->data()),
             this->size() * sizeof(T)}};
  }

 private:
  friend class TestTensors;

  Shape shape_ = {0};
  DType dtype_ = std::is_same_v<T, std::byte> ? v1::UINT8 : kDTypeOf<T>;
};

// Tensors that differ by test and by call, and repeat in every run. If the test
// fails, the commands that rebuild them are printed when this is destroyed. A
// fill that is refused fails the test, at the caller's line.
//
// Make one in a TEST, or derive a fixture from it or from TensorTest.
class TestTensors {
 public:
  TestTensors() : draws_(NextId()) {}

  ~TestTensors() {
    if (!testing::Test::HasFailure()) return;
    if (const std::string report = draws_.Report(); !report.empty()) {
      std::cout << "Commands that rebuild this test's tensors:\n"
                << report << std::flush;
    }
  }

  TestTensors(const TestTensors&) = delete;
  TestTensors& operator=(const TestTensors&) = delete;

  // A span, a vector, an array, or an Eigen matrix, array, map or block. Values
  // follow the row-major index, whatever the layout. Elements of std::byte take
  // the dtypes that have no C++ type, such as the 8-bit floats.
  template <typename Target>
  void Fill(Target&& out, const Filling& filling) {
    if constexpr (requires { out.rows(); }) {
      using Plain = std::remove_cvref_t<Target>;
      RowMajorMatrix<typename Plain::Scalar> values(out.rows(), out.cols());
      FillElements(values.data(),
                   Plain::IsVectorAtCompileTime ? Shape{out.size()}
                                                : Shape{out.rows(), out.cols()},
                   values.size(), filling);
      out.matrix() = values;
    } else {
      FillElements(std::data(out), {std::ssize(out)}, std::size(out), filling);
    }
  }

  // A new vector that holds a tensor of `shape`.
  template <typename T>
  Drawn<T> Draw(const Shape& shape, const Filling& filling) {
    const int64_t count = ElementCount(shape).value_or(0);
    const auto values = std::make_unique<T[]>(count);
    const DType dtype = FillElements(values.get(), shape, count, filling);
    Drawn<T> drawn(values.get(), values.get() + count);
    drawn.shape_ = shape;
    drawn.dtype_ = dtype;
    return drawn;
  }

  // The next seed of this test, for specs that must share a stream.
  uint64_t NextSeed() {
    const absl::StatusOr<uint64_t> seed = draws_.NextSeed();
    EXPECT_TRUE(seed.ok()) << seed.status();
    return seed.value_or(0);
  }

  // For determinants, slices and all else.
  static const Client& client() { return TestDraws::SharedClient().value(); }

 private:
  // Counts the TestTensors that the running test has made.
  struct Counter : testing::EmptyTestEventListener {
    void OnTestSuiteStart(const testing::TestSuite&) override { made = 0; }
    void OnTestStart(const testing::TestInfo&) override { made = 0; }
    std::atomic<int> made = 0;
  };

  // "Suite.Test" for a test's first object, and then "Suite.Test#2" and so on,
  // so that a helper with its own does not repeat the test's tensors.
  static std::string NextId() {
    testing::UnitTest& run = *testing::UnitTest::GetInstance();
    static Counter* const counter = [&] {
      auto* listener = new Counter;
      run.listeners().Append(listener);  // Takes ownership.
      return listener;
    }();
    std::string id;
    if (const testing::TestSuite* suite = run.current_test_suite()) {
      id = suite->name();
    }
    if (const testing::TestInfo* test = run.current_test_info()) {
      absl::StrAppend(&id, ".", test->name());
    }
    if (const int number = ++counter->made; number > 1) {
      absl::StrAppend(&id, "#", number);
    }
    return id;
  }

  static void Fail(const Filling& filling, const absl::Status& status) {
    GTEST_FAIL_AT(filling.file, filling.line) << status;
  }

  // Returns the dtype of the elements.
  template <typename T>
  DType FillElements(T* out, const Shape& shape, size_t count,
                     const Filling& filling) {
    static_assert(Element<T> || std::is_same_v<T, std::byte>);
    absl::StatusOr<v1::TensorSpec> spec =
        filling.spec != nullptr ? *filling.spec : draws_.NextSpec(filling.text);
    const absl::StatusOr<DType> dtype =
        spec.ok() ? draws_.Fill(
                        *std::move(spec), shape, kDTypeOf<T>,
                        {reinterpret_cast<std::byte*>(out), count * sizeof(T)},
                        absl::StrCat(filling.file, ":", filling.line))
                  : spec.status();
    if (!dtype.ok()) Fail(filling, dtype.status());
    return dtype.value_or(kDTypeOf<T>);
  }

  TestDraws draws_;
};

class TensorTest : public testing::Test, public TestTensors {};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_GTEST_TENSOR_TEST_H_
