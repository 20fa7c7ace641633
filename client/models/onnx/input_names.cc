#include "client/models/onnx/input_names.h"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace tensorwell::onnx_graph {
namespace {

std::vector<std::string> WordsOf(absl::string_view name) {
  std::vector<std::string> words;
  char last = ' ';
  for (const char c : name) {
    if (absl::ascii_isalpha(c)) {
      if (!absl::ascii_isalpha(last) ||
          (absl::ascii_islower(last) && absl::ascii_isupper(c))) {
        words.emplace_back();
      }
      words.back() += absl::ascii_tolower(c);
    }
    last = c;
  }
  return words;
}

}  // namespace

bool HasWord(absl::string_view name,
             std::initializer_list<absl::string_view> wanted) {
  const std::vector<std::string> words = WordsOf(name);
  return std::ranges::find_first_of(words, wanted) != words.end();
}

InputKind KindOfInput(const TensorInfo& input) {
  if (input.dtype == v1::DTYPE_UNSPECIFIED) return InputKind::kOther;
  const std::vector<std::string> words = WordsOf(input.name);
  const auto has = [&](std::initializer_list<absl::string_view> wanted) {
    return HasWord(input.name, wanted);
  };
  const DTypeInfo& type = InfoOf(input.dtype);
  const size_t rank = input.shape.size();
  if (std::any_of(words.begin(), words.end(), [](const std::string& word) {
        return absl::EndsWith(word, "mask") || absl::EndsWith(word, "masks");
      })) {
    return has({"pad", "padding"}) ? InputKind::kPaddingMask : InputKind::kMask;
  }
  if (has({"past", "cache", "kv"})) {
    if (type.kind == DTypeInfo::kBool && rank <= 1)
      return InputKind::kCacheSwitch;
    if (rank >= 3) return InputKind::kPast;
  }
  if (rank <= 2 &&
      has({"height", "width", "size", "sizes", "shape", "rate", "sr"}))
    return InputKind::kQuantity;
  if (!type.is_integer()) {
    return has({"embeds"}) && rank == 3 ? InputKind::kTokens
                                        : InputKind::kOther;
  }
  if (has({"position", "positions", "pos"})) {
    const bool counts =
        words.size() == 1 || has({"id", "ids", "cache", "input"});
    return counts ? InputKind::kPositions : InputKind::kOther;
  }
  if (has({"offset", "offsets"})) return InputKind::kOffsets;
  if (has({"len", "lens", "length", "lengths", "seqlen", "seqlens"})) {
    if (has({"max", "min"})) return InputKind::kQuantity;
    if (has({"past", "cache"})) return InputKind::kPastLength;
    return has({"total"}) ? InputKind::kTotalLength : InputKind::kLengths;
  }
  const bool tokens =
      has({"ids", "idx", "token", "tokens"}) && !has({"type", "segment"});
  return tokens && rank == 2 ? InputKind::kTokens : InputKind::kOther;
}

bool IsOfEncoder(const TensorInfo& input) {
  return HasWord(input.name, {"encoder", "cross"});
}

}  // namespace tensorwell::onnx_graph
