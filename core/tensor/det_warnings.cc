#include "core/tensor/det_warnings.h"

#include <algorithm>

namespace tensorwell {

void MergeWarning(const v1::DetWarning& later, DetWarnings& warnings) {
  for (v1::DetWarning& warning : warnings) {
    if (warning.kind() != later.kind()) continue;
    warning.set_count(warning.count() + later.count());
    warning.set_digits(std::min(warning.digits(), later.digits()));
    warning.set_condition(std::max(warning.condition(), later.condition()));
    return;
  }
  *warnings.Add() = later;
}

void AppendAnswers(v1::DetResponse part, v1::DetResponse& whole) {
  for (const v1::DetWarning& warning : part.warnings()) {
    MergeWarning(warning, *whole.mutable_warnings());
  }
  part.clear_warnings();
  if (whole.has_offset()) {
    part.clear_shape();
    part.clear_offset();
  }
  whole.MergeFrom(part);
}

}  // namespace tensorwell
