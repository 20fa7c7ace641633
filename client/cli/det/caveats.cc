#include "client/cli/det/caveats.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/formats/element_text.h"

namespace tensorwell::cli {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// An answer's relative error is about kEpsilon / rcond, so this leaves 6
// digits.
constexpr double kLowRcond = 1e6 * kEpsilon;

}  // namespace

Caveats::Caveats(const AnswerLayout& layout, bool exact)
    : layout_(layout),
      exact_(exact),
      shows_digits_(layout.digits && (layout.format == Format::kText ||
                                      layout.format == Format::kJson ||
                                      !layout.type.is_float())) {}

void Caveats::Observe(const v1::DetResponse& part) {
  const DTypeInfo& type = layout_.type;
  const double smallest = std::ldexp(1, type.min_exponent);
  const double last_whole = std::ldexp(2, type.mantissa_bits);
  for (int i = 0; i < part.det_size(); ++i) {
    const int64_t index = part.offset() + i;
    const double size = std::abs(part.det(i));
    if (std::isnan(size)) {
      not_finite_.Add(index);
      continue;
    }
    if (!exact_ && !part.rcond().empty() && part.rcond(i) < kLowRcond) {
      ill_conditioned_.Add(index);
      worst_rcond_ = std::min(worst_rcond_, part.rcond(i));
    }
    if (layout_.log || shows_digits_ || part.sign(i) == 0) continue;
    if (size > type.max_finite || size < smallest) {
      out_of_range_.Add(index);
    } else if (layout_.digits && size >= last_whole) {
      rounded_.Add(index);
    }
  }
}

std::string Caveats::Subject(const Tally& tally) const {
  if (layout_.batch.empty()) return "the matrix";
  std::string first = "matrix " + FormatPosition(tally.first, layout_.batch);
  if (tally.count == 1) return first;
  return absl::StrCat(first, ", like ", tally.count - 1, " more,");
}

std::vector<std::string> Caveats::Warnings() const {
  std::vector<std::string> warnings;
  const auto warn = [&](const Tally& tally, const auto&... parts) {
    if (tally.count > 0)
      warnings.push_back(absl::StrCat(Subject(tally), parts...));
  };
  warn(not_finite_,
       " has a NaN or an infinite entry, so its determinant is NaN");
  warn(out_of_range_, " has a determinant that overflows or underflows ",
       layout_.type.name, "; --log gives its logarithm");
  warn(rounded_, " has a determinant with more digits than ", layout_.type.name,
       " keeps; --format json gives them all");
  const double digits = std::floor(std::log10(worst_rcond_ / kEpsilon));
  warn(ill_conditioned_,
       absl::StrFormat(" is ill-conditioned (rcond %.1e): ", worst_rcond_),
       digits < 1 ? "perhaps no digit of its determinant is"
                  : absl::StrCat("perhaps only ", digits,
                                 " of its determinant's digits are"),
       " meaningful; --exact gives the true value");
  return warnings;
}

}  // namespace tensorwell::cli
