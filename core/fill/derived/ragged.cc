// ragged: the tensors that follow from the lengths of a batch of sequences.
#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/derived/derivation.h"
#include "core/fill/derived/sequences.h"
#include "core/fill/derived/strategies.h"
#include "core/fill/runs.h"
#include "core/fill/store.h"
#include "core/random/permutation.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

// Stores the integers that `list(block, values)` gives for each block.
template <typename List>
class ListedIntegers final : public BlockFiller {
 public:
  ListedIntegers(const DTypeInfo& type, List list)
      : BlockFiller(type.size), type_(type), list_(std::move(list)) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<uint64_t> values;
    list_(block, values.data());
    StoreIntegers(values.first(block.size), type_, out);
  }

  const DTypeInfo& type_;
  List list_;
};

// A tensor of `shape`, whose integers are at most `largest`.
template <typename List>
absl::StatusOr<FillerPtr> IntegerPart(const FillContext& context,
                                      const Shape& shape, absl::int128 largest,
                                      List list) {
  const DTypeInfo& type = context.type();
  if (largest > type.max_integer()) {
    return Invalid("values up to ", FormatInteger(largest), " do not fit ",
                   type.name, "; use a wider dtype");
  }
  TW_RETURN_IF_ERROR(SetDerivedShape(context, shape));
  return std::make_shared<ListedIntegers<List>>(type, std::move(list));
}

// The same along one axis, with element i given by `value_at(i)`.
template <typename ValueAt>
absl::StatusOr<FillerPtr> IndexedPart(const FillContext& context, int64_t size,
                                      int64_t largest, ValueAt value_at) {
  return IntegerPart(
      context, {size}, largest,
      [value_at = std::move(value_at)](const Block& block, uint64_t* out) {
        for (const Run& run : block.runs) {
          for (int64_t k = 0; k < run.count; ++k)
            *out++ = value_at(run.first + k);
        }
      });
}

// Calls visit(sequence, position) for each token of `block`.
template <typename Visit>
void ForEachToken(const Sequences& tokens, const Block& block, Visit visit) {
  for (Run run : block.runs) {
    while (run.count > 0) {
      const int64_t sequence = tokens.Holding(run.first);
      const int64_t position = run.first - tokens.StartOf(sequence);
      const int64_t count =
          std::min(run.count, tokens.LengthOf(sequence) - position);
      for (int64_t k = 0; k < count; ++k) visit(sequence, position + k);
      run = {run.first + count, run.count - count};
    }
  }
}

// Calls visit(sequence, column) for each element of `block` in rows of `width`.
template <typename Visit>
void ForEachCell(int64_t width, const Block& block, Visit visit) {
  ForEachRowPiece(block.runs, width, [&](RowPiece piece) {
    for (int64_t k = 0; k < piece.count; ++k)
      visit(piece.row, piece.column + k);
  });
}

absl::StatusOr<int64_t> ReadWidth(v1::Ragged& params, int64_t needed,
                                  absl::string_view things) {
  if (!params.has_width()) params.set_width(needed);
  if (params.width() >= needed) return params.width();
  return Invalid("width (", params.width(), ") must be at least ", needed,
                 ", the ", things, " of the longest sequence");
}

absl::StatusOr<int64_t> ReadPageSize(const v1::Ragged& params) {
  if (!params.has_page())
    return Invalid("page is required: the tokens in a page");
  if (params.page() >= 1) return params.page();
  return Invalid("page (", params.page(), ") must be 1 or more");
}

// The pages of all sequences, one after another, are the start of `ids`.
struct PageTable {
  static absl::StatusOr<PageTable> Draw(const FillContext& context,
                                        const Sequences& tokens) {
    v1::Ragged& params = *context.spec().mutable_ragged();
    TW_ASSIGN_OR_RETURN(const int64_t page, ReadPageSize(params));
    Sequences pages = tokens.InPagesOf(page);
    if (!params.has_pages()) params.set_pages(pages.total());
    if (params.pages() < pages.total()) {
      return Invalid("the sequences need ", pages.total(), " pages of ", page,
                     " tokens, but pages is ", params.pages());
    }
    context.compiled.cost.per_element += 30e-9;
    return PageTable{std::move(pages),
                     KeyedPermutation(std::max<int64_t>(params.pages(), 1),
                                      *context.Open("ragged"))};
  }

  Sequences pages;
  KeyedPermutation ids;
};

absl::StatusOr<FillerPtr> OffsetsPart(const FillContext& context,
                                      Sequences tokens) {
  const int64_t size = tokens.size() + 1;
  const int64_t total = tokens.total();
  return IndexedPart(
      context, size, total,
      [tokens = std::move(tokens)](int64_t i) { return tokens.StartOf(i); });
}

absl::StatusOr<FillerPtr> SegmentsPart(const FillContext& context,
                                       Sequences tokens) {
  const Shape shape = {tokens.total()};
  const int64_t largest = tokens.size() - 1;
  return IntegerPart(
      context, shape, largest,
      [tokens = std::move(tokens)](const Block& block, uint64_t* out) {
        ForEachToken(
            tokens, block,
            [&](int64_t sequence, int64_t /*position*/) { *out++ = sequence; });
      });
}

absl::StatusOr<FillerPtr> PositionsPart(const FillContext& context,
                                        Sequences tokens) {
  const Shape shape = {tokens.total()};
  const int64_t largest = tokens.longest() - 1;
  return IntegerPart(
      context, shape, largest,
      [tokens = std::move(tokens)](const Block& block, uint64_t* out) {
        ForEachToken(
            tokens, block,
            [&](int64_t /*sequence*/, int64_t position) { *out++ = position; });
      });
}

absl::StatusOr<FillerPtr> MaskPart(const FillContext& context,
                                   Sequences tokens) {
  const DTypeInfo& type = context.type();
  TW_RETURN_IF_ERROR(CheckHoldsZero(type));
  TW_ASSIGN_OR_RETURN(
      const int64_t width,
      ReadWidth(*context.spec().mutable_ragged(), tokens.longest(), "tokens"));
  TW_RETURN_IF_ERROR(SetDerivedShape(context, {tokens.size(), width}));
  // The bits of a float are stored as an integer's are.
  const uint64_t one = type.is_float() ? EncodeFloat(1, type) : 1;
  auto list = [=, tokens = std::move(tokens)](const Block& block,
                                              uint64_t* out) {
    ForEachCell(width, block, [&](int64_t sequence, int64_t column) {
      *out++ = column < tokens.LengthOf(sequence) ? one : 0;
    });
  };
  return std::make_shared<ListedIntegers<decltype(list)>>(type,
                                                          std::move(list));
}

absl::StatusOr<FillerPtr> BlockTablePart(const FillContext& context,
                                         const Sequences& tokens) {
  v1::Ragged& params = *context.spec().mutable_ragged();
  TW_ASSIGN_OR_RETURN(PageTable table, PageTable::Draw(context, tokens));
  TW_ASSIGN_OR_RETURN(const int64_t width,
                      ReadWidth(params, table.pages.longest(), "pages"));
  if (!params.has_pad()) params.set_pad(-1);
  TW_ASSIGN_OR_RETURN(
      const uint64_t pad,
      EncodeParameter({"pad", Number::Exact(params.pad())}, context.type()));
  return IntegerPart(
      context, {tokens.size(), width}, params.pages() - 1,
      [=, table = std::move(table)](const Block& block, uint64_t* out) {
        BlockArray<uint64_t> ids;
        BlockArray<uint64_t*> places;
        size_t count = 0;
        ForEachCell(width, block, [&](int64_t sequence, int64_t column) {
          if (column < table.pages.LengthOf(sequence)) {
            ids[count] = table.pages.StartOf(sequence) + column;
            places[count++] = out;
          }
          *out++ = pad;
        });
        if (count > 0) table.ids.Apply(ids.first(count));
        for (size_t k = 0; k < count; ++k) *places[k] = ids[k];
      });
}

absl::StatusOr<FillerPtr> SlotsPart(const FillContext& context,
                                    Sequences tokens) {
  TW_ASSIGN_OR_RETURN(PageTable table, PageTable::Draw(context, tokens));
  const v1::Ragged& params = context.spec().ragged();
  const int64_t page = params.page();
  const Shape shape = {tokens.total()};
  return IntegerPart(
      context, shape, absl::int128{params.pages()} * page - 1,
      [page, tokens = std::move(tokens), table = std::move(table)](
          const Block& block, uint64_t* out) {
        BlockArray<uint64_t> in_page;
        size_t count = 0;
        ForEachToken(tokens, block, [&](int64_t sequence, int64_t position) {
          out[count] = table.pages.StartOf(sequence) + position / page;
          in_page[count++] = position % page;
        });
        table.ids.Apply({out, count});
        for (size_t k = 0; k < count; ++k) out[k] = out[k] * page + in_page[k];
      });
}

absl::StatusOr<FillerPtr> LastPagePart(const FillContext& context,
                                       Sequences tokens) {
  TW_ASSIGN_OR_RETURN(const int64_t page,
                      ReadPageSize(context.spec().ragged()));
  const int64_t size = tokens.size();
  const int64_t largest = std::min(page, tokens.longest());
  return IndexedPart(context, size, largest,
                     [page, tokens = std::move(tokens)](int64_t i) {
                       const int64_t length = tokens.LengthOf(i);
                       return length == 0 ? 0 : (length - 1) % page + 1;
                     });
}

}  // namespace

absl::Status InferRaggedDType(absl::Span<const Operand> /*operands*/,
                              v1::TensorSpec& spec) {
  if (spec.dtype() == v1::DTYPE_UNSPECIFIED &&
      spec.ragged().part() == v1::Ragged::MASK) {
    spec.set_dtype(v1::BOOL);
  }
  return absl::OkStatus();
}

absl::StatusOr<FillerPtr> CompileRagged(const FillContext& context) {
  TW_ASSIGN_OR_RETURN(const Operand* lengths,
                      RequiredOperand(context, "lengths"));
  const v1::Ragged::Part part = context.spec().ragged().part();
  if (part == v1::Ragged::PART_UNSPECIFIED) {
    return Invalid(
        "part is required: one of OFFSETS, SEGMENTS, POSITIONS, "
        "MASK, BLOCK_TABLE, SLOTS, LAST_PAGE");
  }
  if (part != v1::Ragged::MASK && !context.type().is_integer()) {
    return Invalid("part ", v1::Ragged::Part_Name(part),
                   " needs an integer dtype such as int32, not ",
                   context.type().name);
  }
  TW_ASSIGN_OR_RETURN(Sequences tokens, Sequences::Read(*lengths, context));
  // Finding a token's sequence is a binary search.
  context.compiled.cost = {.per_element = 20e-9, .per_run = 200e-9};
  switch (part) {
    case v1::Ragged::OFFSETS:
      return OffsetsPart(context, std::move(tokens));
    case v1::Ragged::SEGMENTS:
      return SegmentsPart(context, std::move(tokens));
    case v1::Ragged::POSITIONS:
      return PositionsPart(context, std::move(tokens));
    case v1::Ragged::MASK:
      return MaskPart(context, std::move(tokens));
    case v1::Ragged::BLOCK_TABLE:
      return BlockTablePart(context, tokens);
    case v1::Ragged::SLOTS:
      return SlotsPart(context, std::move(tokens));
    default:
      return LastPagePart(context, std::move(tokens));
  }
}

}  // namespace tensorwell
