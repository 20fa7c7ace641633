#include "core/formula/formula_check.h"

#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <numeric>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/details.h"
#include "core/tensor/shape.h"
#include "tests/support/every_target.h"
#include "tests/support/expect.h"

namespace tensorwell::formula {
namespace {

using testing::HasSubstr;

// A formula whose last node should agree with the input "got".
class Case {
 public:
  template <typename T>
  Case& Input(const std::string& name, const Shape& shape,
              const std::vector<T>& elements) {
    v1::Formula::Input& input = *formula_.add_inputs();
    input.set_name(name);
    v1::Tensor& tensor = *input.mutable_operand()->mutable_tensor();
    tensor.mutable_shape()->Add(shape.begin(), shape.end());
    tensor.set_dtype(std::is_integral_v<T> ? v1::INT32
                     : sizeof(T) == 4      ? v1::FLOAT32
                                           : v1::FLOAT64);
    tensor.set_data(elements.data(), elements.size() * sizeof(T));
    return *this;
  }

  Case& Normal(const std::string& name, const Shape& shape) {
    *formula_.add_inputs() = FromJson<v1::Formula::Input>(absl::StrCat(
        R"({"name":")", name, R"(","operand":{"spec":{"normal":{},"name":")",
        name, R"(","shape":)", FormatShape(shape), "}}}"));
    return *this;
  }

  // Node("y", "softmax", {"x"}, R"("axes":[-1])").
  Case& Node(const std::string& name, const std::string& op,
             const std::vector<std::string>& args,
             const std::string& fields = "") {
    v1::FormulaNode& node = *formula_.add_nodes();
    ParseJsonInto(absl::StrCat("{", fields, "}"), node);
    node.set_name(name);
    node.set_op(op);
    node.mutable_args()->Add(args.begin(), args.end());
    return *this;
  }

  Case& Repeated(int results) {
    results_ = results;
    return *this;
  }

  absl::StatusOr<std::unique_ptr<FormulaCheck>> Prepare(
      const std::string& options = "{}", const CompileOptions& limits = {}) {
    prepared_ = formula_;
    for (int k = 0; k < results_; ++k) {
      v1::Formula::Result& result = *prepared_.add_results();
      result.set_actual("got");
      result.set_expected(formula_.nodes().rbegin()->name());
    }
    return FormulaCheck::Prepare(prepared_, FromJson<v1::CheckOptions>(options),
                                 limits);
  }

  v1::CheckResponse Verdict(const std::string& options = "{}",
                            const CompileOptions& limits = {}) {
    return Must(Must(Prepare(options, limits))->Run());
  }

 private:
  v1::Formula formula_;
  v1::Formula prepared_;
  int results_ = 1;
};

std::vector<float> Normals(int64_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = std::normal_distribution<float>()(random);
  return values;
}

ThreadTeam TeamOf(int size) {
  return {size, [](int helpers, absl::FunctionRef<void()> work) {
            std::vector<std::jthread> threads;
            threads.reserve(helpers);
            for (int k = 0; k < helpers; ++k) threads.emplace_back(work);
            work();
          }};
}

// softmax(q k') v in float32, one term after another.
struct Attention {
  static constexpr int64_t kLength = 160;
  static constexpr int64_t kWidth = 8;

  std::vector<float> Kernel(int64_t keys = kLength) const {
    std::vector<float> y(kLength * kWidth);
    for (int64_t i = 0; i < kLength; ++i) {
      float total = 0;
      for (int64_t j = 0; j < keys; ++j) {
        const float weight = std::exp(std::inner_product(
            &q[i * kWidth], &q[i * kWidth] + kWidth, &k[j * kWidth], 0.0F));
        total += weight;
        for (int64_t d = 0; d < kWidth; ++d) {
          y[i * kWidth + d] += weight * v[j * kWidth + d];
        }
      }
      for (int64_t d = 0; d < kWidth; ++d) y[i * kWidth + d] /= total;
    }
    return y;
  }

  Case Judging(const std::vector<float>& got) const {
    const Shape shape = {kLength, kWidth};
    return Case()
        .Input("q", shape, q)
        .Input("k", shape, k)
        .Input("v", shape, v)
        .Input("got", shape, got)
        .Node("kt", "transpose", {"k"}, R"("axes":[1,0])")
        .Node("scores", "matmul", {"q", "kt"})
        .Node("p", "softmax", {"scores"}, R"("axes":[-1])")
        .Node("y", "matmul", {"p", "v"});
  }

  std::vector<float> q = Normals(kLength * kWidth, 1);
  std::vector<float> k = Normals(kLength * kWidth, 2);
  std::vector<float> v = Normals(kLength * kWidth, 3);
};

Case LargeAttention(int64_t heads, int64_t length) {
  const Shape shape = {heads, length, 128};
  return Case()
      .Normal("x", shape)
      .Normal("got", shape)
      .Node("xt", "transpose", {"x"}, R"("axes":[0,2,1])")
      .Node("scores", "matmul", {"x", "xt"})
      .Node("p", "softmax", {"scores"}, R"("axes":[-1])")
      .Node("y", "matmul", {"p", "x"});
}

TEST(FormulaCheck, PassesARightKernelAndFailsOneThatDropsAKey) {
  const Attention attention;
  const std::vector<float> right = attention.Kernel();
  const std::vector<float> wrong = attention.Kernel(Attention::kLength - 1);
  OnEveryTarget([&] {
    const v1::CheckResponse verdict = attention.Judging(right).Verdict();
    EXPECT_TRUE(verdict.passed()) << verdict.text();
    EXPECT_LT(verdict.worst().bound(), 1e-4);
    EXPECT_GT(attention.Judging(wrong).Verdict().wrong(),
              std::ssize(wrong) / 2);
  });
}

TEST(FormulaCheck, GivesOneVerdictOnAnyNumberOfThreads) {
  const Attention attention;
  std::vector<float> got = attention.Kernel();
  for (size_t k = 43; k < got.size(); k += 80) got[k] += 1e-3F;
  const v1::CheckResponse alone = attention.Judging(got).Verdict();
  EXPECT_EQ(alone.pattern(), "every 10th row from 5, column 3");
  for (const int threads : {2, 3, 7}) {
    EXPECT_EQ(
        attention.Judging(got).Verdict("{}", {.team = TeamOf(threads)}).text(),
        alone.text());
  }
}

// The expected elements come from the definition of a view. The tensors are
// large enough to be cut into tiles, which must find their way back through
// each view.
TEST(FormulaCheck, FollowsChainsOfRandomViewsAcrossTiles) {
  std::mt19937 random(7);
  const auto below = [&](int64_t end) {
    return static_cast<int64_t>(random() % end);
  };
  for (int round = 0; round < 60; ++round) {
    Shape shape = {2 + below(9), 20 + below(30), 20 + below(30)};
    std::vector<float> elements(*ElementCount(shape));
    std::iota(elements.begin(), elements.end(), 1.0F);
    Case views;
    views.Input("x", shape, elements).Node("v0", "add", {"x", "x"});
    for (int depth = 0; depth < 3; ++depth) {
      Shape strides = Strides(shape);
      int64_t offset = 0;
      for (int axis = 0; axis < 3; ++axis) {
        if (below(3) == 0) {  // Backwards.
          offset += (shape[axis] - 1) * strides[axis];
          strides[axis] *= -1;
        }
        if (below(3) == 0 && shape[axis] > 2) {  // Without its first position.
          offset += strides[axis];
          --shape[axis];
        }
      }
      const int64_t other = below(3);
      std::swap(shape[0], shape[other]);
      std::swap(strides[0], strides[other]);
      std::vector<float> moved;
      moved.reserve(elements.size());
      for (int64_t k = 0; k < shape[0] * shape[1] * shape[2]; ++k) {
        moved.push_back(
            elements[offset + k / (shape[1] * shape[2]) * strides[0] +
                     k / shape[2] % shape[1] * strides[1] +
                     k % shape[2] * strides[2]]);
      }
      elements = moved;
      const std::string name = absl::StrCat("v", depth + 1);
      views.Node(
          "strided " + name, "view", {absl::StrCat("v", depth)},
          absl::StrCat(R"("shape":)", FormatShape(shape), R"(,"strides":)",
                       FormatShape(strides), R"(,"offset":)", offset));
      std::swap(shape[below(3)], shape[below(3)]);
      views.Node(name, "reshape", {"strided " + name},
                 absl::StrCat(R"("shape":)", FormatShape(shape)));
    }
    for (float& element : elements) element *= 2;
    const v1::CheckResponse verdict =
        views.Input("got", shape, elements).Verdict();
    ASSERT_TRUE(verdict.passed()) << round << ": " << verdict.text();
  }
}

TEST(FormulaCheck, NeedsNoMoreMemoryForMoreHeads) {
  const int64_t eight = Must(LargeAttention(8, 2048).Prepare())->WorkingBytes();
  EXPECT_LT(eight, 256 << 20);
  EXPECT_LT(Must(LargeAttention(80, 2048).Prepare())->WorkingBytes(),
            1.25 * eight);
}

TEST(FormulaCheck, JudgesASampleOfWhatIsTooLargeToJudgeWhole) {
  const CompileOptions limits = {.max_terms = int64_t{1} << 36};
  Case large = LargeAttention(1 << 16, 256);
  const absl::Status whole = large.Prepare("{}", limits).status();
  EXPECT_TRUE(Refused(whole, {"sample"}, kExhausted));
  EXPECT_EQ(DetailOf(whole, kLimitDetail), "--max-terms");
  const v1::CheckResponse verdict = large.Verdict(R"({"sample":16})", limits);
  EXPECT_EQ(verdict.checked(), 16);
  EXPECT_GT(verdict.wrong(), 0);
}

TEST(FormulaCheck, RefusesWhatCannotFitTheMemoryBeforeAnyWork) {
  const absl::Status status = Case()
                                  .Normal("x", {1 << 24})
                                  .Normal("got", {1 << 24})
                                  .Node("y", "cumsum", {"x"}, R"("axes":[0])")
                                  .Prepare("{}", {.working_memory = 64 << 20})
                                  .status();
  EXPECT_EQ(DetailOf(status, kLimitDetail), "--max-memory-bytes") << status;
}

TEST(FormulaCheck, GivesUpWhenCancelled) {
  std::atomic<int> polls_left = 1 << 30;
  Case large = LargeAttention(64, 2048);
  const auto check = Must(
      large.Prepare("{}", {.cancelled = [&] { return --polls_left < 0; }}));
  polls_left = 20;
  EXPECT_TRUE(absl::IsCancelled(check->Run().status()));
}

// A broadcast takes no memory, so one tile can hold billions of steps.
TEST(FormulaCheck, GivesUpInTheMiddleOfOneLongOperation) {
  Case scatter;
  scatter.Normal("x", {1})
      .Normal("got", {1})
      .Input<int>("i", {1}, {0})
      .Node("many", "broadcast", {"i"}, R"("shape":[68719476736])")
      .Node("y", "scatter_add", {"x", "many", "x"}, R"("axes":[0])");
  std::atomic<int> polls_left = 1 << 30;
  const auto check = Must(
      scatter.Prepare("{}", {.cancelled = [&] { return --polls_left < 0; }}));
  polls_left = 20;
  EXPECT_TRUE(absl::IsCancelled(check->Run().status()));
}

TEST(FormulaCheck, CountsTheWorkOfEveryResultAndEveryPiece) {
  const auto limit = [](Case& large) {
    return DetailOf(large.Prepare("{}", {.max_terms = 1 << 26}).status(),
                    kLimitDetail);
  };
  Case copies;
  copies.Normal("x", {1 << 16})
      .Normal("got", {1 << 16})
      .Node("y", "neg", {"x"});
  EXPECT_TRUE(copies.Prepare("{}", {.max_terms = 1 << 26}).ok());
  EXPECT_EQ(limit(copies.Repeated(1000)), "--max-terms");

  std::vector<std::string> pieces(1000, "x");
  pieces.emplace_back("one");
  copies.Repeated(1)
      .Normal("one", {1})
      .Node("z", "overwrite", pieces,
            absl::StrCat(R"("starts":)", FormatShape(Shape(1000, 0))));
  EXPECT_EQ(limit(copies), "--max-terms");
}

TEST(FormulaCheck, RefusesAFormulaThatIsTooLongToPrepare) {
  const auto small = [] {
    return Case().Normal("x", {1}).Normal("got", {1}).Node("y", "neg", {"x"});
  };
  EXPECT_TRUE(Refused(small().Repeated(4097).Prepare().status(),
                      {"4097 results"}, kExhausted));
  const auto concat = [&](int pieces) {
    return small()
        .Node("z", "concat", std::vector<std::string>(pieces, "x"),
              R"("axes":[0])")
        .Prepare("{}", {.working_memory = 1 << 20})
        .status();
  };
  EXPECT_TRUE(Refused(concat(1 << 20), {"args in all"}, kExhausted));
  EXPECT_EQ(DetailOf(concat(1 << 14), kLimitDetail), "--max-memory-bytes");
}

TEST(FormulaCheck, KeepsTheResponseSmallWhenThousandsOfResultsFail) {
  const v1::CheckResponse verdict = Case()
                                        .Normal("x", {20, 20})
                                        .Normal("got", {20, 20})
                                        .Node("y", "neg", {"x"})
                                        .Repeated(4096)
                                        .Verdict();
  EXPECT_EQ(verdict.results_size(), 4096);
  EXPECT_LT(verdict.ByteSizeLong(), 1 << 20);
}

// x = x / max(x), again and again: each step needs all of the one before.
TEST(FormulaCheck, TakesAChainOfThousandsOfReductions) {
  constexpr int64_t kCount = 5000;
  std::vector<float> x(kCount);
  std::iota(x.begin(), x.end(), 1.0F);
  Case chain;
  chain.Input("x0", {kCount}, x);
  for (int step = 0; step < 2000; ++step) {
    const std::string name = absl::StrCat("x", step);
    chain.Node("top " + name, "max", {name})
        .Node(absl::StrCat("x", step + 1), "div", {name, "top " + name});
  }
  for (float& element : x) element /= kCount;
  EXPECT_TRUE(chain.Input("got", {kCount}, x).Verdict().passed());
}

TEST(FormulaCheck, LeavesTiesUnjudgedUnlessTheOrderIsStable) {
  const auto top_two = [](const std::string& fields) {
    return Case()
        .Input<float>("x", {2, 4}, {1, 5, 3, 3, 4, 1, 2, 9})
        .Input<int>("got", {2, 2}, {1, 3, 3, 0})
        .Node("y", "argsort", {"x"},
              R"("axes":[1],"count":2,"descending":true)" + fields)
        .Verdict();
  };
  EXPECT_TRUE(top_two("").passed());
  EXPECT_EQ(top_two("").notes(0).kind(), v1::CheckNote::NO_BOUND);
  EXPECT_EQ(top_two("").notes(0).count(), 1);
  EXPECT_EQ(top_two(R"(,"stable":true)").wrong(), 1);
}

TEST(FormulaCheck, LetsARoundingGoEitherWayOnlyAtATie) {
  const auto wrong = [](const std::vector<int>& got) {
    return Case()
        .Input<float>("x", {2}, {25, 24})
        .Input("got", {2}, got)
        .Node("ten", "constant", {}, R"("value":10)")
        .Node("scaled", "div", {"x", "ten"})
        .Node("y", "round", {"scaled"}, R"("dtype":"INT32")")
        .Verdict()
        .wrong();
  };
  EXPECT_EQ(wrong({2, 2}), 0);
  EXPECT_EQ(wrong({3, 2}), 0);
  EXPECT_EQ(wrong({2, 3}), 1);
}

// (2^31 - 1)^2 wraps to 1, but in a double that last bit is lost.
TEST(FormulaCheck, RefusesAnIntegerThatLosesBitsBeforeItWraps) {
  Case square = Case()
                    .Input<int>("x", {1}, {INT32_MAX})
                    .Input<int>("got", {1}, {0})
                    .Node("y", "mul", {"x", "x"});
  EXPECT_TRUE(Refused(Must(square.Prepare())->Run().status(), {"2^53"}));
}

TEST(FormulaCheck, DoesNotPassWhatCouldNotHaveFailed) {
  Case roots = Case()
                   .Input<float>("x", {2}, {-1, -2})
                   .Input<float>("got", {2}, {NAN, NAN})
                   .Node("y", "sqrt", {"x"});
  EXPECT_FALSE(roots.Verdict().passed());
  EXPECT_TRUE(roots.Verdict(R"({"allow_weak":true})").passed());
}

TEST(FormulaCheck, NamesWhatIsWrongWithANode) {
  const auto refusal = [](const std::string& op,
                          const std::vector<std::string>& args,
                          const std::string& fields = "") {
    Case bad;
    bad.Normal("x", {2, 3})
        .Normal("got", {2, 3})
        .Input<int>("i", {3}, {0, 1, 3});
    const auto check = bad.Node("y", op, args, fields).Prepare();
    return std::string(
        (check.ok() ? (*check)->Run().status() : check.status()).message());
  };
  EXPECT_THAT(refusal("sofmax", {"x"}), HasSubstr("no operator \"sofmax\""));
  EXPECT_THAT(refusal("add", {"x"}), HasSubstr("takes 2 args, not 1"));
  EXPECT_THAT(refusal("exp", {"z"}), HasSubstr("is called \"z\""));
  EXPECT_THAT(refusal("exp", {"x"}, R"("axes":[0])"),
              HasSubstr("no field axes"));
  EXPECT_THAT(refusal("softmax", {"x"}, R"("axes":[2])"),
              HasSubstr("no axis 2"));
  EXPECT_THAT(refusal("matmul", {"x", "x"}), HasSubstr("cannot be multiplied"));
  EXPECT_THAT(refusal("sum", {"x"}), HasSubstr("but should have []"));
  EXPECT_THAT(refusal("view", {"x"}, R"("shape":[2,3],"strides":[4,1])"),
              HasSubstr("does not lie inside"));
  EXPECT_THAT(refusal("take", {"x", "i"}, R"("axes":[1])"),
              HasSubstr("index 3 is outside"));
}

}  // namespace
}  // namespace tensorwell::formula
