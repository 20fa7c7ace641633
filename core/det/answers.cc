#include "core/det/answers.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/tensor/det_warnings.h"
#include "core/tensor/element.h"

namespace tensorwell::det {
namespace {

// An overflow gives an infinity, whether or not `type` has one.
double RoundedTo(double value, const DTypeInfo& type) {
  if (type.bits == 64 || !std::isfinite(value)) return value;
  const auto bits = EncodeFloatIfItFits(value, type);
  return bits ? DecodeFloat(*bits, type) : std::copysign(kInfinite, value);
}

Complex RoundedTo(Complex value, const DTypeInfo& type) {
  return {RoundedTo(value.real(), type), RoundedTo(value.imag(), type)};
}

template <typename T>
void AppendParts(const T* values, int64_t count,
                 google::protobuf::RepeatedField<double>* real,
                 google::protobuf::RepeatedField<double>* imaginary) {
  if constexpr (kIsComplex<T>) {
    for (int64_t m = 0; m < count; ++m) {
      real->Add(values[m].real());
      imaginary->Add(values[m].imag());
    }
  } else {
    real->Reserve(real->size() + static_cast<int>(count));
    std::copy_n(values, count,
                real->AddNAlreadyReserved(static_cast<int>(count)));
  }
}

}  // namespace

template <typename T>
void AnswerWriter::Add(Answers<T>& answers, int64_t count) {
  if (settings_.round_to != v1::FLOAT64 || !answers.are_all_normal) {
    const DTypeInfo& type = InfoOf(settings_.round_to);
    const double least_normal = TimesPowerOfTwo(1.0, type.min_exponent);
    for (int m = 0; m < count; ++m) {
      answers.det[m] = RoundedTo(answers.det[m], type);
      const double size = Size(answers.det[m]);
      if (std::isnan(size)) {
        Warn(v1::DetWarning::NOT_FINITE, out_.det_size() + m);
      } else if ((size < least_normal || size == kInfinite) &&
                 answers.sign[m] != 0.0) {
        Warn(v1::DetWarning::OUT_OF_RANGE, out_.det_size() + m);
      }
    }
  }
  AppendParts(answers.det, count, out_.mutable_det(), out_.mutable_det_imag());
  AppendParts(answers.sign, count, out_.mutable_sign(),
              out_.mutable_sign_imag());
  AppendParts(answers.log_abs_det, count, out_.mutable_log_abs_det(), nullptr);
}

template void AnswerWriter::Add(Answers<double>&, int64_t);
template void AnswerWriter::Add(Answers<Complex>&, int64_t);

void AnswerWriter::AddAssessment(const Assessment& assessment,
                                 bool is_singular) {
  if (settings_.rcond) out_.add_rcond(is_singular ? 0 : assessment.rcond);
  if (settings_.condition) {
    out_.add_condition(is_singular ? kInfinite : assessment.condition);
  }
}

void AnswerWriter::WarnOfLostDigits(int64_t m, const Assessment& assessment) {
  const double error =
      std::numeric_limits<double>::epsilon() * assessment.magnification;
  v1::DetWarning warning;
  warning.set_digits(
      std::min(5, static_cast<int>(-std::log10(std::min(error, 1.0)))));
  warning.set_condition(assessment.condition);
  Warn(v1::DetWarning::ILL_CONDITIONED, out_.det_size() + m, warning);
}

void AnswerWriter::Warn(v1::DetWarning::Kind kind, int64_t index,
                        v1::DetWarning warning) {
  warning.set_kind(kind);
  warning.set_first(out_.offset() + index);
  warning.set_count(1);
  MergeWarning(warning, *out_.mutable_warnings());
}

}  // namespace tensorwell::det
