#include "client/models/verify.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <system_error>
#include <variant>

#include "absl/strings/str_format.h"
#include "client/formats/element_text.h"
#include "client/formats/tensor_file.h"
#include "client/io/errors.h"
#include "client/io/folder_merge.h"
#include "client/io/gzip.h"
#include "client/models/file_arrangement.h"
#include "client/models/file_names.h"
#include "client/models/generator.h"
#include "client/models/gguf/gguf_model.h"
#include "client/models/model.h"
#include "client/models/parallel.h"
#include "client/models/pipeline.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/digest/sha256.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

Finding Failure(const std::string& name, const std::string& text) {
  Finding finding;
  finding.set_result(name);
  finding.set_passed(false);
  finding.set_text(text);
  return finding;
}

// The line for a tensor whose bits differ. The verdict's own numbers are
// doubles, which hide the bits of a NaN or of a large integer.
absl::StatusOr<std::string> DescribeDifference(const v1::CheckResponse& verdict,
                                               const TensorSource& stored,
                                               const v1::TensorSpec& spec,
                                               const Client& client) {
  int64_t index = 0;
  for (int axis = 0; axis < verdict.worst().index_size(); ++axis) {
    index = index * stored.shape[axis] + verdict.worst().index(axis);
  }
  const DTypeInfo& type = InfoOf(stored.dtype);
  std::vector<std::byte> elements[2];
  for (auto& element : elements) element.resize(type.size);
  TW_RETURN_IF_ERROR(stored.read(index, absl::MakeSpan(elements[0])));
  v1::FillRequest request;
  *request.mutable_spec() = spec;
  request.set_offset(index);
  request.set_count(1);
  TW_RETURN_IF_ERROR(client.FillInto(request, absl::MakeSpan(elements[1])));
  std::string texts[2];
  for (const int k : {0, 1}) AppendElement(elements[k].data(), type, texts[k]);
  // Two NaNs, or two bools that are true.
  if (texts[0] == texts[1]) {
    const DTypeInfo& part = PartOf(type);
    for (const int k : {0, 1}) {
      for (int at = 0; at < type.size; at += part.size) {
        absl::StrAppendFormat(&texts[k], " (%#x)",
                              LoadBits(&elements[k][at], part));
      }
    }
  }
  return absl::StrCat(verdict.wrong(), " of ", verdict.checked(), " elements ",
                      verdict.wrong() == 1 ? "differs" : "differ",
                      "; the first is element ", index, " at ",
                      FormatPosition(index, stored.shape), ": found ", texts[0],
                      ", expected ", texts[1]);
}

std::string TypeText(const TensorInfo& info) {
  if (!info.block_type.empty()) {
    return absl::StrCat(info.block_type, " blocks ", FormatShape(info.shape));
  }
  const DTypeInfo* type = FindDType(info.dtype);
  return absl::StrCat(type == nullptr ? "another dtype" : type->name,
                      FormatShape(info.shape));
}

std::string TypeDifference(const TensorInfo& found,
                           const TensorInfo& expected) {
  // Where only one side names a block type, the other is just its bytes.
  const bool blocks_agree = found.block_type.empty() ||
                            expected.block_type.empty() ||
                            found.block_type == expected.block_type;
  if (found.dtype == expected.dtype && found.shape == expected.shape &&
      blocks_agree) {
    return "";
  }
  return absl::StrCat("found ", TypeText(found), ", expected ",
                      TypeText(expected));
}

// Tensors of one file share its reader, so `reading` is held for each read.
absl::StatusOr<Finding> Compare(const TensorReader& stored,
                                const Expectation& expected, size_t index,
                                std::mutex& reading) {
  const ManifestTensor& tensor = expected.manifest.tensors[index];
  const CheckOptions& options = expected.options;
  if (const std::string text =
          TypeDifference(stored.info(), expected.infos[index]);
      options.bit_exact && !text.empty()) {
    return Failure(tensor.name, text);
  }
  const bool is_pinned =
      !tensor.sha256.empty() && options.bit_exact && options.sample == 0;
  Sha256 hash;
  int64_t seen = 0;  // An attempt that starts over reads the same elements.
  const TensorSource source = {stored.info().shape, stored.info().dtype,
                               [&](int64_t first, absl::Span<std::byte> out) {
                                 {
                                   const std::lock_guard lock(reading);
                                   TW_RETURN_IF_ERROR(stored.Read(first, out));
                                   if (first != seen) return absl::OkStatus();
                                   expected.advance(out.size());
                                 }
                                 seen += std::ssize(out) / stored.type().size;
                                 if (is_pinned) hash.Add(out);
                                 return absl::OkStatus();
                               }};
  TW_ASSIGN_OR_RETURN(Finding verdict,
                      expected.client.Check(source, *tensor.spec, options));
  if (is_pinned) {
    // What has the spec's bytes has its digest.
    TW_ASSIGN_OR_RETURN(const std::string digest,
                        verdict.passed()
                            ? hash.Hex()
                            : DigestOf(expected.client, *tensor.spec));
    TW_RETURN_IF_ERROR(CheckPinnedDigest(tensor, digest));
  }
  verdict.set_result(tensor.name);
  if (options.bit_exact) {
    // An operand too large for Fill leaves the engine's own words.
    verdict.set_text(
        verdict.passed()
            ? ""
            : DescribeDifference(verdict, source, *tensor.spec, expected.client)
                  .value_or(verdict.text()));
  }
  return verdict;
}

// A stored tensor, or why there is none to compare.
using Opened = std::variant<TensorReader, std::string>;

absl::StatusOr<Verdict> CompareEach(
    const Expectation& expected,
    absl::FunctionRef<absl::StatusOr<Opened>(size_t index)> open) {
  const std::vector<size_t> indices = IndicesWithSpec(expected.manifest);
  Verdict verdict;
  verdict.findings.resize(indices.size());
  std::mutex reading;
  TW_RETURN_IF_ERROR(OverlapCalls(indices.size(), [&](size_t k) {
    const std::string& name = expected.manifest.tensors[indices[k]].name;
    std::unique_lock lock(reading);
    TW_ASSIGN_OR_RETURN(const Opened opened, open(indices[k]));
    lock.unlock();
    absl::StatusOr<Finding> finding =
        std::holds_alternative<std::string>(opened)
            ? Failure(name, std::get<std::string>(opened))
            : Compare(std::get<TensorReader>(opened), expected, indices[k],
                      reading);
    if (!finding.ok()) return InTensor(name, finding.status());
    verdict.findings[k] = *std::move(finding);
    return absl::OkStatus();
  }));
  return verdict;
}

absl::StatusOr<Verdict> VerifyCollection(Collection& stored,
                                         const Expectation& expected) {
  std::map<absl::string_view, size_t> unlisted;
  for (size_t i = 0; i < stored.tensors().size(); ++i) {
    unlisted[stored.tensors()[i].name] = i;
  }
  const auto open = [&](size_t i) -> absl::StatusOr<Opened> {
    const auto found = unlisted.find(expected.infos[i].name);
    if (found == unlisted.end()) return std::string("missing");
    const TensorInfo& info = stored.tensors()[found->second];
    const absl::StatusOr<TensorReader> reader =
        stored.OpenAs(found->second, expected.infos[i].dtype);
    if (reader.ok()) return *reader;
    if (info.dtype != v1::DTYPE_UNSPECIFIED && info.block_type.empty()) {
      return reader.status();
    }
    return TypeDifference(info, expected.infos[i]);
  };
  TW_ASSIGN_OR_RETURN(Verdict verdict, CompareEach(expected, open));
  for (const TensorInfo& info : expected.infos) unlisted.erase(info.name);
  for (const auto& [name, index] : unlisted)
    verdict.unlisted.emplace_back(name);
  return verdict;
}

// `advice` follows the name of a file that is missing.
absl::StatusOr<Verdict> VerifyFiles(const std::string& path,
                                    const Layout& layout,
                                    absl::string_view advice,
                                    const Expectation& expected) {
  const auto open = [&](size_t i) -> absl::StatusOr<Opened> {
    const TensorInfo& info = expected.infos[i];
    std::filesystem::path file = path;
    if (layout.kind != Layout::kOneTensor) {
      const std::string name = layout.FileName(i, info.name);
      file /= name;
      std::error_code unreadable;
      if (!std::filesystem::exists(file, unreadable)) {
        return absl::StrCat("missing: there is no file ", Quote(name), advice);
      }
    }
    TW_ASSIGN_OR_RETURN(TensorReader reader,
                        OpenTensor(file, {.format = layout.format,
                                          .dtype = info.dtype,
                                          .shape = info.shape,
                                          .in_order = true}));
    return reader;
  };
  return CompareEach(expected, open);
}

}  // namespace

v1::CheckResponse Summary(std::vector<Finding> findings) {
  // One that is weak counts only if all are.
  const bool is_weak = std::ranges::all_of(findings, &Finding::weak);
  const auto failure = std::ranges::find_if(findings, [&](const Finding& each) {
    return !each.passed() && each.weak() == is_weak;
  });
  v1::CheckResponse summary;
  if (failure != findings.end()) summary = *failure;
  if (findings.size() == 1) summary = findings[0];
  summary.set_passed(failure == findings.end());
  summary.set_weak(is_weak);
  summary.set_total(0);
  summary.set_checked(0);
  summary.set_wrong(0);
  for (Finding& each : findings) {
    summary.set_total(summary.total() + each.total());
    summary.set_checked(summary.checked() + each.checked());
    summary.set_wrong(summary.wrong() + each.wrong());
    *summary.add_results() = std::move(each);
  }
  return summary;
}

absl::StatusOr<Finding> VerifyTensor(const TensorReader& stored,
                                     const Expectation& expected,
                                     size_t index) {
  std::mutex reading;
  return Compare(stored, expected, index, reading);
}

absl::StatusOr<Verdict> VerifyTensors(const std::string& path,
                                      absl::string_view format_name,
                                      const Expectation& expected) {
  // A folder may hold a GGUF model beside files of another layout.
  const bool is_gguf =
      format_name.empty() && IsGgufModel(path) &&
      (!IsFolder(path) || !expected.manifest.gguf_metadata.empty());
  std::optional<Layout> layout;
  if (!is_gguf && !IsOnnxModel(path) && !IsShardIndex(path)) {
    TW_ASSIGN_OR_RETURN(
        layout, ChooseLayout(IsFolder(path) ? path : WithoutGzipSuffix(path),
                             format_name, expected.manifest));
  }
  if (layout && layout->is_gguf()) {
    TW_ASSIGN_OR_RETURN(const auto model,
                        OpenGgufModel(path, /*header_only=*/false));
    return VerifyCollection(*model, expected);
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
  if (const size_t count = IndicesWithSpec(expected.manifest).size();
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
