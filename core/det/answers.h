#ifndef TENSORWELL_CORE_DET_ANSWERS_H_
#define TENSORWELL_CORE_DET_ANSWERS_H_

#include <cstdint>

#include "core/det/det.h"
#include "core/det/elimination.h"
#include "core/det/scaled.h"
#include "tensorwell/v1/det.pb.h"

namespace tensorwell::det {

// Appends answers to the lists of a response, and decides its warnings.
class AnswerWriter {
 public:
  // Both arguments must outlive this.
  AnswerWriter(const DetSettings& settings, v1::DetResponse& out)
      : settings_(settings), out_(out) {}

  // Adds the first `count`, whose determinants it rounds in place.
  template <typename T>
  void Add(Answers<T>& answers, int64_t count);

  // Adds what was asked for of the next matrix's assessment.
  void AddAssessment(const Assessment& assessment, bool is_singular);

  // Warns that answer `m` of the next Add may lack six right digits.
  void WarnOfLostDigits(int64_t m, const Assessment& assessment);

 private:
  void Warn(v1::DetWarning::Kind kind, int64_t index,
            v1::DetWarning warning = {});

  const DetSettings& settings_;
  v1::DetResponse& out_;
};

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_ANSWERS_H_
