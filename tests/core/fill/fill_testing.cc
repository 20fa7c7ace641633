#include "tests/core/fill/fill_testing.h"

#include <openssl/sha.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "absl/strings/escaping.h"
#include "core/tensor/element.h"
#include "tests/support/every_target.h"
#include "tests/support/scripted_words.h"

namespace tensorwell {
namespace {

std::vector<std::byte> Read(const CompiledSpec& compiled,
                            const Selection& selection, int64_t first,
                            int64_t count) {
  if (count < 0) count = selection.size() - first;
  Must(compiled.CheckRead(selection, first, count));
  std::vector<std::byte> bytes(count * compiled.type->size);
  compiled.Read(selection, first, count, bytes.data());
  return bytes;
}

std::vector<std::byte> Read(const CompiledSpec& compiled, int64_t first = 0,
                            int64_t count = -1) {
  return Read(compiled, Must(Selection::Create(compiled.shape)), first, count);
}

CompiledSpec CompileJson(const std::string& spec,
                         const CompileOptions& options = {}) {
  return Must(Compile(FromJson<v1::TensorSpec>(spec), options));
}

std::string Sha256(const std::vector<std::byte>& bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

// Adds a random slice of each axis to `slices`; returns the indices they pick.
std::vector<int64_t> RandomSlice(const Shape& shape, std::mt19937_64& random,
                                 AxisSlices& slices) {
  constexpr int64_t kSteps[] = {1, 1, 1, -1, 2, -3, 8, 11};
  std::vector<int64_t> indices = {0};
  for (const int64_t extent : shape) {
    const int64_t step = kSteps[random() % std::size(kSteps)];
    const auto skipped = static_cast<int64_t>(random() % (extent / 2 + 1));
    v1::AxisSlice& slice = *slices.Add();
    slice.set_start(step > 0 ? skipped : extent - 1 - skipped);
    slice.set_step(step);
    std::vector<int64_t> longer;
    for (const int64_t index : indices) {
      for (int64_t at = slice.start(); at >= 0 && at < extent; at += step) {
        longer.push_back(index * extent + at);
      }
    }
    indices = std::move(longer);
  }
  return indices;
}

void ExpectSlicesEqualWhole(const CompiledSpec& compiled,
                            const std::vector<std::byte>& whole,
                            std::mt19937_64& random) {
  const int size = compiled.type->size;
  for (int trial = 0; trial < 8; ++trial) {
    AxisSlices slices;
    const std::vector<int64_t> indices =
        RandomSlice(compiled.shape, random, slices);
    const auto first =
        static_cast<int64_t>(random() % (indices.size() / 2 + 1));
    const auto count =
        static_cast<int64_t>(random() % (indices.size() - first + 1));
    std::vector<std::byte> expected;
    for (int64_t k = first; k < first + count; ++k) {
      const std::byte* element = &whole[indices[k] * size];
      expected.insert(expected.end(), element, element + size);
    }
    const Selection selection = Must(Selection::Create(compiled.shape, slices));
    EXPECT_TRUE(Read(compiled, selection, first, count) == expected)
        << "slice " << trial << ", " << count << " elements from " << first;
  }
}

}  // namespace

std::vector<std::byte> FillBytes(const std::string& spec, int64_t first,
                                 int64_t count, const CompileOptions& options) {
  return Read(CompileJson(spec, options), first, count);
}

std::vector<double> FillDoubles(const std::string& spec, int64_t first,
                                int64_t count, const CompileOptions& options) {
  const CompiledSpec compiled = CompileJson(spec, options);
  const std::vector<std::byte> bytes = Read(compiled, first, count);
  std::vector<double> values(bytes.size() / compiled.type->size);
  LoadDoubles(bytes.data(), *compiled.type, absl::MakeSpan(values));
  return values;
}

std::vector<absl::int128> FillIntegers(const std::string& spec, int64_t first,
                                       int64_t count,
                                       const CompileOptions& options) {
  const CompiledSpec compiled = CompileJson(spec, options);
  const std::vector<std::byte> bytes = Read(compiled, first, count);
  std::vector<absl::int128> values;
  for (size_t at = 0; at < bytes.size(); at += compiled.type->size) {
    values.push_back(LoadInteger(&bytes[at], *compiled.type));
  }
  return values;
}

absl::Status CompileStatus(const std::string& spec) {
  return Compile(FromJson<v1::TensorSpec>(spec)).status();
}

CompileOptions Scripted(WordScript script) {
  CompileOptions options;
  options.open_stream = [script = std::move(script)](
                            uint64_t, absl::string_view, absl::string_view) {
    return std::make_unique<ScriptedWords>(script);
  };
  return options;
}

void ExpectStable(const std::string& spec, const std::string& digest) {
  SCOPED_TRACE(spec);
  ASSERT_GE(digest.size(), 8U) << "the digest is " << Sha256(FillBytes(spec));
  std::mt19937_64 random(1);
  OnEveryTarget([&] {
    const CompiledSpec compiled = CompileJson(spec);
    const std::vector<std::byte> whole = Read(compiled);
    EXPECT_EQ(Sha256(whole).substr(0, digest.size()), digest);
    EXPECT_TRUE(Read(Must(Compile(compiled.resolved))) == whole)
        << "resolved as " << compiled.Summary();
    ExpectSlicesEqualWhole(compiled, whole, random);
  });
}

double ChiSquarePValue(const std::vector<int64_t>& counts,
                       const std::vector<double>& probabilities) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  double statistic = 0;
  int freedom = -1;
  for (size_t k = 0; k < counts.size(); ++k) {
    const double expected = total * probabilities.at(k);
    if (expected == 0 && counts[k] > 0) return 0;
    if (expected == 0) continue;
    statistic +=
        std::pow(static_cast<double>(counts[k]) - expected, 2) / expected;
    ++freedom;
  }
  // The upper incomplete gamma function, by its recurrence from 0 or 1/2.
  const double x = statistic / 2;
  double p = freedom % 2 == 1 ? std::erfc(std::sqrt(x)) : 0;
  if (x == 0 || freedom < 1) return 1;
  for (int twice = freedom % 2; twice < freedom; twice += 2) {
    p += std::exp(twice / 2.0 * std::log(x) - x - std::lgamma(twice / 2.0 + 1));
  }
  return p;
}

double KolmogorovPValue(std::vector<double> sample,
                        const std::function<double(double)>& cdf) {
  std::sort(sample.begin(), sample.end());
  const auto n = static_cast<double>(sample.size());
  double distance = 0;
  for (size_t k = 0; k < sample.size(); ++k) {
    const double gap = cdf(sample[k]) - static_cast<double>(k) / n;
    distance = std::max({distance, gap, 1 / n - gap});
  }
  double p = 0;
  for (int j = 1; j <= 100; ++j) {
    p += (j % 2 == 1 ? 2 : -2) * std::exp(-2 * j * j * n * distance * distance);
  }
  return p;
}

}  // namespace tensorwell
