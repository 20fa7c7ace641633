#include <utility>

#include "core/base/status.h"
#include "core/base/version.h"
#include "core/simd/target.h"
#include "server/engine/handlers/handlers.h"
#include "server/engine/handlers/messages.h"
#include "tensorwell/v1/service.pb.h"

namespace tensorwell::server {
namespace {

v1::GetInfoResponse InfoAbout(const Resources& resources) {
  v1::GetInfoResponse info;
  info.set_version(Version());
  info.set_simd_target(std::string(SimdTargetName(ActiveSimdTarget())));
  info.set_threads(resources.threads);
  for (const LimitInfo& row : AllLimits()) {
    v1::Limit& limit = *info.add_limits();
    limit.set_flag(std::string(row.flag));
    limit.set_value(resources.limits.*row.value);
    limit.set_description(std::string(row.description));
  }
  for (const SpecExample& spec : SpecExamples()) {
    v1::Example& example = *info.add_examples();
    example.set_strategy(std::string(spec.strategy));
    example.set_request(absl::StrCat(R"({"spec":)", spec.json, "}"));
  }
  return info;
}

class GetInfoHandler final : public Handler {
 public:
  explicit GetInfoHandler(const Resources& resources) : resources_(resources) {}

  absl::StatusOr<Footprint> Accept(Request& bytes) override {
    v1::GetInfoRequest request;
    TW_RETURN_IF_ERROR(Parse(bytes, request).status());
    return Footprint{};
  }

  Step Next() override {
    if (std::exchange(answered_, true)) return Idle{};
    return SendTask(InfoAbout(resources_));
  }

 private:
  const Resources& resources_;
  bool answered_ = false;
};

}  // namespace

std::unique_ptr<Handler> NewGetInfoHandler(const Resources& resources) {
  return std::make_unique<GetInfoHandler>(resources);
}

}  // namespace tensorwell::server
