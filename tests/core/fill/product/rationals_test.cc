// Products against GMP's rationals, on inputs that are made to be hard.
#include <gmpxx.h>
#include <gtest/gtest.h>

#include <cfenv>
#include <cfloat>
#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include "core/base/text.h"
#include "core/fill/compile.h"
#include "core/tensor/element.h"
#include "tests/support/every_target.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

using Random = std::mt19937_64;
// The value for place `k` of line `line`: a row of a, or a column of b.
using LineValue = std::function<double(int64_t line, int64_t k)>;

// Raw elements, a line after another.
struct GivenLines {
  const std::byte* At(int64_t line, int64_t k) const {
    return reinterpret_cast<const std::byte*>(raw.data()) +
           (line * depth + k) * type.size;
  }

  const DTypeInfo& type;
  int64_t lines;
  int64_t depth;
  std::string raw = std::string(lines * depth * type.size, 0);
};

GivenLines LinesOfBits(DType dtype, int64_t lines, int64_t depth,
                       const std::function<uint64_t(int64_t, int64_t)>& bits) {
  GivenLines given = {InfoOf(dtype), lines, depth};
  for (int64_t k = 0; k < lines * depth; ++k) {
    StoreBits(bits(k / depth, k % depth), given.type,
              reinterpret_cast<std::byte*>(&given.raw[k * given.type.size]));
  }
  return given;
}

GivenLines LinesOf(DType dtype, int64_t lines, int64_t depth,
                   const LineValue& value) {
  return LinesOfBits(dtype, lines, depth, [&](int64_t line, int64_t k) {
    return EncodeFloat(value(line, k), InfoOf(dtype));
  });
}

mpq_class PowerOfTwo(int exponent) {
  return exponent >= 0 ? mpq_class(mpq_class(1) << exponent)
                       : mpq_class(mpq_class(1) >> -exponent);
}

mpz_class Wide(absl::int128 value) { return mpz_class(FormatInteger(value)); }

// A finite number, or else an infinity or a NaN in `rough`.
struct TrueNumber {
  mpq_class exact;
  double rough = 0;
};

std::vector<TrueNumber> NumbersOf(const GivenLines& given) {
  std::vector<TrueNumber> numbers(given.lines * given.depth);
  for (size_t k = 0; k < numbers.size(); ++k) {
    auto& [exact, rough] = numbers[k];
    LoadDoubles(given.At(0, static_cast<int64_t>(k)), given.type, {&rough, 1});
    if (!given.type.is_float()) {
      exact =
          Wide(LoadInteger(given.At(0, static_cast<int64_t>(k)), given.type));
    } else if (std::isfinite(rough)) {
      exact = rough;
    }
  }
  return numbers;
}

TrueNumber TrueDot(const TrueNumber* a, const TrueNumber* b, int64_t depth) {
  TrueNumber sum;
  for (int64_t k = 0; k < depth; ++k) {
    if (std::isfinite(a[k].rough) && std::isfinite(b[k].rough)) {
      sum.exact += a[k].exact * b[k].exact;
    } else {
      sum.rough += a[k].rough * b[k].rough;
    }
  }
  return sum;
}

mpz_class NearestEven(const mpq_class& x) {
  const mpq_class shifted = x + mpq_class(1, 2);
  mpz_class nearest;
  mpz_fdiv_q(nearest.get_mpz_t(), shifted.get_num_mpz_t(),
             shifted.get_den_mpz_t());
  const bool is_tie = shifted.get_den() == 1;
  return is_tie && mpz_odd_p(nearest.get_mpz_t()) != 0 ? mpz_class(nearest - 1)
                                                       : nearest;
}

// With no limit on the exponent above, but that of a double.
double NearestFloat(const mpq_class& x, const DTypeInfo& type) {
  if (x == 0) return 0;
  int exponent = static_cast<int>(mpz_sizeinbase(x.get_num_mpz_t(), 2)) -
                 static_cast<int>(mpz_sizeinbase(x.get_den_mpz_t(), 2));
  if (abs(x) < PowerOfTwo(exponent)) --exponent;
  const int ulp = std::max(exponent, type.min_exponent) - type.mantissa_bits;
  return std::copysign(
      std::ldexp(NearestEven(x / PowerOfTwo(ulp)).get_d(), ulp), sgn(x));
}

// What docs/spec/derived.md says that the element is.
std::string ElementFor(const TrueNumber& sum, const DTypeInfo& type) {
  uint64_t bits = 0;
  if (type.is_float()) {
    double value =
        std::isfinite(sum.rough) ? NearestFloat(sum.exact, type) : sum.rough;
    if (std::abs(value) > type.max_finite) {
      value =
          std::copysign(type.has_infinity ? HUGE_VAL : type.max_finite, value);
    }
    bits = EncodeFloat(value, type);
  } else if (!std::isnan(sum.rough)) {
    const mpz_class lowest = Wide(type.min_integer());
    const mpz_class highest = Wide(type.max_integer());
    const mpz_class value =
        sum.rough > 0   ? highest
        : sum.rough < 0 ? lowest
                        : std::clamp(NearestEven(sum.exact), lowest, highest);
    bits = value < 0 ? value.get_si() : value.get_ui();
  }
  std::string element(type.size, 0);
  StoreBits(bits, type, reinterpret_cast<std::byte*>(element.data()));
  return element;
}

void Give(const GivenLines& given, bool as_rows, v1::Tensor& tensor) {
  tensor.set_dtype(given.type.dtype);
  tensor.add_shape(as_rows ? given.lines : given.depth);
  tensor.add_shape(as_rows ? given.depth : given.lines);
  for (int64_t k = 0; k < given.lines * given.depth; ++k) {
    const std::byte* element =
        as_rows ? given.At(0, k) : given.At(k % given.lines, k / given.lines);
    tensor.mutable_data()->append(reinterpret_cast<const char*>(element),
                                  given.type.size);
  }
}

std::string ComputedProduct(const GivenLines& a, const GivenLines& b,
                            DType dtype, bool transpose_b) {
  v1::TensorSpec spec;
  spec.set_dtype(dtype);
  v1::Product& product = *spec.mutable_product();
  product.set_transpose_b(transpose_b);
  Give(a, /*as_rows=*/true, *product.mutable_a()->mutable_tensor());
  Give(b, transpose_b, *product.mutable_b()->mutable_tensor());
  const CompiledSpec compiled = Must(Compile(spec));
  std::string bytes(compiled.elements * compiled.type->size, 0);
  compiled.Read(Must(Selection::Create(compiled.shape)), 0, compiled.elements,
                reinterpret_cast<std::byte*>(bytes.data()));
  return bytes;
}

void ExpectTrueProduct(const GivenLines& a, const GivenLines& b,
                       const std::vector<DType>& dtypes = {
                           v1::FLOAT64, v1::FLOAT32, v1::BFLOAT16, v1::FLOAT16,
                           v1::FLOAT8_E4M3FN, v1::INT64, v1::UINT8}) {
  const std::vector<TrueNumber> rows = NumbersOf(a);
  const std::vector<TrueNumber> columns = NumbersOf(b);
  std::vector<TrueNumber> sums;
  sums.reserve(a.lines * b.lines);
  for (int64_t k = 0; k < a.lines * b.lines; ++k) {
    sums.push_back(TrueDot(rows.data() + k / b.lines * a.depth,
                           columns.data() + k % b.lines * a.depth, a.depth));
  }
  for (const DType dtype : dtypes) {
    const DTypeInfo& type = InfoOf(dtype);
    SCOPED_TRACE(absl::StrCat(a.type.name, " times ", b.type.name, " to ",
                              type.name, ", K = ", a.depth));
    std::vector<std::string> wanted;
    wanted.reserve(sums.size());
    for (const TrueNumber& sum : sums) wanted.push_back(ElementFor(sum, type));
    bool transpose_b = false;
    OnEveryTarget([&] {
      const std::string bytes = ComputedProduct(
          a, b, dtype, std::exchange(transpose_b, !transpose_b));
      for (size_t k = 0; k < sums.size(); ++k) {
        ASSERT_EQ(bytes.substr(k * type.size, type.size), wanted[k])
            << "element " << k << " is " << sums[k].exact;
      }
    });
  }
}

class TrueProduct : public testing::Test {
 protected:
  double Normal() { return std::normal_distribution<double>()(random_); }
  int Between(int low, int high) {
    return std::uniform_int_distribution<int>(low, high)(random_);
  }
  double Sign() { return 2 * Between(0, 1) - 1; }

  LineValue Scaled(int low, int high) {
    return [=, this](int64_t, int64_t) {
      return std::ldexp(Normal(), Between(low, high));
    };
  }

  Random random_{16};
};

TEST_F(TrueProduct, OfOrdinaryNumbersAtLengthsAroundEveryBlock) {
  for (const int64_t depth : {0, 1, 2, 7, 129, 512, 513, 1100}) {
    for (const DType dtype : {v1::BFLOAT16, v1::FLOAT32, v1::FLOAT64}) {
      ExpectTrueProduct(LinesOf(dtype, 5, depth, Scaled(0, 0)),
                        LinesOf(dtype, 9, depth, Scaled(0, 0)));
    }
  }
}

TEST_F(TrueProduct, OfAnyBitsInEveryPairOfDTypes) {
  std::vector<DType> outputs;
  for (const DTypeInfo& type : AllDTypes()) {
    if (type.is_integer() || (type.is_float() && !type.is_exponent_only()))
      outputs.push_back(type.dtype);
  }
  const auto any_bits = [&](const DTypeInfo& type, int64_t depth) {
    return LinesOfBits(type.dtype, 4, depth, [&](int64_t, int64_t) {
      return type.kind == DTypeInfo::kBool ? random_() % 2 : random_();
    });
  };
  for (const DTypeInfo& a : AllDTypes()) {
    for (const DTypeInfo& b : AllDTypes()) {
      if (!a.is_real() || !b.is_real()) continue;
      const int64_t depth = Between(1, 9);
      ExpectTrueProduct(any_bits(a, depth), any_bits(b, depth),
                        {v1::FLOAT64, outputs[random_() % outputs.size()]});
    }
  }
}

// The second half of each sum takes back the first, but for a small last term.
TEST_F(TrueProduct, WhereNearlyAllCancels) {
  for (const DType dtype : {v1::FLOAT32, v1::FLOAT64}) {
    for (const int left : {-10, -30, -45, -70, -120}) {
      constexpr int64_t kHalf = 300;
      const auto mirrored = [&](double sign, double last) {
        std::vector<double> half(kHalf);
        return LinesOf(dtype, 6, 2 * kHalf + 1, [&](int64_t line, int64_t k) {
          if (k == 2 * kHalf) return line == 0 ? 0 : last * Normal();
          return k < kHalf ? half[k] = Normal() : sign * half[k - kHalf];
        });
      };
      ExpectTrueProduct(mirrored(1, std::ldexp(1, left)), mirrored(-1, 1));
    }
  }
}

// Each sum is a value of the dtype, half an ulp, and a nudge of any size or
// none.
TEST_F(TrueProduct, OnAndBesideTies) {
  for (const DType dtype :
       {v1::FLOAT64, v1::FLOAT32, v1::BFLOAT16, v1::FLOAT16, v1::FLOAT8_E5M2}) {
    const DTypeInfo& type = InfoOf(dtype);
    double value = 0;
    const GivenLines a =
        LinesOf(v1::FLOAT64, 60, 3, [&](int64_t line, int64_t k) {
          if (k == 0) {
            // The last tie of the range decides about overflow, and the first
            // about 0.
            const double edges[] = {type.max_finite, -type.max_finite, 0,
                                    type.min_positive()};
            value = line < 24 ? edges[line % 4] : RoundToFloat(Normal(), type);
            return value;
          }
          const double ulp =
              std::ldexp(1, std::max(std::ilogb(value), type.min_exponent) -
                                type.mantissa_bits);
          return k == 1 ? std::copysign(ulp, value) : Between(-1, 1) * ulp;
        });
    const GivenLines b =
        LinesOf(v1::FLOAT64, 12, 3, [&](int64_t line, int64_t k) {
          return k == 0 ? 1
                 : k == 1
                     ? 0.5
                     : std::ldexp(1, -3 - static_cast<int>(line * line * 3));
        });
    ExpectTrueProduct(a, b, {dtype});
  }
}

TEST_F(TrueProduct, OnTiesBetweenIntegers) {
  const GivenLines a =
      LinesOf(v1::FLOAT64, 80, 3, [&](int64_t line, int64_t k) {
        if (k == 0) return Sign() * std::ldexp(1, static_cast<int>(line) % 66);
        return k == 1 ? Between(-4, 4) / 2.0 : Between(-1, 1) * 0x1p-200;
      });
  ExpectTrueProduct(
      a,
      LinesOf(v1::FLOAT64, 2, 3,
              [](int64_t line, int64_t k) { return k < 2 || line == 0; }),
      {v1::INT64, v1::UINT64, v1::INT32, v1::INT4});
}

// Few bits in each element put many sums on a tie of the result.
TEST_F(TrueProduct, OfCoarseGrids) {
  for (const int bits : {3, 12, 22, 24, 27}) {
    const auto grid = [&](int64_t, int64_t) {
      return std::ldexp(Between(0, 1 << bits), -bits);
    };
    ExpectTrueProduct(LinesOf(v1::FLOAT64, 8, 600, grid),
                      LinesOf(v1::FLOAT64, 8, 600, grid));
  }
}

TEST_F(TrueProduct, OfSubnormalsAndIntoThem) {
  const std::pair<int, int> exponents[] = {
      {-1070, 0},     {-1060, 1000}, {-535, -535}, {-400, -400},
      {-1070, -1070}, {-70, -75},    {-12, -12}};
  for (const auto& [a, b] : exponents) {
    ExpectTrueProduct(LinesOf(v1::FLOAT64, 6, 40, Scaled(a - 3, a + 3)),
                      LinesOf(v1::FLOAT64, 6, 40, Scaled(b - 3, b + 3)));
  }
  ExpectTrueProduct(LinesOf(v1::FLOAT32, 6, 40, Scaled(-149, -130)),
                    LinesOf(v1::BFLOAT16, 6, 40, Scaled(-3, 3)));
}

TEST_F(TrueProduct, OverHugeRanges) {
  for (const int most : {30, 120, 500, 515, 1020}) {
    ExpectTrueProduct(LinesOf(v1::FLOAT64, 7, 150, Scaled(-most, most)),
                      LinesOf(v1::FLOAT64, 7, 150, Scaled(-most, most)));
  }
}

// Large elements of a meet small ones of b, so the norms say little.
TEST_F(TrueProduct, WhereScalesUndoEachOther) {
  for (const int step : {1, 3, 20}) {
    const auto graded = [&](int slope) {
      return LinesOf(v1::FLOAT64, 7, 48, [&](int64_t, int64_t k) {
        return std::ldexp(Normal(), slope * static_cast<int>(k));
      });
    };
    ExpectTrueProduct(graded(step), graded(-step));
  }
}

TEST_F(TrueProduct, WithInfinitiesAndNaN) {
  const double hard[] = {HUGE_VAL, -HUGE_VAL, NAN,      0,
                         -0.0,     DBL_MAX,   -DBL_MAX, DBL_TRUE_MIN};
  for (const int64_t depth : {2, 30, 600}) {
    const auto some_hard = [&](int64_t, int64_t) {
      return Between(1, static_cast<int>(depth)) == 1 ? hard[Between(0, 7)]
                                                      : Normal();
    };
    for (const DType dtype : {v1::FLOAT64, v1::FLOAT16}) {
      ExpectTrueProduct(LinesOf(dtype, 11, depth, some_hard),
                        LinesOf(dtype, 11, depth, some_hard));
    }
  }
}

TEST_F(TrueProduct, OfIntegersThatNoDoubleHolds) {
  for (const int a_bits : {20, 31, 54, 62}) {
    const auto integers = [&](int bits) {
      return LinesOfBits(v1::INT64, 8, 20, [&](int64_t, int64_t) {
        return static_cast<int64_t>(random_()) >> (63 - bits);
      });
    };
    ExpectTrueProduct(integers(a_bits), integers(std::max(1, 60 - a_bits)),
                      {v1::INT64, v1::UINT64, v1::FLOAT64, v1::FLOAT32});
  }
}

// More sums need exact arithmetic than one group of them holds.
TEST_F(TrueProduct, WithManyExactSums) {
  ExpectTrueProduct(LinesOf(v1::FLOAT64, 45, 3, Scaled(600, 610)),
                    LinesOf(v1::FLOAT64, 70, 3, Scaled(-610, -600)),
                    {v1::FLOAT64});
}

TEST_F(TrueProduct, WhateverTheCallersRoundingMode) {
  const GivenLines a = LinesOf(v1::FLOAT64, 9, 100, Scaled(0, 0));
  const std::string nearest = ComputedProduct(a, a, v1::FLOAT64, false);
  std::fesetround(FE_UPWARD);
  const std::string upward = ComputedProduct(a, a, v1::FLOAT64, false);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(upward, nearest);
}

}  // namespace
}  // namespace tensorwell
