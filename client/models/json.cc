#include "client/models/json.h"

#include <nlohmann/json.hpp>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "client/formats/bytes.h"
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
  static constexpr size_t kMaxDepth = 64;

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

absl::StatusOr<std::string> ReadJsonText(const std::string& path) {
  TW_ASSIGN_OR_RETURN(const SharedSource file, OpenFile(path));
  if (file->size() > int64_t{128} << 20) {
    return Invalid(Quote(path), " should hold JSON of at most 128 MiB");
  }
  return file->ReadString(0, file->size());
}

absl::StatusOr<nlohmann::json> ParseStrictJson(absl::string_view text) {
  StrictnessCheck check;
  if (!nlohmann::json::sax_parse(text.begin(), text.end(), &check)) {
    return check.status();
  }
  return nlohmann::json::parse(text.begin(), text.end());
}

}  // namespace tensorwell
