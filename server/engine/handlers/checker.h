#ifndef TENSORWELL_SERVER_ENGINE_HANDLERS_CHECKER_H_
#define TENSORWELL_SERVER_ENGINE_HANDLERS_CHECKER_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/fill/compile.h"
#include "server/engine/handler.h"
#include "server/engine/resources.h"
#include "tensorwell/v1/check.pb.h"

namespace tensorwell::server {

// The part of Check that depends on what is expected. It is a Handler of parsed
// requests, which gets the first one once all operands have come.
class Checker {
 public:
  virtual ~Checker() = default;

  // `parsed_bytes` is the memory that `request` takes. Parts of it may be moved
  // out. Only the first request says what is expected, or has options.
  virtual absl::StatusOr<Footprint> Accept(v1::CheckRequest& request,
                                           int64_t parsed_bytes) = 0;
  virtual absl::Status EndInput() = 0;
  virtual Step Next() = 0;
  virtual std::string Subject() const = 0;
};

// For `spec` and `det_of`. `options` tell of cancellation and hold the
// operands.
std::unique_ptr<Checker> NewSpecChecker(const Resources& resources,
                                        CompileOptions options);

std::unique_ptr<Checker> NewFormulaChecker(CompileOptions options);

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_HANDLERS_CHECKER_H_
