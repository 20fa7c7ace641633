#include "client/cli/selftest/known_answers.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <openssl/sha.h>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace tensorwell {
namespace {

namespace pb = google::protobuf;

constexpr char kJson[] =
#include "known_answers.inc"
    ;

}  // namespace

absl::StatusOr<std::vector<KnownAnswer>> KnownAnswers() {
  pb::ListValue entries;
  if (!pb::util::JsonStringToMessage(kJson, &entries).ok()) {
    return absl::InternalError("the known answers are not a JSON list");
  }
  std::vector<KnownAnswer> answers;
  for (pb::Value& entry : *entries.mutable_values()) {
    auto& fields = *entry.mutable_struct_value()->mutable_fields();
    KnownAnswer& answer = answers.emplace_back();
    answer.covers = fields["covers"].string_value();
    answer.sha256 = fields["sha256"].string_value();
    std::string request;
    if (!pb::util::MessageToJsonString(fields["request"], &request).ok() ||
        !pb::util::JsonStringToMessage(request, &answer.request).ok()) {
      return absl::InternalError(absl::StrCat(
          "the known answer \"", answer.covers, "\" holds no FillRequest"));
    }
  }
  return answers;
}

std::string Sha256Hex(const std::string& bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

}  // namespace tensorwell
