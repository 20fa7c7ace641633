#include "client/formats/json_members.h"

#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxDepth = 32;

class MemberReader final : public Json::json_sax_t {
 public:
  explicit MemberReader(MemberVisitor visit) : visit_(visit) {}

  const absl::Status& status() const { return status_; }

  bool null() override { return Add(nullptr); }
  bool boolean(bool value) override { return Add(value); }
  bool number_integer(number_integer_t value) override { return Add(value); }
  bool number_unsigned(number_unsigned_t value) override { return Add(value); }
  bool number_float(double value, const string_t& /*text*/) override {
    return Add(value);
  }
  bool string(string_t& value) override { return Add(std::move(value)); }
  bool binary(binary_t& value) override { return Add(std::move(value)); }
  bool start_object(size_t /*size*/) override { return Open(Json::object()); }
  bool start_array(size_t /*size*/) override { return Open(Json::array()); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool key(string_t& key) override {
    if (open_.back().value.contains(key)) {
      return Check(Invalid("the key ", Quote(key), " occurs twice"));
    }
    open_.back().key = std::move(key);
    return true;
  }

  bool parse_error(size_t position, const string_t& token,
                   const Json::exception& /*error*/) override {
    return Check(
        Invalid("invalid JSON at byte ", position, ", near ", Quote(token)));
  }

 private:
  struct Container {
    Json value;
    std::string key;  // Of the member that is being read.
  };

  bool Check(absl::Status status) {
    status_ = std::move(status);
    return status_.ok();
  }

  bool Open(Json container) {
    if (open_.size() == kMaxDepth) {
      return Check(Invalid("JSON nested over ", kMaxDepth, " levels deep"));
    }
    if (open_.empty() && !container.is_object()) return Add(container);
    open_.push_back({std::move(container), ""});
    return true;
  }

  bool Close() {
    Json container = std::move(open_.back().value);
    open_.pop_back();
    return open_.empty() || Add(std::move(container));
  }

  bool Add(Json value) {
    if (open_.empty()) return Check(Invalid("not a JSON object"));
    auto& [parent, key] = open_.back();
    if (open_.size() == 1) return Check(visit_(std::move(key), value));
    if (parent.is_object()) {
      parent[key] = std::move(value);
    } else {
      parent.push_back(std::move(value));
    }
    return true;
  }

  MemberVisitor visit_;
  std::vector<Container> open_;
  absl::Status status_;
};

}  // namespace

absl::Status ForEachJsonMember(absl::string_view json, MemberVisitor visit) {
  MemberReader reader(visit);
  Json::sax_parse(json.begin(), json.end(), &reader);
  return reader.status();
}

}  // namespace tensorwell
