#include "core/formula/lowering.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "core/formula/graph.h"
#include "core/formula/operators/elementwise.h"
#include "core/formula/operators/operator.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

// Runs `step`, and says of a refusal where it arose.
template <typename Step>
auto Within(const v1::FormulaNode& node, Step step) {
  try {
    return step();
  } catch (Refusal& refusal) {
    refusal.status = InContext(
        absl::StrCat("node ", Quote(node.name()), ", ", Quote(node.op())),
        refusal.status);
    throw;
  }
}

// Null if the node states none.
const DTypeInfo* StatedType(const v1::FormulaNode& node) {
  if (node.dtype() == v1::DTYPE_UNSPECIFIED) return nullptr;
  const DTypeInfo* type = FindDType(node.dtype());
  if (type == nullptr) Refuse("dtype ", node.dtype(), " is unknown");
  return type;
}

bool IsHalf(const DTypeInfo* type) {
  return type != nullptr && type->is_float() && type->bits == 16;
}

// Whether a node only moves its arguments, or casts them to 16 bits or more.
bool PassesOn(const v1::FormulaNode& node) {
  const DTypeInfo* type = StatedType(node);
  return FindOperator(node.op()).only_moves &&
         (type == nullptr || (type->is_float() && type->bits >= 16));
}

void CheckFields(const v1::FormulaNode& node, const Operator& row) {
  if (node.args_size() < row.arity.least || node.args_size() > row.arity.most) {
    Refuse("it takes ", row.arity.least,
           row.arity.most == row.arity.least ? ""
           : row.arity.most == Operator::kAny
               ? " or more"
               : absl::StrCat(" to ", row.arity.most),
           " args, not ", node.args_size());
  }
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  v1::FormulaNode::GetReflection()->ListFields(node, &fields);
  const std::vector<absl::string_view> taken = absl::StrSplit(row.fields, ' ');
  for (const auto* field : fields) {
    if (field->number() > v1::FormulaNode::kDtypeFieldNumber &&
        std::ranges::count(taken, absl::string_view(field->name())) == 0) {
      Refuse("it has no field ", field->name(),
             row.fields.empty() ? "" : "; it takes ", row.fields);
    }
  }
}

// The inputs of a formula and then its nodes, by number, with who reads what.
class Wiring {
 public:
  Wiring(const v1::Formula& formula, absl::Span<const CompiledSpec> inputs,
         bool is_fused)
      : formula_(formula), inputs_(inputs), is_data_(inputs.size(), true) {
    if (formula.results().empty()) {
      Refuse(R"(it needs results, such as [{"actual":"got","expected":"y"}])");
    }
    for (const v1::Formula::Input& input : formula.inputs())
      Define(input.name());
    // For each value, the 16-bit float that it was last held in, if it has only
    // been moved or widened since.
    std::vector<const DTypeInfo*> held_in(inputs.size());
    for (const v1::FormulaNode& node : formula.nodes()) {
      Within(node, [&] {
        CheckFields(node, FindOperator(node.op()));
        const DTypeInfo* const type = StatedType(node);
        std::vector<int>& numbers = args.emplace_back();
        for (const std::string& name : node.args())
          numbers.push_back(Find(name));
        Define(node.name());
        is_data_.push_back(PassesOn(node) &&
                           std::ranges::all_of(numbers, [&](int arg) -> bool {
                             return is_data_[arg];
                           }));
        const bool moves_one = PassesOn(node) && numbers.size() == 1;
        held_in.push_back(IsHalf(type) ? type
                          : moves_one  ? held_in[numbers[0]]
                                       : nullptr);
      });
    }
    for (const v1::Formula::Result& result : formula.results()) {
      const int actual = Find(result.actual());
      const int expected = Find(result.expected());
      if (!IsInput(actual)) {
        Refuse("the actual result ", Quote(result.actual()),
               " must be an input");
      }
      const DTypeInfo* type = inputs[actual].type;
      // A fused kernel rounds what it computes only to its own result's dtype.
      if (type->is_float() && type->bits > 16 && held_in[expected] != nullptr &&
          (!is_fused || is_data_[expected])) {
        type = held_in[expected];
      }
      results.push_back({actual, expected, type});
    }
  }

  bool IsInput(int number) const { return number < std::ssize(inputs_); }
  int NumberOfNode(int node) const { return formula_.inputs_size() + node; }

  // The dtypes of the inputs that the computation reads.
  std::vector<const DTypeInfo*> InputTypes() const {
    std::vector<const DTypeInfo*> types;
    const auto note = [&](int number) {
      if (IsInput(number) &&
          std::ranges::count(types, inputs_[number].type) == 0) {
        types.push_back(inputs_[number].type);
      }
    };
    for (const std::vector<int>& numbers : args) {
      std::ranges::for_each(numbers, note);
    }
    for (const Result& result : results) note(result.expected);
    return types;
  }

  // Whether some float64 is computed with or given back, and no narrower float.
  bool IsAllFloat64() const {
    bool wide = false;
    bool narrow = false;
    const auto note = [&](const DTypeInfo* type) {
      if (type->is_float()) (type->bits == 64 ? wide : narrow) = true;
    };
    for (int k = 0; k < formula_.nodes_size(); ++k) {
      if (const DTypeInfo* type = StatedType(formula_.nodes(k))) {
        note(type);
        continue;
      }
      for (const int number : args[k]) {
        if (IsInput(number)) note(inputs_[number].type);
      }
    }
    for (const Result& result : results) note(inputs_[result.actual].type);
    return wide && !narrow;
  }

  // For each value that is only moved into results of one format, that format.
  // Rounding to it is the result's own, for which the verdict allows exactly.
  std::vector<const Format*> FinalFormats() const {
    std::vector<std::optional<const Format*>> uses(numbers_.size());
    const auto note = [&](int number, const Format* format) {
      uses[number] = uses[number].value_or(format) == format ? format : nullptr;
    };
    for (const Result& result : results) {
      note(result.expected, FormatOf(*result.last_type));
    }
    std::vector<const Format*> formats(uses.size());
    for (int k = formula_.nodes_size(); k-- > 0;) {
      const v1::FormulaNode& node = formula_.nodes(k);
      if (!uses[NumberOfNode(k)]) continue;
      const Format* const format = formats[NumberOfNode(k)] =
          *uses[NumberOfNode(k)];
      for (const int arg : args[k])
        note(arg, PassesOn(node) ? format : nullptr);
    }
    return formats;
  }

  // For each value, whether it is a cast to 16 bits that a kernel must make,
  // where it may skip any other. One is the high part of a split, whose
  // difference from its argument is taken. The other leads straight from an
  // input to a result, and so is what is tested.
  std::vector<bool> RequiredCasts(
      absl::Span<const Format* const> final_formats) const {
    std::vector<bool> is_required(numbers_.size());
    for (int k = 0; k < formula_.nodes_size(); ++k) {
      const int number = NumberOfNode(k);
      is_required[number] = is_data_[number] &&
                            final_formats[number] != nullptr &&
                            CastFrom(number, 16);
      if (formula_.nodes(k).op() != "sub") continue;
      for (const int side : {0, 1}) {
        const int part = CastFrom(args[k][side], 32).value_or(args[k][side]);
        if (CastFrom(part, 16) == args[k][1 - side]) is_required[part] = true;
      }
    }
    return is_required;
  }

  struct Result {
    int actual;
    int expected;
    // The dtype of its last rounding: that of `actual`, unless the reference
    // ends as `y.bfloat16().float()` does.
    const DTypeInfo* last_type;
  };

  std::vector<std::vector<int>> args;  // Of each node.
  std::vector<Result> results;

 private:
  // The argument of a value that is a cast to a float of so many bits.
  std::optional<int> CastFrom(int number, int bits) const {
    if (IsInput(number)) return std::nullopt;
    const int k = number - formula_.inputs_size();
    const DTypeInfo* type = StatedType(formula_.nodes(k));
    const bool is_cast = formula_.nodes(k).op() == "cast" && type != nullptr &&
                         type->is_float() && type->bits == bits;
    return is_cast ? std::optional(args[k][0]) : std::nullopt;
  }

  void Define(absl::string_view name) {
    if (name.empty()) Refuse("every input and node needs a name");
    if (!numbers_.emplace(name, numbers_.size()).second) {
      Refuse("the name ", Quote(name), " is given twice");
    }
  }

  int Find(absl::string_view name) const {
    const auto found = numbers_.find(name);
    if (found == numbers_.end()) {
      Refuse("no input or earlier node is called ", Quote(name));
    }
    return found->second;
  }

  const v1::Formula& formula_;
  absl::Span<const CompiledSpec> inputs_;
  std::vector<bool> is_data_;  // Of each value: it is only inputs, passed on.
  absl::flat_hash_map<absl::string_view, int> numbers_;
};

// A node's value as the reference stores it, and as a kernel may.
Expr LowerNode(const Call& call, const Format* final_format, bool must_round) {
  const Precision& precision = call.graph.precision();
  const Operator& row = FindOperator(call.node.op());
  const DTypeInfo* const stated = StatedType(call.node);
  if (precision.rounding == v1::CheckOptions::EVERYWHERE) {
    call.graph.inner_format =
        IsHalf(stated) ? FormatOf(*stated) : precision.narrow;
  }
  Expr value = row.build(call);
  if (stated == nullptr && value.traits.literal) return value;
  const DTypeInfo& type = stated != nullptr ? *stated : *value.traits.type;
  const bool may_overflow = type.is_integer() && !row.only_moves;
  if (&type != value.traits.type || may_overflow) value = Cast(value, type);

  const Format* const format = FormatOf(type);
  const bool stays_wide = precision.rounding == v1::CheckOptions::FUSED &&
                          value.primitive().rounded;
  // PyTorch takes float64 to 16 bits by way of float32, and so rounds twice.
  if (IsHalf(&type) && (must_round || format == final_format))
    value = MayRound(value, &kFloat32);
  if (must_round) return Rounded(value, type);
  return format == final_format || stays_wide ? value : MayRound(value, format);
}

// Integers do not count: a mask of bytes says nothing of a kernel's precision.
bool HoldsFloatInput(const DTypeInfo& type,
                     absl::Span<const DTypeInfo* const> inputs) {
  return std::ranges::any_of(inputs, [&](const DTypeInfo* input) {
    return input->is_float() && Traits::Of(*input).IsHeldBy(FormatOf(type));
  });
}

}  // namespace

void CheckCounts(const v1::Formula& formula) {
  const auto check = [](int64_t count, absl::string_view what, int64_t most) {
    if (count <= most) return;
    throw Refusal{
        OverLimit("it has ", count, " ", what, ", past the limit of ", most)};
  };
  check(formula.inputs_size(), "inputs", 1 << 18);
  check(formula.nodes_size(), "nodes", 1 << 18);
  check(formula.results_size(), "results", 1 << 12);
  int64_t args = 0;
  for (const v1::FormulaNode& node : formula.nodes()) args += node.args_size();
  check(args, "args in all", 1 << 20);
}

Lowered Lower(const v1::Formula& formula, absl::Span<const CompiledSpec> inputs,
              const v1::CheckOptions& options, const CompileOptions& limits) {
  const Wiring wiring(formula, inputs,
                      options.rounding() == v1::CheckOptions::FUSED);
  const std::vector<const DTypeInfo*> types = wiring.InputTypes();
  const std::vector<const Format*> final_formats = wiring.FinalFormats();
  const std::vector<bool> required_casts = wiring.RequiredCasts(final_formats);
  const Precision precision =
      Precision::Of(options, types, wiring.IsAllFloat64());
  Graph graph(precision, limits.working_memory / 2);

  // An input enters where it is first read, so that it is not held before.
  std::vector<std::optional<Expr>> values(inputs.size());
  const auto value_of = [&](int number) {
    if (!values[number]) {
      const Expr input = graph.Input(inputs[number]);
      values[number] =
          precision.flushes && input.is_float()
              ? MayFlush(input, std::ldexp(1, input.traits.type->min_exponent))
              : input;
    }
    return *values[number];
  };
  for (int k = 0; k < formula.nodes_size(); ++k) {
    Poll(limits.cancelled);
    Call call = {graph, formula.nodes(k), {}};
    values.emplace_back(Within(call.node, [&] {
      for (const int arg : wiring.args[k]) call.args.push_back(value_of(arg));
      const int number = wiring.NumberOfNode(k);
      return LowerNode(call, final_formats[number], required_casts[number]);
    }));
  }

  std::vector<Target> targets;
  for (int k = 0; k < formula.results_size(); ++k) {
    const Expr expected = value_of(wiring.results[k].expected);
    const CompiledSpec& given = inputs[wiring.results[k].actual];
    const bool takes_shape =
        formula.results(k).flat() && given.elements == expected.size();
    const Expr actual =
        graph.Actual(given, takes_shape ? expected.shape() : given.shape);
    if (actual.shape() != expected.shape()) {
      Refuse(Quote(formula.results(k).actual()), " has shape ",
             FormatShape(actual.shape()), ", but should have ",
             FormatShape(expected.shape()));
    }
    const DTypeInfo* const last_type = wiring.results[k].last_type;
    targets.push_back(
        {.actual = actual.place,
         .expected = expected.place,
         .actual_type = actual.traits.type,
         .expected_type = expected.traits.type,
         .rounded_to = expected.traits.IsHeldBy(FormatOf(*last_type))
                           ? given.type
                           : last_type,
         .may_be_narrow = HoldsFloatInput(*given.type, types)});
  }
  const int64_t bytes = graph.bytes();
  return {precision, std::move(graph).Finish(), bytes, std::move(targets)};
}

}  // namespace tensorwell::formula
