#include "client/models/pickles.h"

#include <algorithm>

#include "client/models/file_names.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {

bool IsPickle(absl::string_view path) {
  constexpr const char* kPatterns[] = {"*.bin", "*.pt", "*.pth", "*.ckpt",
                                       "*.bin.index.json"};
  return std::ranges::any_of(kPatterns, [&](const char* pattern) {
    return NameMatches(path, pattern);
  });
}

absl::Status RefusePickle(const std::string& path) {
  return Invalid(Quote(path),
                 " is named like a PyTorch pickle, which Tensorwell does not "
                 "read; convert it with "
                 "safetensors.torch.save_file(torch.load(PATH, "
                 "weights_only=True), \"model.safetensors\"), "
                 "or start from its config with `python -m tensorwell dummy "
                 "config.json -o DIR`");
}

}  // namespace tensorwell
