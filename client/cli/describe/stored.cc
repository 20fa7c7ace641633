#include "client/cli/describe/stored.h"

#include <algorithm>
#include <functional>

#include "absl/functional/function_ref.h"
#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/digest/sha256.h"
#include "core/stats/histogram.h"
#include "core/stats/moments.h"
#include "core/tensor/ggml_type.h"

namespace tensorwell::cli {
namespace {

// Runs start where blocks of Moments do, so the statistics of a file are those
// of the spec that made it, bit for bit.
absl::Status ForEachRun(
    const TensorReader& tensor, Progress& progress,
    absl::FunctionRef<void(const std::byte* elements, int64_t count)> use) {
  constexpr int64_t kRun = 64 * Moments::kBlockElements;
  std::vector<std::byte> bytes;
  for (int64_t first = 0; first < tensor.size(); first += kRun) {
    const int64_t count = std::min(kRun, tensor.size() - first);
    bytes.resize(count * tensor.type().size);
    TW_RETURN_IF_ERROR(tensor.Read(first, absl::MakeSpan(bytes)));
    use(bytes.data(), count);
    progress.Advance(bytes.size());
  }
  return absl::OkStatus();
}

absl::Status MeasureTensor(const TensorReader& tensor,
                           const v1::DescribeRequest& wanted,
                           Progress& progress, v1::DescribeResponse& out) {
  const DTypeInfo& type = tensor.type();
  // Statistics of the bytes of quantised blocks would mean nothing.
  const bool has_values = tensor.info().block_type.empty();
  const bool wants_statistics = has_values && wanted.statistics();
  const bool wants_bins = has_values && wanted.histogram_bins() > 0;
  Sha256 digest;
  Moments moments;
  Magnitudes magnitudes;
  const auto survey = [&](const std::byte* elements, int64_t count) {
    if (wanted.sha256()) digest.Add({elements, size_t{1} * count * type.size});
    if (wants_statistics || wants_bins) {
      moments.Append(Moments::OfBlocks(elements, count, type));
    }
    if (wants_bins) magnitudes.Add(elements, count, type);
  };
  TW_RETURN_IF_ERROR(ForEachRun(tensor, progress, survey));
  if (wanted.sha256()) {
    TW_ASSIGN_OR_RETURN(*out.mutable_sha256(), digest.Hex());
  }
  if (wants_statistics) *out.mutable_statistics() = moments.ToProto();
  if (!wants_bins) return absl::OkStatus();

  v1::Histogram& histogram = *out.mutable_histogram();
  if (moments.finite_count() == 0) return absl::OkStatus();
  const Bins bins(moments.min(), moments.max(), wanted.histogram_bins(), type,
                  magnitudes);
  std::vector<int64_t> counts(bins.size());
  const auto tally = [&](const std::byte* elements, int64_t count) {
    std::ranges::transform(counts, bins.Count(elements, count), counts.begin(),
                           std::plus());
  };
  TW_RETURN_IF_ERROR(ForEachRun(tensor, progress, tally));
  histogram = bins.ToProto(counts);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Description> DescribeHeader(const TensorInfo& info) {
  Description description = {.name = info.name, .dtype = "unknown"};
  v1::DescribeResponse& facts = description.facts;
  Shape shape = info.shape;
  if (const DTypeInfo* type = FindDType(info.dtype)) {
    TW_ASSIGN_OR_RETURN(const int64_t bytes, ByteSizeOf(info));
    facts.set_byte_size(bytes);
    description.dtype = std::string(type->name);
  }
  if (!info.block_type.empty()) {
    TW_ASSIGN_OR_RETURN(const GgmlType* type, BlockTypeNamed(info.block_type));
    TW_ASSIGN_OR_RETURN(shape, ShapeOfBlockElements(*type, shape));
    description.dtype = info.block_type;
  }
  TW_ASSIGN_OR_RETURN(const int64_t elements, ElementCount(shape));
  facts.set_elements(elements);
  facts.mutable_shape()->Add(shape.begin(), shape.end());
  facts.set_summary(description.dtype + FormatShape(shape));
  return description;
}

absl::Status MeasureStored(absl::Span<const StoredTensor> tensors,
                           const v1::DescribeRequest& wanted,
                           absl::Span<Description> descriptions) {
  const bool wants_bins = wanted.histogram_bins() > 0;
  if (!wanted.statistics() && !wanted.sha256() && !wants_bins)
    return absl::OkStatus();
  double bytes = 0;
  for (const Description& tensor : descriptions)
    bytes += static_cast<double>(tensor.facts.byte_size());
  Progress progress(wants_bins ? 2 * bytes : bytes);
  for (size_t k = 0; k < tensors.size(); ++k) {
    if (tensors[k].info.dtype == v1::DTYPE_UNSPECIFIED) continue;
    TW_ASSIGN_OR_RETURN(const TensorReader reader, tensors[k].open());
    TW_RETURN_IF_ERROR(InTensor(
        tensors[k].info.name,
        MeasureTensor(reader, wanted, progress, descriptions[k].facts)));
  }
  return absl::OkStatus();
}

}  // namespace tensorwell::cli
