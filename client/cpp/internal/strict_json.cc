#include "client/cpp/internal/strict_json.h"

#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

class StrictnessCheck final : public nlohmann::json::json_sax_t {
 public:
  const absl::Status& status() const { return status_; }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_object(size_t) override { return Enter(); }
  bool start_array(size_t) override { return Enter(); }
  bool end_object() override { return Leave(); }
  bool end_array() override { return Leave(); }

  bool key(string_t& key) override {
    return keys_.back().insert(key).second ||
           Fail("the key ", Quote(key), " occurs twice in one object");
  }

  bool parse_error(size_t, const std::string&,
                   const nlohmann::json::exception& error) override {
    // The library's text opens with its own code and may end with raw input.
    absl::string_view text = error.what();
    text = text.substr(text.find("] ") + 2);
    return Fail("not valid JSON in UTF-8: ",
                text.substr(0, text.find("; last read")).substr(0, 200));
  }

 private:
  // As deep as Protocol Buffers parses.
  static constexpr size_t kMaxDepth = 100;

  bool Enter() {
    keys_.emplace_back();
    return keys_.size() <= kMaxDepth ||
           Fail("JSON is nested more than ", kMaxDepth, " deep");
  }

  bool Leave() {
    keys_.pop_back();
    return true;
  }

  template <typename... Parts>
  bool Fail(const Parts&... parts) {
    status_ = Invalid(parts...);
    return false;
  }

  std::vector<absl::flat_hash_set<std::string>> keys_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<nlohmann::json> ParseStrictJson(absl::string_view text) {
  StrictnessCheck check;
  if (!nlohmann::json::sax_parse(text.begin(), text.end(), &check)) {
    return check.status();
  }
  nlohmann::json value = nlohmann::json::parse(text.begin(), text.end());
  RestoreNegativeZeros(value);
  return value;
}

absl::Status CheckUtf8(absl::string_view what, const std::string& text) try {
  nlohmann::json(text).dump();
  return absl::OkStatus();
} catch (const nlohmann::json::type_error&) {
  return Invalid(what, " \"", absl::CHexEscape(text.substr(0, 120)),
                 "\" is not UTF-8; rename it");
}

}  // namespace tensorwell
