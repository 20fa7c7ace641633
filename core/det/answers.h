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
  // `settings` has `exact` set. Both arguments must outlive this.
  AnswerWriter(const DetSettings& settings, v1::DetResponse& out)
      : settings_(settings), out_(out) {}

  // Adds the first `count`, whose determinants it rounds in place.
  template <typename T>
  void Add(Answers<T>& answers, int64_t count);

  // Whether each answer needs an Assessment too, and what that must tell.
  bool wants_assessments() const {
    return settings_.rcond || settings_.condition;
  }
  Questions questions() const;

  // For the first answer that has none yet.
  void AddAssessment(Assessment assessment);

 private:
  void Warn(v1::DetWarning::Kind kind, int index, v1::DetWarning warning = {});

  const DetSettings& settings_;
  v1::DetResponse& out_;
};

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_ANSWERS_H_
