#include "client/models/onnx/extent_expression.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace tensorwell::onnx_graph {
namespace {

// This bounds the depth of the recursion too.
constexpr size_t kLongestExpression = 1024;

// Computes in doubles, where NaN stands for a value that is not known.
class ExtentParser {
 public:
  using Lookup = absl::FunctionRef<std::optional<int64_t>(const std::string&)>;

  ExtentParser(absl::string_view text, Lookup value_of)
      : rest_(text), value_of_(value_of) {}

  std::optional<ExtentExpression> Parse() && {
    const double value = Sum();
    if (failed_ || !absl::StripAsciiWhitespace(rest_).empty())
      return std::nullopt;
    if (value >= 0 && value <= 0x1p53 && value == std::floor(value)) {
      result_.value = static_cast<int64_t>(value);
    }
    return std::move(result_);
  }

 private:
  static constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

  bool Take(absl::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  double Closed(double value) {
    failed_ |= !Take(")");
    return value;
  }

  double Sum() {
    double value = Product();
    while (true) {
      if (Take("+")) {
        value += Product();
      } else if (Take("-")) {
        value -= Product();
      } else {
        return value;
      }
    }
  }

  double Product() {
    double value = Term();
    while (true) {
      if (Take("*")) {
        value *= Term();
      } else if (Take("//")) {
        value = std::floor(value / Term());
      } else if (Take("/")) {
        value /= Term();
      } else if (Take("%")) {
        const double divisor = Term();
        value -= divisor * std::floor(value / divisor);
      } else {
        return value;
      }
    }
  }

  double Term() {
    if (Take("-")) return -Term();
    if (Take("(")) return Closed(Sum());
    const std::string word(
        rest_.begin(), std::find_if(rest_.begin(), rest_.end(), [](char c) {
          return !absl::ascii_isalnum(c) && c != '_' && c != '.';
        }));
    rest_.remove_prefix(word.size());
    if (word.empty() || absl::ascii_isdigit(word.front())) {
      double number = 0;
      failed_ |= !absl::SimpleAtod(word, &number);
      return number;
    }
    if (Take("(")) return Closed(Call(absl::AsciiStrToLower(word)));
    result_.symbols.insert(word);
    const std::optional<int64_t> value = value_of_(word);
    return value ? static_cast<double>(*value) : kUnknown;
  }

  double Call(const std::string& function) {
    double value = Sum();
    if (function == "floor") return std::floor(value);
    if (function == "ceiling" || function == "ceil") return std::ceil(value);
    failed_ |= function != "min" && function != "max";
    while (Take(",")) {
      const double other = Sum();
      if (std::isnan(other) ||
          (function == "min" ? other < value : other > value))
        value = other;
    }
    return value;
  }

  absl::string_view rest_;
  const Lookup value_of_;
  ExtentExpression result_;
  bool failed_ = false;
};

}  // namespace

std::optional<ExtentExpression> EvaluateExtent(
    absl::string_view text,
    absl::FunctionRef<std::optional<int64_t>(const std::string&)> value_of) {
  if (text.size() > kLongestExpression) return std::nullopt;
  return ExtentParser(text, value_of).Parse();
}

}  // namespace tensorwell::onnx_graph
