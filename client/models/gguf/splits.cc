#include "client/models/gguf/splits.h"

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"

namespace tensorwell {
namespace {

constexpr char kSplitIndexKey[] = "split.no";
constexpr char kSplitCountKey[] = "split.count";
constexpr char kSplitTensorsKey[] = "split.tensors.count";

}  // namespace

std::optional<SplitName> SplitName::Parse(absl::string_view path) {
  constexpr absl::string_view kExample = "-00001-of-00003.gguf";
  constexpr size_t kDigits = 5;
  if (path.size() < kExample.size()) return std::nullopt;
  const absl::string_view suffix = path.substr(path.size() - kExample.size());
  const auto read = [&](absl::string_view example, int& number) {
    return absl::SimpleAtoi(suffix.substr(kExample.find(example), kDigits),
                            &number);
  };
  int number = 0;
  int count = 0;
  if (!read("00001", number) || !read("00003", count) || number < 1 ||
      number > count || count > UINT16_MAX) {
    return std::nullopt;
  }
  SplitName name = {std::string(path.substr(0, path.size() - suffix.size())),
                    number - 1, count};
  if (name.PathOf(name.index) != path) return std::nullopt;
  return name;
}

std::string SplitName::PathOf(int other) const {
  return absl::StrFormat("%s-%05d-of-%05d.gguf", prefix, other + 1, count);
}

std::optional<SplitMarks> SplitMarks::Of(const GgufMetadata& metadata) {
  // A file that llama.cpp has merged keeps its marks, with a count of 0.
  const int64_t count = FindGgufInteger(metadata, kSplitCountKey).value_or(0);
  if (count <= 1) return std::nullopt;
  return SplitMarks{FindGgufInteger(metadata, kSplitIndexKey).value_or(-1),
                    count,
                    FindGgufInteger(metadata, kSplitTensorsKey).value_or(-1)};
}

void SplitMarks::AddTo(GgufMetadata& metadata) const {
  using enum GgufValueType;
  metadata.insert(metadata.end(),
                  {GgufPair::OfNumber(kSplitIndexKey, kUint16,
                                      static_cast<uint16_t>(index)),
                   GgufPair::OfNumber(kSplitCountKey, kUint16,
                                      static_cast<uint16_t>(count)),
                   GgufPair::OfNumber(kSplitTensorsKey, kInt32,
                                      static_cast<int32_t>(tensors))});
}

GgufMetadata WithoutSplitMarks(GgufMetadata metadata) {
  std::erase_if(metadata, [](const GgufPair& pair) {
    return pair.key == kSplitIndexKey || pair.key == kSplitCountKey ||
           pair.key == kSplitTensorsKey;
  });
  return metadata;
}

}  // namespace tensorwell
