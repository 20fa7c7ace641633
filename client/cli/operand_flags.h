// The flags of the tensors that a strategy reads: --NAME FILE and --NAME-spec.
#ifndef TENSORWELL_CLIENT_CLI_OPERAND_FLAGS_H_
#define TENSORWELL_CLIENT_CLI_OPERAND_FLAGS_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "client/cpp/tensor.h"
#include "tensorwell/v1/spec.pb.h"

namespace tensorwell::cli {

// A spec, and the file of its operand that takes windows, which may be too
// large for memory and so is not read into it.
struct SpecInput {
  // The spec with that operand read in.
  absl::StatusOr<v1::TensorSpec> Whole() const;
  // The spec with an empty window on it: enough to describe the spec.
  v1::TensorSpec Outline() const;

  v1::TensorSpec spec;
  std::optional<TensorSource> windowed = {};
};

// Completes the `flags` of a strategy's message with those of its operands.
void AddOperandFlags(const google::protobuf::Descriptor& strategy,
                     std::vector<Flag>& flags);

// Sets the operands of the strategy that `input.spec` already has.
absl::Status ReadOperandFlags(const Arguments& arguments, SpecInput& input);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_OPERAND_FLAGS_H_
