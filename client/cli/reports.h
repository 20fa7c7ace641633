// The answers of Describe and GetInfo as the program prints them.
#ifndef TENSORWELL_CLIENT_CLI_REPORTS_H_
#define TENSORWELL_CLIENT_CLI_REPORTS_H_

#include <string>

#include "tensorwell/v1/service.pb.h"

namespace tensorwell::cli {

// For people, with a histogram that fits `columns`.
std::string DescriptionText(const v1::DescribeResponse& description,
                            int columns);
std::string InfoText(const v1::GetInfoResponse& info);

// One object each. Unlike Protocol Buffers' JSON it keeps counts that are 0,
// and writes integers as numbers.
std::string DescriptionJson(const v1::DescribeResponse& description);
std::string InfoJson(const v1::GetInfoResponse& info);

// On one line, as --spec takes it.
std::string SpecJson(const v1::TensorSpec& spec);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_REPORTS_H_
