// The Det and StreamDet RPCs, resumed at the first matrix without an answer.
#ifndef TENSORWELL_CLIENT_CPP_INTERNAL_DET_CALL_H_
#define TENSORWELL_CLIENT_CPP_INTERNAL_DET_CALL_H_

#include "absl/status/status.h"
#include "client/cpp/client.h"
#include "client/cpp/internal/connection.h"

namespace tensorwell {

absl::Status RunDet(Connection& connection, const TensorSource& matrices,
                    const DetOptions& options, DetConsumer consume);

absl::Status RunDet(Connection& connection, const v1::TensorSpec& spec,
                    const DetOptions& options, DetConsumer consume);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_INTERNAL_DET_CALL_H_
