#include "client/models/companion_files.h"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "absl/strings/ascii.h"
#include "client/io/bytes.h"
#include "client/models/file_names.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

// clang-format off
constexpr const char* kNamesWithoutWeights[] = {
    // Configuration.
    "*config.json", "config_*.json", "configuration.json", "*config.yaml", "*config.yml",
    "params.json", "modules.json", "model_index.json", "chat_template.json", "*.jinja",
    // Tokenizers. Other files called ".model" often are weights.
    "*tokenizer.json", "*vocab.json", "*vocab.txt", "*tokens.json", "*tokens.txt",
    "special_tokens_map.json", "normalizer.json", "tekken.json", "merges.txt", "bpe.codes",
    "*tokenizer.model", "tokenizer.model.v[0-9]*", "spiece.model", "sentencepiece*.model",
    "spm*.model", "*.spm", "*.tiktoken",
    // Code, documents and their pictures.
    "*.py", "requirements.txt", "*.md", "*.rst", "*.pdf", "readme", "readme.txt", "licen[cs]e",
    "licen[cs]e.txt", "notice", "notice.txt", "*.png", "*.jpg", "*.jpeg", "*.gif", "*.svg"};
// clang-format on

// Text can hold weights too, so under these names its content decides.
constexpr const char* kNamesOfText[] = {"*.json", "*.txt", "*.yaml", "*.yml",
                                        "*.toml", "*.cfg", "*.ini"};
constexpr int64_t kMaxInspectedBytes = int64_t{1} << 20;
constexpr int kMaxDigitRuns = 20;

bool MatchesAny(const std::string& path,
                absl::Span<const char* const> patterns) {
  return std::ranges::any_of(patterns, [&](const char* pattern) {
    return NameMatches(path, pattern);
  });
}

// Logs have the codes that colour and redraw a terminal.
bool IsBinary(char c) {
  return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c) && c != '\x1b' &&
         c != '\b';
}

// Weights, whether in decimal, hex or base64, make many runs of digits.
bool IsTextWithFewNumbers(absl::string_view text) {
  int digit_runs = 0;
  char previous = ' ';
  for (const char c : text) {
    if (IsBinary(c)) return false;
    if (absl::ascii_isdigit(c) && !absl::ascii_isdigit(previous)) ++digit_runs;
    previous = c;
  }
  return digit_runs <= kMaxDigitRuns;
}

}  // namespace

absl::StatusOr<bool> IsKnownToHoldNoWeights(const std::string& path) {
  if (MatchesAny(path, kNamesWithoutWeights)) return true;
  if (!MatchesAny(path, kNamesOfText)) return false;
  TW_ASSIGN_OR_RETURN(const SharedSource file, OpenFile(path));
  if (file->size() > kMaxInspectedBytes) return false;
  TW_ASSIGN_OR_RETURN(const std::string text, file->ReadStart(file->size()));
  return IsTextWithFewNumbers(text);
}

absl::StatusOr<bool> MayHoldWeights(const std::string& path) {
  std::error_code dangling;
  if (!std::filesystem::is_regular_file(path, dangling) ||
      NameMatches(path, ".*") || MatchesAny(path, kNamesWithoutWeights))
    return false;
  if (HasWeightsExtension(path)) return true;
  TW_ASSIGN_OR_RETURN(const SharedSource file, OpenFile(path));
  TW_ASSIGN_OR_RETURN(const std::string start, file->ReadStart(4096));
  return std::ranges::any_of(start, IsBinary);
}

}  // namespace tensorwell
