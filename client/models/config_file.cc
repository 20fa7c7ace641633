#include "client/models/config_file.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "client/json/strict_json.h"
#include "client/models/json.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {

absl::Status AddConfigOf(const std::string& folder, v1::ModelPlan& plan,
                         Notes& notes) {
  const std::string path = std::filesystem::path(folder) / "config.json";
  if (std::error_code missing; !std::filesystem::exists(path, missing)) {
    notes.push_back(absl::StrCat("there is no ", Quote(path),
                                 ", so names and shapes alone decide"));
    plan.add_architectures();
    return absl::OkStatus();
  }
  TW_ASSIGN_OR_RETURN(std::string text, ReadJsonText(path));
  // A plan would take this for no config at all.
  if (text.empty()) return Invalid(Quote(path), " is empty");
  TW_RETURN_IF_ERROR(CheckUtf8(Quote(path), text));
  plan.add_architectures()->set_config(std::move(text));
  return absl::OkStatus();
}

}  // namespace tensorwell
