#include "server/engine/handlers/handlers.h"

#include <utility>

#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell::server {

absl::StatusOr<std::unique_ptr<Handler>> NewHandler(
    absl::string_view method, const Resources& resources) {
  constexpr std::pair<absl::string_view, decltype(&NewFillHandler)> kMethods[] =
      {{"Fill", NewFillHandler},
       {"Describe", NewDescribeHandler},
       {"StreamDescribe", NewStreamDescribeHandler},
       {"Det", NewDetHandler},
       {"StreamDet", NewStreamDetHandler},
       {"Check", NewCheckHandler},
       {"Plan", NewPlanHandler},
       {"GetInfo", NewGetInfoHandler}};
  for (const auto& [name, new_handler] : kMethods) {
    if (name == method) return new_handler(resources);
  }
  return absl::UnimplementedError(
      absl::StrCat("TensorService has no method ", Quote(method)));
}

}  // namespace tensorwell::server
