#ifndef TENSORWELL_TESTS_SUPPORT_SCRIPTED_WORDS_H_
#define TENSORWELL_TESTS_SUPPORT_SCRIPTED_WORDS_H_

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "core/random/word_source.h"

namespace tensorwell {

using WordScript =
    std::function<uint32_t(uint32_t draw, uint32_t plane, int64_t index)>;

// Words chosen by a test, to reach paths that chance all but never takes.
class ScriptedWords final : public WordSource {
 public:
  explicit ScriptedWords(WordScript script) : script_(std::move(script)) {}

  void Words(uint32_t draw, uint32_t plane, absl::Span<const Run> runs,
             uint32_t* out) const override {
    for (const Run& run : runs) {
      for (int64_t k = 0; k < run.count; ++k) {
        *out++ = script_(draw, plane, run.first + k);
      }
    }
  }

 private:
  WordScript script_;
};

// Element i has the words `fractions[i]`, whose last one repeats for ever.
inline WordScript Fractions(std::vector<std::vector<uint32_t>> fractions) {
  return [fractions = std::move(fractions)](uint32_t, uint32_t plane,
                                            int64_t index) {
    const std::vector<uint32_t>& words = fractions.at(index);
    return plane < words.size() ? words[plane] : words.back();
  };
}

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_SUPPORT_SCRIPTED_WORDS_H_
