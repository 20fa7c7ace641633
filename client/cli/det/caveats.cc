#include "client/cli/det/caveats.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/formats/element_text.h"

namespace tensorwell::cli {
namespace {

void CountMatrix(int64_t index, v1::DetWarning& warning) {
  if (warning.count() == 0) warning.set_first(index);
  warning.set_count(warning.count() + 1);
}

v1::DetWarning WarningOfKind(v1::DetWarning::Kind kind,
                             const DetWarnings& warnings) {
  const auto found = std::find_if(
      warnings.begin(), warnings.end(),
      [kind](const auto& warning) { return warning.kind() == kind; });
  return found != warnings.end() ? *found : v1::DetWarning();
}

}  // namespace

Caveats::Caveats(const AnswerLayout& layout, bool no_exact)
    : layout_(layout),
      shows_digits_(layout.digits &&
                    (CodecOf(layout.format).report != Codec::Report::kNone ||
                     !layout.type.is_float())),
      no_exact_(no_exact) {}

void Caveats::Observe(const v1::DetResponse& part) {
  for (const v1::DetWarning& warning : part.warnings())
    MergeWarning(warning, from_engine_);
  if (!layout_.digits || layout_.log || shows_digits_) return;
  const double last_whole = std::ldexp(2, layout_.type.mantissa_bits);
  for (int i = 0; i < part.det_size(); ++i) {
    if (std::isfinite(part.det(i)) && std::abs(part.det(i)) >= last_whole) {
      CountMatrix(part.offset() + i, rounded_);
    }
  }
}

std::string Caveats::Subject(const v1::DetWarning& warning) const {
  if (layout_.batch.empty()) return "the matrix";
  std::string first =
      "matrix " + FormatPosition(warning.first(), layout_.batch);
  if (warning.count() == 1) return first;
  return absl::StrCat(first, ", like ", warning.count() - 1, " more,");
}

std::vector<std::string> Caveats::Warnings() const {
  std::vector<std::string> warnings;
  const auto warn = [&](const v1::DetWarning& warning, const auto&... parts) {
    if (warning.count() > 0)
      warnings.push_back(absl::StrCat(Subject(warning), parts...));
  };
  warn(WarningOfKind(v1::DetWarning::NOT_FINITE, from_engine_),
       " has a NaN or an infinite entry, so its determinant is NaN");
  if (!layout_.log && !shows_digits_) {
    warn(WarningOfKind(v1::DetWarning::OUT_OF_RANGE, from_engine_),
         " has a determinant that overflows or underflows ",
         layout_.tensor_type.name, "; --log gives its logarithm");
  }
  warn(rounded_, " has a determinant with more digits than ", layout_.type.name,
       " keeps; --format json gives them all");
  const v1::DetWarning ill_conditioned =
      WarningOfKind(v1::DetWarning::ILL_CONDITIONED, from_engine_);
  const char* remedy = no_exact_ ? "; leave out --no-exact for the true value"
                                 : "; its true value is past the server's "
                                   "--max-exact-seconds or --max-memory-bytes";
  const int digits = ill_conditioned.digits();
  warn(ill_conditioned,
       absl::StrFormat(" is ill-conditioned (condition %.1e): ",
                       ill_conditioned.condition()),
       digits < 1 ? "perhaps no digit of its determinant is"
                  : absl::StrCat("perhaps only ", digits,
                                 " of its determinant's digits are"),
       " meaningful", layout_.complex ? "" : remedy);
  return warnings;
}

}  // namespace tensorwell::cli
