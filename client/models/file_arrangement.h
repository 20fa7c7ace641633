// The ways in which a manifest's tensors lie on disk.
#ifndef TENSORWELL_CLIENT_MODELS_FILE_ARRANGEMENT_H_
#define TENSORWELL_CLIENT_MODELS_FILE_ARRANGEMENT_H_

#include <cstddef>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/format.h"
#include "client/io/output.h"
#include "client/models/generator.h"
#include "client/models/manifest.h"

namespace tensorwell {

struct Layout {
  enum Kind {
    kArchive,       // All in one file.
    kOneTensor,     // A file that holds a single tensor.
    kShards,        // A folder of safetensors files, as the manifest says.
    kGgufFile,      // A GGUF file, or splits that the path names.
    kGgufFolder,    // A folder of GGUF splits, as the manifest says.
    kFolder,        // A file for each, named after it.
    kOnnxTest,      // input_0.pb, input_1.pb, ...
    kPerfAnalyzer,  // Raw files with no extension.
  };

  // In a folder with a file for each tensor, the name of one.
  std::string FileName(size_t position, absl::string_view tensor) const;

  // Why the program that this layout is for cannot read these tensors from it.
  std::optional<std::string> Warning(const Manifest& manifest) const;

  bool is_gguf() const { return kind == kGgufFile || kind == kGgufFolder; }

  Kind kind;
  Format format;
};

// `format_name` is that of a Format, "onnx-test" or "perf-analyzer". If it is
// empty, `path` decides; a plain name is a folder of shards or .npy files.
absl::StatusOr<Layout> ChooseLayout(const std::string& path,
                                    absl::string_view format_name,
                                    const Manifest& manifest);

// Adds the shards that the manifest names, and their index.
absl::Status AddShards(Generator& generator, OutputFolder& folder);

// Writes the tensors that have a spec. The output appears whole or not at all.
absl::Status SaveTensors(const std::string& path, const Layout& layout,
                         Generator& generator);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_FILE_ARRANGEMENT_H_
