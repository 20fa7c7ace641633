#include "client/cli/spec_flags.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/cli/fixed_sum.h"
#include "client/cli/input.h"
#include "client/cli/message_flags.h"
#include "client/cli/proto_comments.h"
#include "client/cli/values.h"
#include "client/cpp/parse.h"
#include "client/json/strict_json.h"
#include "core/base/text.h"

namespace tensorwell::cli {
namespace {

using google::protobuf::FieldDescriptor;

constexpr char kGroup[] = "Tensor";

std::vector<const FieldDescriptor*> StrategyFields() {
  const auto& oneof =
      *v1::TensorSpec::descriptor()->FindOneofByName("strategy");
  std::vector<const FieldDescriptor*> fields(oneof.field_count());
  for (int i = 0; i < oneof.field_count(); ++i) fields[i] = oneof.field(i);
  return fields;
}

std::vector<Variant> MakeStrategyVariants() {
  std::vector<Variant> variants = {
      {"default",
       "Floats in [0, 1); integers and bools over the whole dtype."}};
  for (const FieldDescriptor* field : StrategyFields()) {
    Variant& variant = variants.emplace_back(
        Variant{KebabCase(field->name()), CommentOf(*field),
                MessageFlags(*field->message_type())});
    AddOperandFlags(*field->message_type(), variant.flags);
  }
  return variants;
}

const std::vector<Variant>& StrategyVariants() {
  static const auto* const variants = new auto(MakeStrategyVariants());
  return *variants;
}

// The flags that go with a strategy wherever one is written.
std::vector<Flag> StreamFlags() {
  return {{.name = "--seed",
           .value = "N",
           .help = "Selects the random stream. Default 0.",
           .group = kGroup},
          {.name = "--specials",
           .value = "RATE",
           .help = "Replace this share of the elements with hard values: NaN, "
                   "infinities, zeros, subnormals and extremes.",
           .group = kGroup},
          {.name = "--special-values",
           .value = "X,...",
           .help = "The values for --specials to choose from instead.",
           .group = kGroup}};
}

absl::Status SetSpecialValues(absl::string_view list, v1::Specials& specials) {
  TW_ASSIGN_OR_RETURN(const auto items, SplitList(list));
  if (items.empty()) return Invalid("give at least one value");
  specials.clear_values();
  specials.clear_values_int();
  specials.clear_values_uint();
  for (const absl::string_view item : items) {
    TW_ASSIGN_OR_RETURN(const Number number, ParseNumber(item));
    const std::optional<absl::int128>& exact = number.exact();
    if (!exact || std::abs(number.real()) < 0x1p53) {
      specials.add_values(number.real());
    } else if (*exact <= INT64_MAX) {
      specials.add_values_int(static_cast<int64_t>(*exact));
    } else {
      specials.add_values_uint(static_cast<uint64_t>(*exact));
    }
  }
  return absl::OkStatus();
}

absl::Status ReadSpecials(const Arguments& arguments, v1::TensorSpec& spec) {
  if (arguments.Has("--specials")) {
    TW_ASSIGN_OR_RETURN(
        const Number rate,
        arguments.Parse("--specials", ParseNumber, Number::Plain(0)));
    spec.mutable_specials()->set_rate(rate.real());
  }
  if (!arguments.Has("--special-values")) return absl::OkStatus();
  if (!spec.has_specials()) {
    return Invalid("--special-values needs --specials RATE");
  }
  return InContext("--special-values",
                   SetSpecialValues(arguments.Get("--special-values"),
                                    *spec.mutable_specials()));
}

absl::Status ReadStrategy(const Arguments& arguments, SpecInput& input) {
  v1::TensorSpec& spec = input.spec;
  if (arguments.variant == "default") spec.clear_strategy();
  for (const FieldDescriptor* field : StrategyFields()) {
    if (KebabCase(field->name()) != arguments.variant) continue;
    TW_RETURN_IF_ERROR(ReadMessageFlags(
        arguments,
        *v1::TensorSpec::GetReflection()->MutableMessage(&spec, field)));
  }
  TW_RETURN_IF_ERROR(ReadOperandFlags(arguments, input));
  return ReadSpecials(arguments, spec);
}

}  // namespace

void AddSpecFlags(Command& command) {
  std::vector<Flag> flags = {
      {.name = "--shape",
       .value = "N,...",
       .help = "Extents, such as 1024,768 or 1e6. Default: a scalar, or what "
               "follows from the operands."},
      {.name = "--dtype",
       .value = "NAME",
       .help = absl::StrCat("One of ", DTypeNames(),
                            ". Default float32, or int64 for ids and counts.")},
      {.name = "--name",
       .value = "TEXT",
       .help = "Selects the stream too, and names the tensor in a file."}};
  std::ranges::copy(StreamFlags(), std::back_inserter(flags));
  flags.push_back({.name = "--spec",
                   .value = "SPEC",
                   .help =
                       "A whole spec: JSON, a file of it, or - for standard "
                       "input. Other flags replace its fields."});
  for (Flag& flag : flags) flag.group = kGroup;
  command.flags.insert(command.flags.begin(), flags.begin(), flags.end());
  command.variants = StrategyVariants();
}

absl::StatusOr<SpecInput> ReadSpecInput(const Arguments& arguments) {
  if (arguments.variant.empty() && !arguments.Has("--spec") &&
      !arguments.Has("--shape")) {
    return Invalid("say which tensor, such as `normal --shape 2,3`, or give ",
                   "--spec; --help lists the strategies");
  }
  SpecInput input;
  v1::TensorSpec& spec = input.spec;
  TW_ASSIGN_OR_RETURN(spec, arguments.Parse("--spec", ReadSpec));
  TW_ASSIGN_OR_RETURN(const Shape shape, arguments.Parse("--shape", ParseShape,
                                                         {spec.shape().begin(),
                                                          spec.shape().end()}));
  spec.mutable_shape()->Assign(shape.begin(), shape.end());
  TW_ASSIGN_OR_RETURN(const DType dtype,
                      arguments.Parse("--dtype", ParseDType, spec.dtype()));
  spec.set_dtype(dtype == v1::DTYPE_UNSPECIFIED && AsksForSumOfFloats(arguments)
                     ? v1::FLOAT32
                     : dtype);
  TW_ASSIGN_OR_RETURN(const uint64_t seed,
                      arguments.Parse("--seed", ParseUint64, spec.seed()));
  spec.set_seed(seed);
  spec.set_name(arguments.Get("--name", spec.name()));
  TW_RETURN_IF_ERROR(CheckUtf8("--name", spec.name()));
  TW_RETURN_IF_ERROR(ReadStrategy(arguments, input));
  return input;
}

absl::StatusOr<v1::TensorSpec> ReadSpecFlags(const Arguments& arguments) {
  TW_ASSIGN_OR_RETURN(const SpecInput input, ReadSpecInput(arguments));
  return input.Whole();
}

absl::StatusOr<v1::TensorSpec> ReadSpec(absl::string_view json_or_path) {
  if (absl::StartsWith(absl::StripAsciiWhitespace(json_or_path), "{")) {
    return ParseSpec(json_or_path);
  }
  TW_ASSIGN_OR_RETURN(const std::string json, ReadTextFile(json_or_path));
  return ParseSpec(json);
}

absl::StatusOr<v1::Initializer> ParseInitializer(absl::string_view text) {
  const Command command = {.name = "a strategy",
                           .flags = StreamFlags(),
                           .variants = StrategyVariants()};
  TW_ASSIGN_OR_RETURN(const Arguments arguments,
                      ParseArguments(command, std::string(text)));
  if (arguments.variant.empty()) {
    return Invalid(Quote(text),
                   " names no strategy, as 'normal --std 0.02' does");
  }
  SpecInput input;
  TW_RETURN_IF_ERROR(ReadStrategy(arguments, input));
  v1::Initializer initializer;
  TW_ASSIGN_OR_RETURN(*initializer.mutable_spec(), input.Whole());
  if (arguments.Has("--seed")) {
    TW_ASSIGN_OR_RETURN(const uint64_t seed,
                        arguments.Parse("--seed", ParseUint64));
    initializer.set_seed(seed);
  }
  return initializer;
}

}  // namespace tensorwell::cli
