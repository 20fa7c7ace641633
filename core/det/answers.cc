#include "core/det/answers.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/tensor/det_warnings.h"
#include "core/tensor/element.h"

namespace tensorwell::det {
namespace {

// An answer's relative error is about kEpsilon times its magnification.
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kMagnificationOfSixDigits = 1e-6 / kEpsilon;

// An overflow gives an infinity, whether or not `type` has one.
double RoundedTo(double value, const DTypeInfo& type) {
  if (!std::isfinite(value)) return value;
  const auto bits = EncodeFloatIfItFits(value, type);
  return bits ? DecodeFloat(*bits, type) : std::copysign(kInfinite, value);
}

Complex RoundedTo(Complex value, const DTypeInfo& type) {
  return {RoundedTo(value.real(), type), RoundedTo(value.imag(), type)};
}

double* Extend(google::protobuf::RepeatedField<double>* list, int count) {
  list->Reserve(list->size() + count);
  return list->AddNAlreadyReserved(count);
}

}  // namespace

template <typename T>
void AnswerWriter::Add(absl::Span<Answer<T>> answers) {
  const DTypeInfo& type = InfoOf(settings_.round_to);
  if (type.dtype != v1::FLOAT64) {
    for (Answer<T>& answer : answers) answer.det = RoundedTo(answer.det, type);
  }
  const int first = out_.det_size();
  const auto count = static_cast<int>(answers.size());
  double* det = Extend(out_.mutable_det(), count);
  double* sign = Extend(out_.mutable_sign(), count);
  double* log_abs_det = Extend(out_.mutable_log_abs_det(), count);
  const double least_normal = TimesPowerOfTwo(1.0, type.min_exponent);
  for (int m = 0; m < count; ++m) {
    const Answer<T> answer = answers[m];
    det[m] = std::real(answer.det);
    sign[m] = std::real(answer.sign);
    log_abs_det[m] = answer.log_abs_det;
    if constexpr (kIsComplex<T>) {
      out_.add_det_imag(answer.det.imag());
      out_.add_sign_imag(answer.sign.imag());
    }
    const double size = Size(answer.det);
    if ((size >= least_normal && size < kInfinite) || answer.sign == 0.0) {
      continue;
    }
    Warn(std::isnan(size) ? v1::DetWarning::NOT_FINITE
                          : v1::DetWarning::OUT_OF_RANGE,
         first + m);
  }
}

template void AnswerWriter::Add(absl::Span<Answer<double>>);
template void AnswerWriter::Add(absl::Span<Answer<Complex>>);

Questions AnswerWriter::questions() const {
  const double to_warn = *settings_.exact ? kInfinite : kMagnificationOfSixDigits;
  return {.rcond = settings_.rcond,
          .least_magnification = settings_.condition ? 0 : to_warn};
}

void AnswerWriter::AddAssessment(const Assessment& assessment) {
  const int index = std::max(out_.rcond_size(), out_.condition_size());
  const bool is_zero = out_.log_abs_det(index) == -kInfinite;
  const double condition = is_zero ? kInfinite : assessment.condition;
  if (settings_.rcond) out_.add_rcond(is_zero ? 0 : assessment.rcond);
  if (settings_.condition) out_.add_condition(condition);
  if (!*settings_.exact &&
      assessment.magnification > kMagnificationOfSixDigits) {
    v1::DetWarning warning;
    warning.set_digits(static_cast<int>(
        -std::log10(std::min(kEpsilon * assessment.magnification, 1.0))));
    warning.set_condition(condition);
    Warn(v1::DetWarning::ILL_CONDITIONED, index, warning);
  }
}

void AnswerWriter::Warn(v1::DetWarning::Kind kind, int index,
                        v1::DetWarning warning) {
  warning.set_kind(kind);
  warning.set_first(out_.offset() + index);
  warning.set_count(1);
  MergeWarning(warning, *out_.mutable_warnings());
}

}  // namespace tensorwell::det
