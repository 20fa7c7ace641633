#include "client/json/strict_json.h"

#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

using Json = nlohmann::json;

// Builds the value that the parser describes.
class StrictBuilder final : public Json::json_sax_t {
 public:
  // With `visit`, the outermost object's values go there and are not kept.
  static absl::StatusOr<Json> Parse(absl::string_view text,
                                    const JsonMemberVisitor* visit) {
    StrictBuilder builder(visit);
    Json::sax_parse(text.begin(), text.end(), &builder);
    TW_RETURN_IF_ERROR(builder.status_);
    return std::move(builder.root_);
  }

  bool null() override { return Add(nullptr); }
  bool boolean(bool value) override { return Add(value); }
  // Only a number with a minus sign comes here, so 0 was written "-0".
  bool number_integer(number_integer_t value) override {
    return value == 0 ? Add(-0.0) : Add(value);
  }
  bool number_unsigned(number_unsigned_t value) override { return Add(value); }
  bool number_float(double value, const string_t&) override {
    return Add(value);
  }
  bool string(string_t& value) override { return Add(std::move(value)); }
  bool binary(binary_t& value) override { return Add(std::move(value)); }
  bool start_object(size_t) override { return Open(Json::object()); }
  bool start_array(size_t) override { return Open(Json::array()); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool key(string_t& key) override {
    open_.back().key = key;
    return open_.back().value.emplace(key, nullptr).second ||
           Check(
               Invalid("the key ", Quote(key), " occurs twice in one object"));
  }

  bool parse_error(size_t, const std::string&,
                   const Json::exception& error) override {
    // The library's text opens with its own code and may end with raw input.
    absl::string_view text = error.what();
    text = text.substr(text.find("] ") + 2);
    return Check(
        Invalid("not valid JSON in UTF-8: ",
                text.substr(0, text.find("; last read")).substr(0, 200)));
  }

 private:
  // As deep as Protocol Buffers parses.
  static constexpr size_t kMaxDepth = 100;

  struct Container {
    Json value;
    std::string key;  // Of the member that is being read.
  };

  explicit StrictBuilder(const JsonMemberVisitor* visit) : visit_(visit) {}

  bool Check(absl::Status status) {
    status_ = std::move(status);
    return status_.ok();
  }

  bool Open(Json container) {
    open_.push_back({std::move(container), ""});
    return open_.size() <= kMaxDepth ||
           Check(Invalid("JSON is nested more than ", kMaxDepth, " deep"));
  }

  bool Close() {
    Json container = std::move(open_.back().value);
    open_.pop_back();
    return Add(std::move(container));
  }

  bool Add(Json value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (auto& [parent, key] = open_.back(); parent.is_array()) {
      parent.push_back(std::move(value));
    } else if (visit_ != nullptr && open_.size() == 1) {
      return Check((*visit_)(key, value));
    } else {
      parent[key] = std::move(value);
    }
    return true;
  }

  const JsonMemberVisitor* visit_;
  std::vector<Container> open_;
  Json root_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Json> ParseStrictJson(absl::string_view text) {
  return StrictBuilder::Parse(text, nullptr);
}

absl::Status ForEachJsonMember(absl::string_view text,
                               JsonMemberVisitor visit) {
  TW_ASSIGN_OR_RETURN(const Json root, StrictBuilder::Parse(text, &visit));
  return root.is_object() ? absl::OkStatus() : Invalid("not a JSON object");
}

absl::Status CheckUtf8(absl::string_view what, const std::string& text) try {
  nlohmann::json(text).dump();
  return absl::OkStatus();
} catch (const nlohmann::json::type_error&) {
  return Invalid(what, " \"", absl::CHexEscape(text.substr(0, 120)),
                 "\" is not UTF-8; rename it");
}

}  // namespace tensorwell
