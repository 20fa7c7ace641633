// The answers of Describe and GetInfo as the program prints them.
#ifndef TENSORWELL_CLIENT_CLI_REPORTS_H_
#define TENSORWELL_CLIENT_CLI_REPORTS_H_

#include <string>

#include "absl/types/span.h"
#include "tensorwell/v1/service.pb.h"

namespace tensorwell::cli {

// Of a spec's tensor, or of a stored one, which has no spec.
struct Description {
  std::string name = {};
  std::string dtype;  // A name: one of ours, one of ggml's, or "unknown".
  v1::DescribeResponse facts = {};
};

// For people. One tensor has a histogram that fits `columns`, and several have
// a line each.
std::string DescriptionText(absl::Span<const Description> tensors, int columns);
std::string InfoText(const v1::GetInfoResponse& info);

// One object each. Unlike Protocol Buffers' JSON it keeps counts that are 0,
// and writes integers as numbers.
std::string DescriptionJson(absl::Span<const Description> tensors);
std::string InfoJson(const v1::GetInfoResponse& info);

// On one line, as --spec takes it.
std::string SpecJson(const v1::TensorSpec& spec);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_REPORTS_H_
