#include "core/plan/sparse_plan.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/tensor/number.h"

namespace tensorwell {
namespace {

// The tensors of a batch, in order.
enum Part { kIndices, kLengths, kOffsets, kWeights, kParts };

constexpr std::array<absl::string_view, kParts> kPartNames = {
    "indices", "lengths", "offsets", "weights"};

// Keeps the size of a plan, and bags + 1, inside an int64.
constexpr int64_t kMaxCount = int64_t{1} << 60;

class SparseBatches final : public Plan {
 public:
  SparseBatches(v1::TensorSpec table, std::array<v1::TensorSpec, kParts> parts,
                int64_t batches)
      : table_(std::move(table)), parts_(std::move(parts)), batches_(batches) {}

  int64_t size() const override { return 1 + kParts * batches_; }

  v1::PlannedTensor At(int64_t index) const override {
    v1::PlannedTensor tensor;
    if (index == 0) {
      tensor.set_name(table_.name());
      *tensor.mutable_spec() = table_;
      tensor.set_reason("all batches");
      return tensor;
    }
    const int64_t batch = (index - 1) / kParts;
    const int64_t part = (index - 1) % kParts;
    tensor.set_name(absl::StrCat(kPartNames[part], "_", batch));
    *tensor.mutable_spec() = parts_[part];
    // Offsets are the running sums of the lengths that share their stream.
    tensor.mutable_spec()->set_name(absl::StrCat(
        kPartNames[part == kOffsets ? int64_t{kLengths} : part], "_", batch));
    tensor.set_reason(absl::StrCat("batch ", batch));
    return tensor;
  }

 private:
  v1::TensorSpec table_;
  std::array<v1::TensorSpec, kParts> parts_;
  int64_t batches_;
};

absl::Status CheckCount(absl::string_view name, bool present, int64_t value,
                        int64_t least) {
  if (!present) return Invalid(name, " is required");
  if (value < least || value > kMaxCount) {
    return Invalid(name, " (", value, ") must be from ", least, " to 2^60");
  }
  return absl::OkStatus();
}

absl::Status CheckCounts(const v1::SparsePlan& sparse) {
  TW_RETURN_IF_ERROR(CheckCount("rows", sparse.has_rows(), sparse.rows(), 1));
  TW_RETURN_IF_ERROR(
      CheckCount("width", sparse.has_width(), sparse.width(), 1));
  TW_RETURN_IF_ERROR(CheckCount("bags", sparse.has_bags(), sparse.bags(), 1));
  TW_RETURN_IF_ERROR(
      CheckCount("total", sparse.has_total(), sparse.total(), 0));
  return CheckCount("batches", true, sparse.batches(), 1);
}

absl::Status CheckDTypes(const v1::SparsePlan& sparse) {
  if (const DTypeInfo& type = InfoOf(sparse.dtype()); !type.is_float()) {
    return Invalid("dtype (", type.name, ") must be a float dtype");
  }
  const DTypeInfo& type = InfoOf(sparse.index_dtype());
  if (!type.is_integer()) {
    return Invalid("index_dtype (", type.name, ") must be an integer dtype");
  }
  const int64_t largest = std::max(sparse.rows() - 1, sparse.total());
  if (largest > type.max_integer()) {
    return Invalid("index_dtype (", type.name, ") cannot hold ", largest,
                   ", the last row or offset; use a wider one");
  }
  return absl::OkStatus();
}

// Gives the bound `name` its default, or checks that it is a row.
absl::Status ResolveRow(v1::Synthetic& synthetic, const std::string& name,
                        int64_t fallback, int64_t rows) {
  const std::optional<Number> given = GetNumber(synthetic, name);
  if (!given) {
    SetNumber(synthetic, name, Number::Exact(fallback));
  } else if (!(given->real() >= 0) ||
             given->Compare(Number::Exact(rows - 1)) > 0) {
    return Invalid("synthetic.", name, " (", given->ToString(),
                   ") must be a row of the table, from 0 to ", rows - 1);
  }
  return absl::OkStatus();
}

absl::Status SetIndexStrategy(const v1::SparsePlan& sparse,
                              v1::TensorSpec& spec) {
  const int64_t rows = sparse.rows();
  if (sparse.has_zipf()) {
    if (sparse.zipf().has_n() && sparse.zipf().n() != rows) {
      return Invalid("zipf.n (", sparse.zipf().n(), ") must be rows (", rows,
                     "); leave it out");
    }
    *spec.mutable_zipf() = sparse.zipf();
    spec.mutable_zipf()->set_n(rows);
  } else if (sparse.has_synthetic()) {
    v1::Synthetic& synthetic = *spec.mutable_synthetic() = sparse.synthetic();
    TW_RETURN_IF_ERROR(ResolveRow(synthetic, "min", 0, rows));
    TW_RETURN_IF_ERROR(ResolveRow(synthetic, "max", rows - 1, rows));
  } else {
    SetNumber(*spec.mutable_uniform(), "high", Number::Exact(rows - 1));
    spec.mutable_uniform()->set_inclusive(true);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<const Plan>> Build(
    v1::SparsePlan sparse, const CompileOptions& options) {
  if (!sparse.has_batches()) sparse.set_batches(1);
  if (sparse.dtype() == v1::DTYPE_UNSPECIFIED) sparse.set_dtype(v1::FLOAT32);
  if (sparse.index_dtype() == v1::DTYPE_UNSPECIFIED) {
    sparse.set_index_dtype(v1::INT64);
  }
  TW_RETURN_IF_ERROR(CheckCounts(sparse));
  TW_RETURN_IF_ERROR(CheckDTypes(sparse));

  const auto blank = [&](DType dtype, int64_t extent) {
    v1::TensorSpec spec;
    spec.add_shape(extent);
    spec.set_dtype(dtype);
    spec.set_seed(sparse.seed());
    return spec;
  };
  v1::TensorSpec table = blank(sparse.dtype(), sparse.rows());
  table.add_shape(sparse.width());
  table.set_name("table");
  table.mutable_normal();

  std::array<v1::TensorSpec, kParts> parts = {
      blank(sparse.index_dtype(), sparse.total()),
      blank(sparse.index_dtype(), sparse.bags()),
      blank(sparse.index_dtype(), sparse.bags() + 1),
      blank(sparse.dtype(), sparse.total())};
  TW_RETURN_IF_ERROR(SetIndexStrategy(sparse, parts[kIndices]));
  const auto describe_bags = [&](auto& strategy) {
    strategy.set_total(sparse.total());
    strategy.set_allow_empty(sparse.allow_empty());
  };
  describe_bags(*parts[kLengths].mutable_sparse_lengths());
  describe_bags(*parts[kOffsets].mutable_sparse_offsets());
  parts[kWeights].mutable_uniform();

  TW_RETURN_IF_ERROR(InContext("table", Compile(table, options).status()));
  for (int part = 0; part < kParts; ++part) {
    TW_RETURN_IF_ERROR(
        InContext(kPartNames[part], Compile(parts[part], options).status()));
  }
  return std::make_unique<SparseBatches>(std::move(table), std::move(parts),
                                         sparse.batches());
}

}  // namespace

absl::StatusOr<std::unique_ptr<const Plan>> PlanSparse(
    const v1::SparsePlan& sparse, const CompileOptions& options) {
  auto plan = Build(sparse, options);
  TW_RETURN_IF_ERROR(InContext("sparse", plan.status()));
  return plan;
}

}  // namespace tensorwell
