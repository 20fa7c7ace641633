// sparse_lengths and sparse_offsets: two views of the same bags.
#include <cstdint>
#include <string>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/sparse/strategies.h"
#include "core/fill/sparse/sum_fillers.h"

namespace tensorwell {
namespace {

// The lengths of `bags` bags, with a `max` that cannot bind.
template <typename Params>
absl::StatusOr<SumProblem> ReadBags(const Params& params, int64_t bags) {
  if (!params.has_total()) {
    return Invalid("total is required: the number of ids in all bags together");
  }
  const int64_t total = params.total();
  if (total < 0) return Invalid("total (", total, ") must be 0 or more");
  if (bags == 0 && total > 0) {
    return Invalid("the shape gives no bags, so total (", total, ") must be 0");
  }
  const int64_t shortest = params.allow_empty() || total == 0 ? 0 : 1;
  if (total < shortest * bags) {
    return Invalid(bags, " bags cannot share ", total,
                   " ids unless some are empty; set allow_empty, or raise "
                   "total to ",
                   bags, " or more");
  }
  return SumProblem{bags, total, shortest, total - shortest * bags + shortest};
}

}  // namespace

absl::StatusOr<FillerPtr> CompileSparseLengths(const FillContext& context) {
  TW_ASSIGN_OR_RETURN(
      SumProblem lengths,
      ReadBags(context.spec().sparse_lengths(), context.compiled.elements));
  const DTypeInfo& type = context.type();
  if (lengths.max > type.max_integer()) {
    lengths.max = type.max_integer();
    const std::string longest = FormatInteger(lengths.max);
    if (lengths.sum > lengths.size * lengths.max) {
      return Invalid(lengths.size, " lengths in ", type.name, " (at most ",
                     longest, ") cannot reach a total of ",
                     FormatInteger(lengths.sum), "; use a wider dtype");
    }
    context.compiled.notes.push_back(
        absl::StrCat(type.name, " keeps lengths to ", longest,
                     ", so they may differ from those behind sparse_offsets"));
  }
  return MakeSumFiller(context, lengths);
}

absl::StatusOr<FillerPtr> CompileSparseOffsets(const FillContext& context) {
  const Shape& shape = context.compiled.shape;
  if (shape.size() != 1 || shape[0] == 0) {
    return Invalid("shape ", FormatShape(shape),
                   " must be [n+1], one axis with an entry more than there "
                   "are bags");
  }
  TW_ASSIGN_OR_RETURN(const SumProblem lengths,
                      ReadBags(context.spec().sparse_offsets(), shape[0] - 1));
  if (lengths.sum > context.type().max_integer()) {
    return Invalid("total (", FormatInteger(lengths.sum),
                   ") is the last offset and does not fit ",
                   context.type().name, "; use a wider dtype");
  }
  return MakeRunningSumFiller(context, lengths);
}

}  // namespace tensorwell
