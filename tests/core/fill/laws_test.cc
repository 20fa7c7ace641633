// What only chosen words can show: the far tails, and the rejection loop's
// rare turns. tests/reference/test_laws.py tests the laws on real streams.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/core/fill/fill_testing.h"
#include "tests/support/every_target.h"
#include "tests/support/scripted_words.h"

namespace tensorwell {
namespace {

std::string LawSpec(const std::string& law, const char* dtype, size_t count) {
  return absl::StrFormat(R"({"shape":[%d],"dtype":"%s",%s})", count, dtype,
                         law);
}

// Fractions u from 2^-1000 to 1 - 2^-1000, with u and 1 - u in full precision.
struct SpreadFractions {
  SpreadFractions() {
    for (int zeros = 1; zeros < 1000; zeros += zeros < 70 ? 1 : 31) {
      for (const uint32_t digits : {0x80000000U, 0xB504F333U, 0xFFFFFFFFU}) {
        std::vector<uint32_t> tail(zeros / 32 + 3);
        const uint64_t shifted = uint64_t{digits} << (32 - zeros % 32);
        tail[zeros / 32] = shifted >> 32;
        tail[zeros / 32 + 1] = static_cast<uint32_t>(shifted);
        const long double size =
            std::ldexp(static_cast<long double>(digits), -32 - zeros);
        words.push_back(tail);
        log_u.push_back(std::log(size));
        log_rest.push_back(std::log1p(-size));
        for (uint32_t& word : tail) word = ~word;
        words.push_back(tail);
        log_u.push_back(std::log1p(-size));
        log_rest.push_back(std::log(size));
      }
    }
  }

  std::vector<double> Fill(const std::string& law, const char* dtype) const {
    return FillDoubles(LawSpec(law, dtype, words.size()), 0, -1,
                       Scripted(Fractions(words)));
  }

  std::vector<std::vector<uint32_t>> words;
  std::vector<long double> log_u;
  std::vector<long double> log_rest;
};

TEST(Laws, ExponentialAndGumbelAreTheQuantileInBothTails) {
  const SpreadFractions u;
  OnEveryTarget([&] {
    for (const auto& [dtype, tolerance] :
         {std::pair{"FLOAT32", 1e-6}, {"FLOAT64", 1e-13}}) {
      const auto exponentials = u.Fill(R"("exponential":{})", dtype);
      const auto gumbels = u.Fill(R"("gumbel":{})", dtype);
      const double underflow = tolerance == 1e-6 ? FLT_TRUE_MIN : 0;
      for (size_t i = 0; i < u.words.size(); ++i) {
        const auto exponential = static_cast<double>(-u.log_rest[i]);
        const auto gumbel = static_cast<double>(-std::log(-u.log_u[i]));
        ASSERT_NEAR(exponentials[i], exponential,
                    tolerance * exponential + underflow)
            << dtype << i;
        ASSERT_NEAR(gumbels[i], gumbel,
                    tolerance * std::max(1.0, std::abs(gumbel)))
            << dtype << i;
      }
    }
  });
}

TEST(Laws, TheLogarithmOfALogNormalIsTheNormalOfTheSameWords) {
  const SpreadFractions u;
  for (const auto& [dtype, tolerance] :
       {std::pair{"FLOAT32", 1e-7}, {"FLOAT64", 1e-13}}) {
    const auto z = u.Fill(R"("normal":{})", dtype);
    const auto values = u.Fill(R"("log_normal":{"mean":3,"std":2})", dtype);
    for (size_t i = 0; i < z.size(); ++i) {
      ASSERT_NEAR(std::log(values[i]), 3 + 2 * z[i], tolerance) << dtype << i;
    }
  }
}

// P(count <= k) for every k up to far past the rate.
std::vector<long double> PoissonShares(long double rate) {
  std::vector<long double> shares(
      static_cast<size_t>(rate + 12 * std::sqrt(rate) + 40));
  const auto mode = static_cast<size_t>(rate);
  shares[mode] = 1;
  for (size_t k = mode; k > 0; --k) shares[k - 1] = shares[k] * k / rate;
  for (size_t k = mode + 1; k < shares.size(); ++k)
    shares[k] = shares[k - 1] * rate / k;
  for (size_t k = 1; k < shares.size(); ++k) shares[k] += shares[k - 1];
  for (long double& share : shares) share /= shares.back();
  return shares;
}

TEST(Laws, PoissonStepsUpWhereItsDistributionFunctionDoes) {
  constexpr long double kPromised = 1e-14;
  for (const double rate :
       {1e-9, 0.2, 1.0, 30.0, 745.5, 4095.9, 4096.0, 5000.3, 1e5}) {
    std::vector<std::vector<uint32_t>> words;
    std::vector<absl::int128> expected;
    const std::vector<long double> shares = PoissonShares(rate);
    for (size_t k = 1; k < shares.size(); ++k) {
      if (shares[k] - shares[k - 1] < 4 * kPromised) continue;
      for (const long double u :
           {shares[k - 1] + kPromised, shares[k] - kPromised}) {
        const auto bits = static_cast<uint64_t>(u * 0x1p64L);
        words.push_back({static_cast<uint32_t>(bits >> 32),
                         static_cast<uint32_t>(bits), 0});
        expected.emplace_back(k);
      }
    }
    ASSERT_FALSE(words.empty());
    const std::string law =
        absl::StrFormat(R"("poisson":{"rate":%.17g})", rate);
    EXPECT_TRUE(FillIntegers(LawSpec(law, "INT64", words.size()), 0, -1,
                             Scripted(Fractions(words))) == expected)
        << rate;
  }
}

TEST(Laws, EachAttemptOfTheRejectionLoopHasItsOwnDraws) {
  // Element i's first i normals are near -37, which no test passes. Its next is
  // 0, which gives alpha - 1/3; any later one would give more. After 64
  // attempts the loop gives up with that same value.
  const auto script = [](uint32_t draw, uint32_t plane,
                         int64_t index) -> uint32_t {
    if (draw % 2 == 0 || draw / 2 > index) return 0xF0000000;
    return draw / 2 == index && plane == 0 ? 0x80000000 : 0;
  };
  OnEveryTarget([&] {
    for (const double value :
         FillDoubles(LawSpec(R"("gamma":{"alpha":2})", "FLOAT64", 70), 0, -1,
                     Scripted(script))) {
      ASSERT_NEAR(value, 2 - 1.0 / 3, 1e-15);
    }
  });
}

TEST(Laws, StayFiniteAndInTheirSupportWhateverTheWords) {
  // The base-4 digits of the index choose the fractions of the first draws of
  // both values: 0, 1/2, 1, or an ordinary one.
  const auto script = [](uint32_t draw, uint32_t plane,
                         int64_t index) -> uint32_t {
    const uint32_t digit =
        draw % 256 > 2 ? 3 : index >> 2 * (draw % 256 + draw / 256 * 2) & 3;
    const uint32_t words[] = {0, plane == 0 ? 0x80000000 : 0, UINT32_MAX,
                              0x9E3779B9};
    return words[digit];
  };
  const auto expect_within = [&](const std::string& law, double low,
                                 double high) {
    for (const char* dtype : {"FLOAT32", "FLOAT64"}) {
      const auto values =
          FillDoubles(LawSpec(law, dtype, 1024), 0, -1, Scripted(script));
      EXPECT_TRUE(std::ranges::all_of(
          values, [&](double x) { return low <= x && x <= high; }))
          << law << " in " << dtype;
    }
  };
  const char* const shapes[] = {"1e-300", "0.5", "2", "1e300"};
  for (const char* a : shapes) {
    expect_within(absl::StrCat(R"("student_t":{"df":)", a, "}"), -DBL_MAX,
                  DBL_MAX);
    for (const char* b : shapes) {
      expect_within(
          absl::StrCat(R"("gamma":{"alpha":)", a, R"(,"scale":)", b, "}"), 0,
          DBL_MAX);
      expect_within(
          absl::StrCat(R"("beta":{"alpha":)", a, R"(,"beta":)", b, "}"), 0, 1);
    }
  }
  expect_within(R"("exponential":{"scale":1.7e308})", 0, DBL_MAX);
  expect_within(R"("log_normal":{"mean":-1.7e308,"std":1.7e308})", 0, DBL_MAX);
  expect_within(R"("gumbel":{"loc":-1.7e308,"scale":1.7e308})", -DBL_MAX,
                DBL_MAX);
  expect_within(R"("poisson":{"rate":4096})", 1900, 6800);
  expect_within(R"("poisson":{"rate":9e18})", 8.99999e18, 9.00001e18);
}

TEST(Laws, AreTheSameOnEveryTargetAndInEverySlice) {
  for (const auto& [law, dtype, digest] :
       std::initializer_list<std::tuple<const char*, const char*, const char*>>{
           {R"("exponential":{})", "FLOAT32", "774cdb152bfd"},
           {R"("exponential":{"scale":3})", "FLOAT64", "d3d4ef485901"},
           {R"("log_normal":{})", "FLOAT32", "ca5dd17ab1e1"},
           {R"("log_normal":{"std":300})", "FLOAT64", "0956136f2884"},
           {R"("gumbel":{})", "FLOAT32", "1a688ab589c2"},
           {R"("gumbel":{})", "FLOAT64", "2fd964bdfd0a"},
           {R"("student_t":{"df":0.5})", "FLOAT64", "f2855a8fbcc6"},
           {R"("gamma":{"alpha":0.001})", "FLOAT64", "ce53d168e9a0"},
           {R"("gamma":{"alpha":300})", "FLOAT64", "60412ec87d81"},
           {R"("beta":{"alpha":0.5,"beta":7})", "FLOAT64", "3e8ecda753a3"},
           {R"("poisson":{"rate":30})", "INT32", "18f2ec21e217"},
           {R"("poisson":{"rate":1000000000000000.0})", "INT64",
            "ca869c1b6b9a"}}) {
    ExpectStable(
        absl::StrFormat(R"({"shape":[70,99],"dtype":"%s",%s})", dtype, law),
        digest);
  }
}

TEST(Laws, NameTheParameterThatIsWrong) {
  for (const auto& [spec, cause] :
       std::initializer_list<std::pair<const char*, const char*>>{
           {R"({"exponential":{"scale":0}})", "scale (0) must be above 0"},
           {R"({"exponential":{"scale":"Infinity"}})", "scale"},
           {R"({"exponential":{},"dtype":"COMPLEX64"})", "complex"},
           {R"({"log_normal":{"mean":"NaN"}})", "mean"},
           {R"({"log_normal":{"std":-1}})", "std (-1)"},
           {R"({"gumbel":{"loc":"Infinity"}})", "loc"},
           {R"({"gumbel":{"scale":"NaN"}})", "scale"},
           {R"({"gumbel":{},"dtype":"BOOL"})", "bool"},
           {R"({"student_t":{}})", "df is required"},
           {R"({"student_t":{"df":"Infinity"}})", "from 1e-300 to 1e300"},
           {R"({"gamma":{"alpha":0}})", "alpha (0) must be above 0"},
           {R"({"gamma":{"alpha":"NaN"}})", "alpha"},
           {R"({"gamma":{"alpha":1,"scale":-2}})", "scale (-2)"},
           {R"({"beta":{"alpha":1}})", "beta is required"},
           {R"({"beta":{"alpha":1e-301,"beta":1}})", "from 1e-300 to 1e300"},
           {R"({"beta":{"alpha":1,"beta":1},"dtype":"INT32"})", "float dtype"},
           {R"({"poisson":{}})", "rate is required"},
           {R"({"poisson":{"rate":-1}})", "rate (-1)"},
           {R"({"poisson":{"rate":1e19}})", "at most 9e18"},
           {R"({"poisson":{"rate":1},"dtype":"FLOAT8_E8M0FNU"})", "not even 0"},
           {R"({"poisson":{"rate":128},"dtype":"INT8"})", "do not fit int8"}}) {
    EXPECT_TRUE(Refused(CompileStatus(spec), {cause})) << spec;
  }
}

TEST(Laws, PoissonSaysWhenItsDTypeMayChangeCounts) {
  const auto notes = [](const std::string& spec) {
    return Must(Compile(FromJson<v1::TensorSpec>(spec))).notes;
  };
  const std::string tight = LawSpec(R"("poisson":{"rate":120})", "INT8", 500);
  EXPECT_EQ(notes(tight), std::vector<std::string>{"int8 keeps counts to 127"});
  const std::string roomy = LawSpec(R"("poisson":{"rate":120})", "UINT8", 500);
  EXPECT_TRUE(notes(roomy).empty());
  EXPECT_EQ(notes(LawSpec(R"("poisson":{"rate":200})", "BFLOAT16", 1)),
            std::vector<std::string>{"bfloat16 rounds counts above 256"});
  EXPECT_TRUE(
      notes(LawSpec(R"("poisson":{"rate":200})", "FLOAT16", 1)).empty());
  auto counts = FillDoubles(roomy);
  for (double& count : counts) count = std::min(count, 127.0);
  EXPECT_EQ(FillDoubles(tight), counts);
}

}  // namespace
}  // namespace tensorwell
