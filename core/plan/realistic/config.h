// A model's config.json.
#ifndef TENSORWELL_CORE_PLAN_REALISTIC_CONFIG_H_
#define TENSORWELL_CORE_PLAN_REALISTIC_CONFIG_H_

#include <google/protobuf/struct.pb.h>

#include <initializer_list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tensorwell::realistic {

// A JSON object. A member of another type than the one asked for is absent.
class Config {
 public:
  // Empty text is the empty object. NaN and Infinity, which Python writes, are
  // read as null.
  static absl::StatusOr<Config> Parse(absl::string_view json);

  Config() = default;

  bool empty() const { return object_ == nullptr || object_->fields().empty(); }

  // Of any type, null included. The keys come in no fixed order.
  bool Has(absl::string_view key) const;
  std::vector<absl::string_view> Keys() const;
  // Of no kind if it is absent.
  const google::protobuf::Value& Member(absl::string_view key) const;

  // Of the first of `keys` that holds a number from 2^-30 to 2^30.
  std::optional<double> Positive(std::initializer_list<const char*> keys) const;
  std::optional<bool> Flag(absl::string_view key) const;

  // A string, or the first of a list of them; else empty.
  absl::string_view Text(absl::string_view key) const;

  // The strings in a list, and in the lists in it.
  std::vector<absl::string_view> Texts(absl::string_view key) const;

  // An object; else an empty one.
  Config Child(absl::string_view key) const;

  // The members that are objects, in the order of their keys.
  std::vector<Config> Children() const;

 private:
  using Object = std::shared_ptr<const google::protobuf::Struct>;

  explicit Config(Object object) : object_(std::move(object)) {}

  Object object_;
};

}  // namespace tensorwell::realistic

#endif  // TENSORWELL_CORE_PLAN_REALISTIC_CONFIG_H_
