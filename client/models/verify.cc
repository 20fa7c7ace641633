#include "client/models/verify.h"

#include <cstring>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <system_error>

#include "absl/strings/str_format.h"
#include "client/formats/element_text.h"
#include "client/formats/tensor_file.h"
#include "client/io/errors.h"
#include "client/io/folder_merge.h"
#include "client/io/gzip.h"
#include "client/models/file_arrangement.h"
#include "client/models/file_names.h"
#include "client/models/model.h"
#include "client/models/pipeline.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

// Compares what is written to it with a stored tensor.
class Comparison final : public ByteSink {
 public:
  explicit Comparison(const TensorReader& stored) : stored_(stored) {}

  absl::Status Write(absl::Span<const std::byte> expected) override {
    found_.resize(expected.size());
    TW_RETURN_IF_ERROR(stored_.Read(compared_, absl::MakeSpan(found_)));
    const size_t size = stored_.type().size;
    if (!expected.empty() &&
        std::memcmp(expected.data(), found_.data(), expected.size()) != 0) {
      for (size_t at = 0; at < expected.size(); at += size) {
        if (std::memcmp(&expected[at], &found_[at], size) != 0 &&
            differing_++ == 0) {
          DescribeFirst(compared_ + static_cast<int64_t>(at / size),
                        &found_[at], &expected[at]);
        }
      }
    }
    compared_ += static_cast<int64_t>(expected.size() / size);
    return absl::OkStatus();
  }

  std::string Summary() const {
    if (differing_ == 0) return "";
    return absl::StrCat(differing_, " of ", compared_, " elements ",
                        differing_ == 1 ? "differs" : "differ",
                        "; the first is ", first_);
  }

 private:
  void DescribeFirst(int64_t index, const std::byte* found,
                     const std::byte* expected) {
    const DTypeInfo& type = stored_.type();
    std::string found_text;
    std::string expected_text;
    AppendElement(found, type, found_text);
    AppendElement(expected, type, expected_text);
    // Two NaNs, or two bools that are true.
    if (found_text == expected_text) {
      const DTypeInfo& part = PartOf(type);
      for (int at = 0; at < type.size; at += part.size) {
        absl::StrAppendFormat(&found_text, " (%#x)",
                              LoadBits(found + at, part));
        absl::StrAppendFormat(&expected_text, " (%#x)",
                              LoadBits(expected + at, part));
      }
    }
    first_ = absl::StrCat("element ", index, " at ",
                          FormatPosition(index, stored_.info().shape),
                          ": found ", found_text, ", expected ", expected_text);
  }

  const TensorReader& stored_;
  std::vector<std::byte> found_;
  int64_t compared_ = 0;
  int64_t differing_ = 0;
  std::string first_;
};

std::string TypeText(const TensorInfo& info) {
  const DTypeInfo* type = FindDType(info.dtype);
  return absl::StrCat(type == nullptr ? "another dtype" : type->name,
                      FormatShape(info.shape));
}

std::string TypeDifference(const TensorInfo& found,
                           const TensorInfo& expected) {
  if (found.dtype == expected.dtype && found.shape == expected.shape) return "";
  return absl::StrCat("found ", TypeText(found), ", expected ",
                      TypeText(expected));
}

using Comparer = absl::FunctionRef<absl::StatusOr<std::string>(size_t index)>;

absl::StatusOr<Verdict> CompareEach(const Manifest& manifest,
                                    Comparer compare) {
  Verdict verdict;
  for (const size_t i : IndicesWithSpec(manifest)) {
    TW_ASSIGN_OR_RETURN(const std::string difference, compare(i));
    ++verdict.compared;
    if (difference.empty()) continue;
    verdict.differences.push_back(
        absl::StrCat(Quote(manifest.tensors[i].name), ": ", difference));
  }
  return verdict;
}

absl::StatusOr<Verdict> VerifyCollection(Collection& stored,
                                         Generator& expected) {
  std::map<absl::string_view, size_t> unlisted;
  for (size_t i = 0; i < stored.tensors().size(); ++i) {
    unlisted[stored.tensors()[i].name] = i;
  }
  const auto compare = [&](size_t i) -> absl::StatusOr<std::string> {
    const auto found = unlisted.find(expected.infos()[i].name);
    if (found == unlisted.end()) return "missing";
    const TensorInfo& info = stored.tensors()[found->second];
    const absl::StatusOr<TensorReader> reader =
        stored.OpenAs(found->second, expected.infos()[i].dtype);
    if (reader.ok()) return DescribeDifference(*reader, expected, i);
    if (info.dtype != v1::DTYPE_UNSPECIFIED) return reader.status();
    return TypeDifference(info, expected.infos()[i]);
  };
  TW_ASSIGN_OR_RETURN(Verdict verdict,
                      CompareEach(expected.manifest(), compare));
  for (const TensorInfo& info : expected.infos()) unlisted.erase(info.name);
  for (const auto& [name, index] : unlisted)
    verdict.unlisted.emplace_back(name);
  return verdict;
}

// `advice` follows the name of a file that is missing.
absl::StatusOr<Verdict> VerifyFiles(const std::string& path,
                                    const Layout& layout,
                                    absl::string_view advice,
                                    Generator& expected) {
  const auto compare = [&](size_t i) -> absl::StatusOr<std::string> {
    const TensorInfo& info = expected.infos()[i];
    std::filesystem::path file = path;
    if (layout.kind != Layout::kOneTensor) {
      const std::string name = layout.FileName(i, info.name);
      file /= name;
      std::error_code unreadable;
      if (!std::filesystem::exists(file, unreadable)) {
        return absl::StrCat("missing: there is no file ", Quote(name), advice);
      }
    }
    TW_ASSIGN_OR_RETURN(const TensorReader reader,
                        OpenTensor(file, {.format = layout.format,
                                          .dtype = info.dtype,
                                          .shape = info.shape}));
    return DescribeDifference(reader, expected, i);
  };
  return CompareEach(expected.manifest(), compare);
}

}  // namespace

absl::StatusOr<std::string> DescribeDifference(const TensorReader& stored,
                                               Generator& expected,
                                               size_t index) {
  std::string difference =
      TypeDifference(stored.info(), expected.infos()[index]);
  if (!difference.empty()) return difference;
  Comparison comparison(stored);
  TW_RETURN_IF_ERROR(expected.Write(index, comparison));
  return comparison.Summary();
}

absl::StatusOr<Verdict> VerifyTensors(const std::string& path,
                                      absl::string_view format_name,
                                      Generator& expected) {
  std::optional<Layout> layout;
  if (!IsOnnxModel(path) && !IsShardIndex(path)) {
    TW_ASSIGN_OR_RETURN(
        layout, ChooseLayout(IsFolder(path) ? path : WithoutGzipSuffix(path),
                             format_name, expected.manifest()));
  }
  if (!layout || layout->kind == Layout::kShards ||
      (format_name.empty() && IsPipeline(path, /*header_only=*/false))) {
    TW_ASSIGN_OR_RETURN(const auto model, OpenModel(path));
    return VerifyCollection(*model, expected);
  }
  if (layout->kind == Layout::kArchive) {
    TW_ASSIGN_OR_RETURN(const SharedSource file, OpenDecompressed(path));
    TW_ASSIGN_OR_RETURN(
        const auto archive,
        NamingInput(path, CodecOf(layout->format).read_archive(file)));
    return VerifyCollection(*archive, expected);
  }
  if (layout->kind != Layout::kOneTensor && !IsFolder(path)) {
    return Invalid(Quote(path), " is neither a folder nor a file whose ",
                   "extension names a format");
  }
  if (const size_t count = IndicesWithSpec(expected.manifest()).size();
      layout->kind == Layout::kOneTensor && count > 1) {
    return Invalid(Quote(path), " holds one tensor and the manifest lists ",
                   count, "; pick one with --tensor");
  }
  TW_RETURN_IF_ERROR(CheckFolderIsFinished(path));
  return VerifyFiles(
      path, *layout,
      format_name.empty() ? "; for another layout, give --format" : "",
      expected);
}

}  // namespace tensorwell
