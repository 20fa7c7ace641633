// The forms in which `det` writes its answers, each in bounded memory.
#ifndef TENSORWELL_CLIENT_CLI_DET_ANSWERS_H_
#define TENSORWELL_CLIENT_CLI_DET_ANSWERS_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/cpp/client.h"
#include "client/formats/format.h"
#include "client/io/bytes.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace tensorwell::cli {

struct AnswerLayout {
  Format format;
  Shape batch;
  const DTypeInfo& type;  // That determinants, or their parts, are rounded to.
  // Of the tensor that holds the determinants, or their logarithms.
  const DTypeInfo& tensor_type;
  bool complex;    // The answers have imaginary parts.
  bool digits;     // The answers have exact decimal strings.
  bool log;        // Logarithms are wanted.
  bool rcond;      // Reciprocal condition numbers are wanted.
  bool condition;  // The determinants' condition numbers are wanted.
};

// Hands all answers to a consumer, in order.
using AnswerProducer = absl::FunctionRef<absl::Status(DetConsumer)>;

// Writes a report, if the format has one that is called for, or else the
// determinants or their logarithms as a tensor of the batch's shape.
absl::Status WriteAnswers(const AnswerLayout& layout, AnswerProducer produce,
                          ByteSink& out);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_DET_ANSWERS_H_
