// convert: another tensor's elements, each rounded once to this dtype.
#include <algorithm>

#include "core/base/status.h"
#include "core/fill/complex.h"
#include "core/fill/derived/conversion.h"
#include "core/fill/derived/derivation.h"
#include "core/fill/derived/dyadic.h"
#include "core/fill/derived/strategies.h"
#include "core/fill/store.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

// From a real dtype to a real one, or from a complex dtype to a complex one.
class ConvertFiller final : public DerivedFiller {
 public:
  ConvertFiller(const FillContext& context, const CompiledSpec& source)
      : DerivedFiller(context),
        source_(source.filler),
        from_(PartOf(*source.type)),
        to_(PartOf(type())) {}

 private:
  void Derive(const Block& block, std::byte* out) const override {
    alignas(64) std::byte raw[2 * sizeof(double) * kBlockSize];
    source_->Fill(block.runs, raw);
    const size_t count = block.size;
    for (int part = 0; part < type().parts(); ++part) {
      ConvertNumbers(raw + part * count * from_.type().size, count,
                     out + part * count * to_.size);
    }
  }

  void ConvertNumbers(const std::byte* in, size_t count, std::byte* out) const {
    const DTypeInfo& from = from_.type();
    const bool outgrows_double = from.is_integer() && from.bits == 64;
    if (outgrows_double && !to_.is_float()) return Saturate(in, count, out);
    BlockArray<double> values;
    if (outgrows_double) {
      for (size_t k = 0; k < count; ++k) {
        values[k] = Dyadic::Of(in + k * from.size, from).ToRoundTo(to_);
      }
    } else {
      from_.Load(in, values.first(count));
    }
    StoreConverted(values.first(count), to_, out);
  }

  void Saturate(const std::byte* in, size_t count, std::byte* out) const {
    const DTypeInfo& from = from_.type();
    const absl::int128 min = to_.min_integer();
    const absl::int128 max = to_.max_integer();
    BlockArray<uint64_t> values;
    for (size_t k = 0; k < count; ++k) {
      values[k] = absl::Int128Low64(
          std::clamp(LoadInteger(in + k * from.size, from), min, max));
    }
    StoreIntegers(values.first(count), to_, out);
  }

  FillerPtr source_;
  DoubleLoader from_;
  const DTypeInfo& to_;
};

}  // namespace

absl::StatusOr<FillerPtr> CompileConvert(const FillContext& context) {
  TW_ASSIGN_OR_RETURN(const Operand* of, RequiredOperand(context, "of"));
  const DTypeInfo& from = *of->tensor.type;
  if (from.is_real() && !context.type().is_real()) {
    return CompileRealOnly(CompileConvert, context);
  }
  if (!from.is_real() && context.type().is_real()) {
    return Invalid(context.type().name, " would lose the imaginary parts of ",
                   from.name, "; convert to a complex dtype");
  }
  TW_RETURN_IF_ERROR(SetDerivedShape(context, of->tensor.shape));
  TW_RETURN_IF_ERROR(ChargeFor(*of, {}, context));
  return std::make_shared<ConvertFiller>(context, of->tensor);
}

}  // namespace tensorwell
