#include "core/formula/graph.h"

#include <algorithm>
#include <cmath>

#include "core/base/details.h"
#include "core/formula/refusal.h"
#include "core/tensor/element.h"

namespace tensorwell::formula {
namespace {

// PyTorch's rule: a float goes before an integer, a tensor before a bare
// number, and the wider dtype before the narrower.
const DTypeInfo& Promoted(const Traits& a, const Traits& b) {
  const auto order = [](const Traits& traits) {
    const DTypeInfo& type = *traits.type;
    return std::tuple(type.is_float(), type.kind != DTypeInfo::kBool,
                      !traits.literal, type.bits);
  };
  if (a.type == b.type || order(a) != order(b)) {
    return order(a) < order(b) ? *b.type : *a.type;
  }
  return InfoOf(a.type->is_float() ? v1::FLOAT32 : v1::INT64);
}

void SetSeeds(Primitive& primitive, absl::Span<const Expr> operands) {
  if (operands.empty()) return;
  const Primitive& first = operands.front().primitive();
  const Primitive& last = operands.back().primitive();
  primitive.signed_operand = first.chain < last.chain ? 0 : 1;
  primitive.seed_of_signs =
      primitive.signed_operand == 0 ? first.seed : last.seed;
  if (primitive.is_view) {
    primitive.seed = first.seed;
    primitive.chain = first.chain;
    return;
  }
  for (const Expr& operand : operands) {
    uint64_t state = primitive.seed * 3 + operand.primitive().seed;
    primitive.seed = NextWord(state);
    primitive.chain = std::max(primitive.chain, operand.primitive().chain);
  }
  if (primitive.rounded) ++primitive.chain;
}

class Constant final : public Primitive {
 public:
  explicit Constant(double value) : value_(value) {}

  Value Evaluate(const Box& box, absl::Span<const Value>,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, false);
    std::fill_n(out.exact, box.size(), value_);
    return out;
  }

 private:
  double value_;
};

class InputTensor final : public Primitive {
 public:
  InputTensor(const CompiledSpec& tensor, bool must_be_exact)
      : tensor_(tensor), must_be_exact_(must_be_exact) {}

  Value Evaluate(const Box& box, absl::Span<const Value>,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, false);
    const Value raw = workspace.Doubles(box.size());
    auto* const bytes = reinterpret_cast<std::byte*>(raw.exact);
    tensor_.filler->Fill(box.RunsIn(shape), bytes);
    const absl::Span<double> numbers(out.exact, box.size());
    LoadDoubles(bytes, *tensor_.type, numbers);
    if (must_be_exact_ && tensor_.type->is_integer() &&
        tensor_.type->bits == 64) {
      std::ranges::for_each(numbers, CheckExactInteger);
    }
    return out;
  }

  double Work(const Box& box) const override {
    const auto count =
        static_cast<double>(std::max(box.size(), tensor_.grain_size));
    return count * (1 + tensor_.terms / 16) + 10 * Runs(box);
  }

  double ScratchBytes(const Box& box) const override {
    return static_cast<double>(box.size() * sizeof(double) +
                               tensor_.WorkingBytes(box.size())) +
           2 * sizeof(Run) * Runs(box);
  }

 private:
  double Runs(const Box& box) const {
    int64_t length = 1;
    for (int axis = box.rank(); axis-- > 0;) {
      length *= box.extent[axis];
      if (box.extent[axis] != shape[axis]) break;
    }
    return static_cast<double>(box.size()) / static_cast<double>(length);
  }

  const CompiledSpec& tensor_;
  bool must_be_exact_;
};

Traits TraitsOfGiven(const CompiledSpec& tensor) {
  if (!tensor.type->is_real()) {
    Refuse("a formula takes no ", tensor.type->name,
           "; give the real and imaginary parts as a last axis of 2");
  }
  return Traits::Of(*tensor.type);
}

}  // namespace

Traits Traits::Of(const DTypeInfo& type) {
  return {.type = &type,
          .held_by = FormatsHolding(type),
          .is_whole = !type.is_float(),
          .is_float8 =
              type.is_float() && type.bits <= 8 && !type.is_exponent_only()};
}

Traits Traits::Either(const Traits& a, const Traits& b) {
  return {.type = &Promoted(a, b),
          .held_by = static_cast<Formats>(a.held_by & b.held_by),
          .is_whole = a.is_whole && b.is_whole,
          .is_float8 = (a.is_float8 || a.literal) &&
                       (b.is_float8 || b.literal) && !(a.literal && b.literal)};
}

Traits Traits::Computed() const {
  const bool computes = type->is_float() && type->bits >= 16;
  return {.type = computes ? type : &InfoOf(v1::FLOAT32),
          .held_by = kFloat32.bit};
}

const Primitive& Expr::primitive() const { return *graph->program()[place]; }

int Expr::Axis(int64_t axis) const {
  if (axis < -rank() || axis >= rank()) {
    Refuse("shape ", FormatShape(shape()), " has no axis ", axis);
  }
  return static_cast<int>(axis < 0 ? axis + rank() : axis);
}

Expr Graph::Add(std::unique_ptr<Primitive> primitive, Shape shape,
                absl::Span<const Expr> operands, const Traits& traits) {
  CheckShape(shape);
  if (std::ssize(program_) == kMostPrimitives) {
    throw Refusal{OverLimit("the formula comes to more than ", kMostPrimitives,
                            " operations; check a smaller part of it")};
  }
  // A view has a number for each pair of its own and its operand's axes.
  bytes_ += 384;
  for (const Expr& operand : operands) {
    bytes_ += 128 + 8 * (std::ssize(shape) + 3) * operand.rank();
  }
  if (bytes_ > most_bytes_) {
    throw Refusal{PastLimit("--max-memory-bytes",
                            "the formula takes too much memory to prepare; "
                            "check a smaller part of it, or ")};
  }
  if (Box::Whole(shape).size() == 0) {
    primitive = std::make_unique<Constant>(0);
    operands = {};
  }
  primitive->shape = std::move(shape);
  for (const Expr& operand : operands) {
    primitive->operands.push_back(operand.place);
    primitive->rounded |= operand.primitive().rounded;
  }
  SetSeeds(*primitive, operands);
  program_.push_back(std::move(primitive));
  return {this, static_cast<int>(program_.size()) - 1, traits};
}

Expr Graph::Input(const CompiledSpec& tensor) {
  return Add(std::make_unique<InputTensor>(tensor, /*must_be_exact=*/true),
             tensor.shape, {}, TraitsOfGiven(tensor));
}

Expr Graph::Actual(const CompiledSpec& tensor, const Shape& shape) {
  return Add(std::make_unique<InputTensor>(tensor, /*must_be_exact=*/false),
             shape, {}, TraitsOfGiven(tensor));
}

Expr Graph::Number(double value) {
  const bool is_whole = value == std::trunc(value) && std::abs(value) < 0x1p53;
  return Add(std::make_unique<Constant>(value), {}, {},
             {.type = &InfoOf(is_whole ? v1::INT64 : v1::FLOAT32),
              .held_by = FormatsHolding(value),
              .is_whole = is_whole,
              .literal = value});
}

void CheckShape(ShapeView shape) {
  OrRefuse(ElementCount(shape));
  int64_t count = 1;
  for (const int64_t extent : shape) count *= std::max<int64_t>(extent, 1);
  if (count > Graph::kMostElements) {
    throw Refusal{OverLimit("shape ", FormatShape(shape),
                            " is past a formula's limit of 2^40 elements")};
  }
}

Shape CommonShape(ShapeView a, ShapeView b) {
  const ShapeView shorter = a.size() < b.size() ? a : b;
  const ShapeView longer = a.size() < b.size() ? b : a;
  Shape common(longer.begin(), longer.end());
  auto extent = common.end() - std::ssize(shorter);
  for (const int64_t other : shorter) {
    if (*extent == 1) *extent = other;
    if (other != 1 && other != *extent) {
      Refuse("shapes ", FormatShape(a), " and ", FormatShape(b),
             " do not broadcast");
    }
    ++extent;
  }
  return common;
}

void CheckExactInteger(double value) {
  if (std::isfinite(value) && std::abs(value) >= 0x1p53) {
    Refuse("an integer reaches ", value,
           ", and a formula's must stay below 2^53");
  }
}

}  // namespace tensorwell::formula
