// The RPCs of TensorService, with no transport. `resources` outlives a handler.
#ifndef TENSORWELL_SERVER_HANDLERS_HANDLERS_H_
#define TENSORWELL_SERVER_HANDLERS_HANDLERS_H_

#include <memory>

#include "server/flow/handler.h"
#include "server/flow/resources.h"

namespace tensorwell::server {

std::unique_ptr<Handler> NewFillHandler(const Resources& resources);
std::unique_ptr<Handler> NewDescribeHandler(const Resources& resources);
std::unique_ptr<Handler> NewDetHandler(const Resources& resources);
std::unique_ptr<Handler> NewStreamDetHandler(const Resources& resources);
std::unique_ptr<Handler> NewPlanHandler(const Resources& resources);
std::unique_ptr<Handler> NewGetInfoHandler(const Resources& resources);

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_HANDLERS_HANDLERS_H_
