#include "client/cli/models/verdict_json.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

#include "absl/strings/ascii.h"
#include "client/formats/element_text.h"

namespace tensorwell::cli {
namespace {

using Json = nlohmann::ordered_json;

// A complex number is a pair.
Json NumberJson(absl::Span<const double> parts) {
  Json list = Json::array();
  for (const double part : parts)
    list.push_back(std::isfinite(part) ? Json(part)
                                       : Json(NonFiniteName(part)));
  return list.size() == 1 ? list[0] : list;
}

Json JsonOf(const v1::CheckResponse& verdict) {
  Json json = {{"passed", verdict.passed()},
               {"weak", verdict.weak()},
               {"result", verdict.result()},
               {"total", verdict.total()},
               {"checked", verdict.checked()},
               {"wrong", verdict.wrong()},
               {"worst", nullptr},
               {"pattern", verdict.pattern()},
               {"notes", Json::object()},
               {"text", verdict.text()},
               {"results", Json::array()}};
  if (const v1::CheckedElement& worst = verdict.worst(); verdict.has_worst()) {
    json["worst"] = {{"index", std::vector<int64_t>(worst.index().begin(),
                                                    worst.index().end())},
                     {"actual", NumberJson(worst.actual())},
                     {"exact", NumberJson(worst.exact())},
                     {"bound", NumberJson({worst.bound()})}};
  }
  for (const v1::CheckNote& note : verdict.notes()) {
    json["notes"]
        [absl::AsciiStrToLower(v1::CheckNote::Kind_Name(note.kind()))] =
            note.count();
  }
  for (const auto& each : verdict.results())
    json["results"].push_back(JsonOf(each));
  return json;
}

std::string LineOf(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string VerdictJson(const v1::CheckResponse& verdict) {
  return LineOf(JsonOf(verdict));
}

std::string VerdictJson(const ModelVerdict& verdict) {
  Json json = JsonOf(verdict.verdict);
  json["node"] = verdict.node;
  json["operator"] = verdict.op;
  json["unjudged"] = Json::object();
  for (const auto& [result, reason] : verdict.unjudged)
    json["unjudged"][result] = reason;
  return LineOf(json);
}

}  // namespace tensorwell::cli
