#include "core/fill/derived/sequences.h"

#include <algorithm>

#include "core/base/details.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/runs.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

absl::Status AdmitLengths(const CompiledSpec& lengths,
                          const FillContext& context) {
  // An empty list has no numbers to tell its dtype by, and is read as floats.
  const bool are_integers = lengths.type->is_integer() || lengths.elements == 0;
  if (lengths.shape.size() != 1 || !are_integers) {
    return Invalid("lengths must be integers along one axis, not ",
                   lengths.type->name, FormatShape(lengths.shape));
  }
  if (lengths.grain_size > 1) {
    return Invalid("lengths cannot come from a matrix that is made whole");
  }
  if (lengths.terms > 0) return Invalid("lengths cannot come from a product");
  // A length that is made of several elements takes as long as several.
  const int64_t room =
      (context.options.max_sequences - context.compiled.sequences) /
      lengths.fan_in;
  if (lengths.elements > room) {
    return PastLimit("--max-sequences", "all ", lengths.elements,
                     " lengths must be read first, and the limit leaves room "
                     "for ",
                     room, "; ");
  }
  context.compiled.sequences += lengths.elements * lengths.fan_in;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Sequences> Sequences::Read(const Operand& lengths,
                                          const FillContext& context) {
  const CompiledSpec& tensor = lengths.tensor;
  TW_RETURN_IF_ERROR(AdmitLengths(tensor, context));
  Sequences sequences;
  sequences.starts_.reserve(tensor.elements + 1);
  while (sequences.size() < tensor.elements) {
    const Run run = {
        sequences.size(),
        std::min<int64_t>(kBlockSize, tensor.elements - sequences.size())};
    alignas(64) std::byte raw[kBlockSize * sizeof(int64_t)];
    tensor.filler->Fill({&run, 1}, raw);
    if (context.options.cancelled && context.options.cancelled()) {
      return absl::CancelledError();
    }
    for (int64_t k = 0; k < run.count; ++k) {
      const absl::int128 length =
          LoadInteger(raw + k * tensor.type->size, *tensor.type);
      if (length < 0) {
        return Invalid("lengths[", run.first + k, "] is ",
                       FormatInteger(length), "; a length must be 0 or more");
      }
      if (length > INT64_MAX - sequences.total()) {
        return Invalid("the sum of the lengths passes 2^63-1");
      }
      sequences.starts_.push_back(sequences.total() +
                                  static_cast<int64_t>(length));
    }
  }
  return sequences;
}

Sequences Sequences::InPagesOf(int64_t page) const {
  Sequences pages;
  pages.starts_.reserve(starts_.size());
  for (int64_t sequence = 0; sequence < size(); ++sequence) {
    pages.starts_.push_back(pages.total() + GroupsOf(page, LengthOf(sequence)));
  }
  return pages;
}

int64_t Sequences::longest() const {
  int64_t longest = 0;
  for (int64_t sequence = 0; sequence < size(); ++sequence) {
    longest = std::max(longest, LengthOf(sequence));
  }
  return longest;
}

int64_t Sequences::Holding(int64_t index) const {
  return std::ranges::upper_bound(starts_, index) - starts_.begin() - 1;
}

}  // namespace tensorwell
