#ifndef TENSORWELL_CORE_TENSOR_DET_WARNINGS_H_
#define TENSORWELL_CORE_TENSOR_DET_WARNINGS_H_

#include "tensorwell/v1/det.pb.h"

namespace tensorwell {

using DetWarnings = google::protobuf::RepeatedPtrField<v1::DetWarning>;

// Adds a warning about later matrices to `warnings`, which hold each kind once.
void MergeWarning(const v1::DetWarning& later, DetWarnings& warnings);

// Appends the answers of the next part of a batch to `whole`.
void AppendAnswers(v1::DetResponse part, v1::DetResponse& whole);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_DET_WARNINGS_H_
