// What the strategies that read operands have in common.
#ifndef TENSORWELL_CORE_FILL_DERIVED_DERIVATION_H_
#define TENSORWELL_CORE_FILL_DERIVED_DERIVATION_H_

#include <cstddef>
#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/fill/block_filler.h"
#include "core/fill/strategy.h"

namespace tensorwell {

// Null if the strategy was not given that operand.
const Operand* FindOperand(const FillContext& context, absl::string_view name);

absl::StatusOr<const Operand*> RequiredOperand(const FillContext& context,
                                               absl::string_view name);

absl::Status CheckOperandsAreReal(const FillContext& context);

// Gives the spec the shape that follows from its operands, and refuses one that
// states another.
absl::Status SetDerivedShape(const FillContext& context, const Shape& shape);

// How a strategy reads an operand while its own elements are made in order.
struct ReadPattern {
  // Elements of the operand that go into one element.
  int64_t fan_in = 1;
  // The share of those that have to be read anew for the next element.
  double fresh = 1;
  // How many it reads in a row before it jumps.
  int64_t run = kBlockSize;
  // The length of the stretch of the operand in which it jumps back and forth.
  int64_t stretch = 1;
};

// Adds the cost of reading `operand` to the spec, which has its shape. Refuses
// a pattern that would make the same large matrices over and over.
absl::Status ChargeFor(const Operand& operand, ReadPattern pattern,
                       const FillContext& context);

// A block can be slow, since operands nest, so this gives up between blocks
// once the call is cancelled.
class DerivedFiller : public BlockFiller {
 protected:
  explicit DerivedFiller(const FillContext& context)
      : BlockFiller(context.type().size),
        type_(context.type()),
        cancelled_(context.options.cancelled) {}

  const DTypeInfo& type() const { return type_; }

 private:
  void FillBlock(const Block& block, std::byte* out) const final;
  virtual void Derive(const Block& block, std::byte* out) const = 0;

  const DTypeInfo& type_;
  std::function<bool()> cancelled_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_DERIVED_DERIVATION_H_
