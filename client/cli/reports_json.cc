#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "client/cli/reports.h"
#include "client/formats/element_text.h"
#include "client/json/message_json.h"

namespace tensorwell::cli {
namespace {

using Json = nlohmann::ordered_json;

Json Real(double value) {
  return std::isfinite(value) ? Json(value) : Json(NonFiniteName(value));
}

Json List(const auto& values) {
  Json list = Json::array();
  for (const auto& value : values) list.push_back(value);
  return list;
}

Json StatisticsJson(const v1::Statistics& statistics) {
  const auto if_any = [&](double value) {
    return statistics.finite_count() > 0 ? Real(value) : Json();
  };
  return {{"min", if_any(statistics.min())},
          {"max", if_any(statistics.max())},
          {"mean", if_any(statistics.mean())},
          {"std", if_any(statistics.std())},
          {"finite_count", statistics.finite_count()},
          {"nan_count", statistics.nan_count()},
          {"positive_infinity_count", statistics.positive_infinity_count()},
          {"negative_infinity_count", statistics.negative_infinity_count()}};
}

Json TensorJson(const Description& tensor) {
  const v1::DescribeResponse& description = tensor.facts;
  Json json = {
      {"summary", description.summary()},
      {"notes", List(description.notes())},
      {"shape", List(description.shape())},
      {"dtype", tensor.dtype},
      {"elements", description.elements()},
      {"byte_size",
       description.has_byte_size() ? Json(description.byte_size()) : Json()}};
  if (!description.has_spec()) json["name"] = tensor.name;
  if (!description.determinant().empty()) {
    json["determinant"] = description.determinant();
  }
  if (!description.sha256().empty()) json["sha256"] = description.sha256();
  if (description.has_statistics()) {
    json["statistics"] = StatisticsJson(description.statistics());
  }
  if (description.has_histogram()) {
    json["histogram"] = {
        {"edges", List(description.histogram().edges())},
        {"counts", List(description.histogram().counts())},
        {"logarithmic", description.histogram().logarithmic()}};
  }
  return json;
}

}  // namespace

std::string SpecJson(const v1::TensorSpec& spec) {
  return MessageJson(spec).value_or("null");
}

std::string DescriptionJson(absl::Span<const Description> tensors) {
  Json list = Json::array();
  for (const Description& tensor : tensors) list.push_back(TensorJson(tensor));
  // A stored name need not be UTF-8.
  const std::string json =
      (list.size() == 1 ? list[0] : Json{{"tensors", list}})
          .dump(-1, ' ', false, Json::error_handler_t::replace);
  if (list.size() != 1 || !tensors[0].facts.has_spec()) return json + "\n";
  // The spec goes in as text: parsing it here would turn a "-0" into 0.
  return absl::StrCat(R"({"spec":)", SpecJson(tensors[0].facts.spec()), ",",
                      json.substr(1), "\n");
}

std::string InfoJson(const v1::GetInfoResponse& info) {
  Json json = {{"version", info.version()},
               {"simd_target", info.simd_target()},
               {"threads", info.threads()},
               {"limits", Json::array()},
               {"examples", Json::array()}};
  for (const v1::Limit& limit : info.limits()) {
    json["limits"].push_back({{"flag", limit.flag()},
                              {"value", limit.value()},
                              {"description", limit.description()}});
  }
  for (const v1::Example& example : info.examples()) {
    json["examples"].push_back(
        {{"strategy", example.strategy()}, {"request", example.request()}});
  }
  return json.dump() + "\n";
}

}  // namespace tensorwell::cli
