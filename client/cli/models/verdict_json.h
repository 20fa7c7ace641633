// What `verify --json` prints. docs/checking.md has its fields.
#ifndef TENSORWELL_CLIENT_CLI_MODELS_VERDICT_JSON_H_
#define TENSORWELL_CLIENT_CLI_MODELS_VERDICT_JSON_H_

#include <string>

#include "client/models/onnx/formula/verify_results.h"

namespace tensorwell::cli {

std::string VerdictJson(const v1::CheckResponse& verdict);
std::string VerdictJson(const ModelVerdict& verdict);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_MODELS_VERDICT_JSON_H_
