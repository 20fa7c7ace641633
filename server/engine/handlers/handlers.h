// The RPCs of TensorService, with no transport. `resources` outlives a handler.
#ifndef TENSORWELL_SERVER_ENGINE_HANDLERS_HANDLERS_H_
#define TENSORWELL_SERVER_ENGINE_HANDLERS_HANDLERS_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"
#include "server/engine/handler.h"
#include "server/engine/resources.h"

namespace tensorwell::server {

std::unique_ptr<Handler> NewFillHandler(const Resources& resources);
std::unique_ptr<Handler> NewDescribeHandler(const Resources& resources);
std::unique_ptr<Handler> NewStreamDescribeHandler(const Resources& resources);
std::unique_ptr<Handler> NewDetHandler(const Resources& resources);
std::unique_ptr<Handler> NewStreamDetHandler(const Resources& resources);
std::unique_ptr<Handler> NewCheckHandler(const Resources& resources);
std::unique_ptr<Handler> NewPlanHandler(const Resources& resources);
std::unique_ptr<Handler> NewGetInfoHandler(const Resources& resources);

// The handler of the RPC that is called `method`, such as "Fill".
absl::StatusOr<std::unique_ptr<Handler>> NewHandler(absl::string_view method,
                                                    const Resources& resources);

// Told the slice's shape and type and how many elements are asked for, once the
// request has proved valid. Gives the memory to write them to.
using FillTarget = absl::FunctionRef<absl::StatusOr<std::byte*>(
    ShapeView shape, const DTypeInfo& type, int64_t count)>;

// A Fill for a caller in this process. It writes raw elements to the caller's
// memory, and has no replies.
std::unique_ptr<Handler> NewFillInPlaceHandler(const Resources& resources,
                                               FillTarget target);

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_HANDLERS_HANDLERS_H_
