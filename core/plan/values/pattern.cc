#include "core/plan/values/pattern.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "core/base/float_environment.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

// Fewer numbers than this may be in order by chance.
constexpr int64_t kFewestInOrder = 8;
// Some tests keep a few numbers for each column.
constexpr int64_t kMostColumns = int64_t{1} << 16;

// The numbers of a tensor as a matrix, whose rows lie along the first axis of
// more than one element. It holds one page of them, so a test takes a copy for
// each place that it reads at.
class Numbers {
 public:
  Numbers(const DTypeInfo& type, ShapeView shape, ByteReader read)
      : type_(PartOf(type)),
        read_(read),
        size_(*ElementCount(shape) * type.parts()) {
    const auto* extent =
        std::ranges::find_if(shape, [](int64_t n) { return n > 1; });
    if (extent != shape.end()) rows_ = *extent;
  }

  int64_t size() const { return size_; }
  int64_t rows() const { return rows_; }
  int64_t columns() const { return size_ / rows_; }

  double operator[](int64_t index) {
    if (index < first_ || index >= first_ + std::ssize(page_)) Load(index);
    return page_[index - first_];
  }

  template <typename Test>
  bool All(Test test) {
    for (int64_t i = 0; i < size_; ++i) {
      if (!test((*this)[i])) return false;
    }
    return true;
  }

 private:
  void Load(int64_t index) {
    constexpr int64_t kPageSize = 4096;
    first_ = index / kPageSize * kPageSize;
    page_.resize(std::min(kPageSize, size_ - first_));
    std::vector<std::byte> bytes(page_.size() * type_.size);
    read_(first_ * type_.size, absl::MakeSpan(bytes));
    LoadDoubles(bytes.data(), type_, absl::MakeSpan(page_));
  }

  const DTypeInfo& type_;
  ByteReader read_;
  int64_t size_;
  int64_t rows_ = 1;
  int64_t first_ = 0;
  std::vector<double> page_;
};

// A lone fraction may be a learned scalar.
bool IsConstant(Numbers& x) {
  if (x.size() == 0) return true;
  const double first = x[0];
  if (x.size() == 1) return first == std::trunc(first);
  return x.All([&](double value) { return value == first; });
}

bool AreWithin(Numbers& x, double bound) {
  return x.All([&](double value) { return std::abs(value) <= bound; });
}

bool IsMask(Numbers& x) {
  double other = 0;
  return x.size() > 1 && x.All([&](double value) {
    if (other == 0) other = value;
    return value == 0 || value == other;
  });
}

bool IsSorted(Numbers& x) {
  const bool rises = x[0] < x[x.size() - 1];
  double last = x[0];
  return x.All([&](double value) {
    const bool in_order = rises ? last <= value : last >= value;
    last = value;
    return in_order;
  });
}

bool AreIndices(Numbers& x) {
  const auto size = static_cast<double>(x.size());
  return x.All([&](double value) { return value >= 0 && value < size; });
}

// `x` holds indices.
bool IsPermutation(Numbers& x) {
  std::vector<bool> seen(x.size());
  return x.All([&](double value) {
    auto place = seen[static_cast<size_t>(value)];
    const bool is_new = !place;
    place = true;
    return is_new;
  });
}

// In a table of relative positions, most elements differ from the one to their
// left, yet follow from the row above: they take the same step, or repeat what
// it has one place earlier (two, under a stride). Codes of 3 bits or fewer
// might do so by chance.
bool HoldsRelativePositions(Numbers& x) {
  const auto side = static_cast<int64_t>(std::sqrt(x.size()));
  const int64_t columns = x.columns() > 1 ? x.columns() : side;
  if (x.size() < 4 * columns || AreWithin(x, 7)) return false;
  Numbers above = x;
  int64_t foreseen = 0;
  for (int64_t i = columns + 2; i < x.size(); ++i) {
    const double left = x[i - 1];
    const double here = x[i];
    const double strided = above[i - columns - 2];
    const double corner = above[i - columns - 1];
    const double step_above = above[i - columns] - corner;
    if (here != left &&
        (here == corner || here == strided || here - left == step_above))
      ++foreseen;
  }
  return 2 * foreseen > x.size() - columns;
}

// The relative error to allow. It follows the bits that the values use, since a
// table may have been through a narrower dtype than its own.
double RoundingOf(Numbers& x) {
  uint64_t used = 0;
  for (int64_t i = 0; i < x.size(); ++i) used |= std::bit_cast<uint64_t>(x[i]);
  return std::ldexp(4.0, -std::clamp(52 - std::countr_zero(used), 7, 20));
}

// `x` is sorted. A scaled rotary table has a part that is neither arithmetic
// nor geometric, so half of the steps suffice.
bool IsProgression(Numbers& x, double rounding) {
  int64_t steps = 0;
  int64_t even_steps = 0;
  double a = x[0];
  double b = a;
  for (int64_t i = 1; i < x.size(); ++i) {
    const double c = x[i];
    if (c == b) continue;
    // A few weights that lie near one number have even steps by chance.
    if (x.size() < kFewestInOrder &&
        std::abs(c - b) < 4 * rounding * std::abs(b))
      return false;
    if (a != b) {
      ++steps;
      if (std::abs(a + c - 2 * b) <= rounding * std::abs(b) ||
          std::abs(a / b * (c / b) - 1) <= rounding)
        ++even_steps;
    }
    a = b;
    b = c;
  }
  // The first rotary frequency is 1.
  return steps == 0 ? x.size() > 1 && x[0] == 1 : 2 * even_steps >= steps;
}

// A sine, a cosine and a straight line all obey x[p-1] + x[p+1] = k * x[p], for
// a k that least squares find.
bool HoldsWaves(Numbers& x, double rounding) {
  const int64_t columns = x.columns();
  if (x.rows() < 4 || x.size() < 16 || columns > kMostColumns) return false;
  struct Column {
    double products = 0;
    double squares = 0;
    double least = HUGE_VAL;
    double most = -HUGE_VAL;

    double Amplitude() const { return std::max(-least, most); }
    double Swing() const { return most - least; }
  };
  std::vector<Column> fits(columns);
  Numbers above = x;
  Numbers below = x;
  for (int64_t i = 0; i < x.size(); ++i) {
    Column& fit = fits[i % columns];
    fit.least = std::min(fit.least, x[i]);
    fit.most = std::max(fit.most, x[i]);
    if (i < columns || i + columns >= x.size()) continue;
    fit.products += x[i] * (above[i - columns] + below[i + columns]);
    fit.squares += x[i] * x[i];
  }
  const double peak =
      std::ranges::max(fits, {}, &Column::Amplitude).Amplitude();
  // Weights that all lie near one number would fit too.
  if (std::ranges::max(fits, {}, &Column::Swing).Swing() < peak) return false;
  // An angle in float32 errs in proportion to its position.
  const double tolerance = rounding + static_cast<double>(x.rows()) * 0x1p-22;
  for (int64_t i = columns; i + columns < x.size(); ++i) {
    const Column& fit = fits[i % columns];
    const double k = fit.squares > 0 ? fit.products / fit.squares : 0;
    const double error = above[i - columns] + below[i + columns] - k * x[i];
    if (!(std::abs(error) <= tolerance * fit.Amplitude() + 0x1p-22 * peak))
      return false;
  }
  return true;
}

// The coordinates of a grid about its centre, along the last axis: each point
// is the negative of the one opposite.
bool HoldsCentredCoordinates(Numbers& x, int64_t axes) {
  if (x.size() < kFewestInOrder) return false;
  Numbers opposite = x;
  for (int64_t i = 0; i < x.size(); ++i) {
    if (x[i] != -opposite[x.size() - axes - i + 2 * (i % axes)]) return false;
  }
  return true;
}

// Whether no row rises after it has fallen; or, with `by_column`, no column.
bool HasSinglePeaks(Numbers& x, bool by_column) {
  const int64_t columns = x.columns();
  const int64_t stride = by_column ? columns : 1;
  if (stride > kMostColumns) return false;
  std::vector<bool> has_fallen(stride);
  Numbers before = x;
  for (int64_t i = stride; i < x.size(); ++i) {
    auto fallen = has_fallen[i % stride];
    const double step = x[i] - before[i - stride];
    if (!by_column && i % columns == 0) {
      fallen = false;
    } else if (step < 0) {
      fallen = true;
    } else if (step != 0 && fallen) {
      return false;
    }
  }
  return true;
}

// A periodic window is symmetric without its first element.
bool IsWindow(Numbers& x, double rounding) {
  if (x.columns() > 1 || x.size() < kFewestInOrder || !HasSinglePeaks(x, true))
    return false;
  const double tolerance = rounding * std::abs(x[x.size() / 2]);
  Numbers mirror = x;
  const auto is_symmetric_from = [&](int64_t first) {
    for (int64_t i = first, k = x.size() - 1; i < k; ++i, --k) {
      if (!(std::abs(x[i] - mirror[k]) <= tolerance)) return false;
    }
    return true;
  };
  return is_symmetric_from(0) || is_symmetric_from(1);
}

// Each filter has one peak, and each frequency feeds a few neighbouring
// filters.
bool IsFilterBank(Numbers& x) {
  int64_t taps = 0;
  const bool has_no_negative = x.All([&](double value) {
    if (value > 0) ++taps;
    return value >= 0;
  });
  return has_no_negative && std::min(x.rows(), x.columns()) >= 4 &&
         2 * taps >= std::max(x.rows(), x.columns()) && 2 * taps <= x.size() &&
         HasSinglePeaks(x, false) && HasSinglePeaks(x, true);
}

v1::Values::Pattern PatternOfIntegers(Numbers& x, bool is_wide) {
  if (is_wide && x.columns() == 1 && x.size() <= 16 && AreWithin(x, 0x1p24))
    return v1::Values::SETTING;
  if (IsMask(x)) return v1::Values::MASK;
  const bool is_index =
      x.size() >= kFewestInOrder &&
      ((IsSorted(x) && AreWithin(x, 0x1p32)) ||
       (AreIndices(x) &&
        (IsPermutation(x) || (is_wide && HoldsRelativePositions(x)))));
  return is_index ? v1::Values::INDEX : v1::Values::IRREGULAR;
}

v1::Values::Pattern PatternOfFloats(Numbers& x, ShapeView shape) {
  if (IsMask(x)) return v1::Values::MASK;
  if (!AreWithin(x, 0x1p64)) return v1::Values::IRREGULAR;
  const double rounding = RoundingOf(x);
  const bool is_sorted = IsSorted(x);
  if (is_sorted && IsProgression(x, rounding)) return v1::Values::PROGRESSION;
  if (HoldsWaves(x, rounding) ||
      (shape.size() > 2 && HoldsCentredCoordinates(x, shape.back())))
    return v1::Values::WAVES;
  if (IsWindow(x, rounding) || IsFilterBank(x)) return v1::Values::WINDOW;
  return is_sorted && x.size() > 1 ? v1::Values::SORTED : v1::Values::IRREGULAR;
}

}  // namespace

v1::Values::Pattern PatternOf(const DTypeInfo& type, ShapeView shape,
                              ByteReader read) {
  const DefaultFloatEnvironment environment;
  Numbers numbers(type, shape, read);
  if (IsConstant(numbers)) return v1::Values::CONSTANT;
  return PartOf(type).is_float() ? PatternOfFloats(numbers, shape)
                                 : PatternOfIntegers(numbers, type.bits >= 32);
}

}  // namespace tensorwell
