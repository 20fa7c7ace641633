#include "client/cli/operand_flags.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "client/cli/input.h"
#include "client/cli/message_flags.h"
#include "client/cli/proto_comments.h"
#include "client/cli/spec_flags.h"
#include "core/tensor/operand_field.h"

namespace tensorwell::cli {
namespace {

// More than one request can carry.
constexpr int64_t kMaxWholeOperandBytes = int64_t{1} << 30;

std::string FileFlagOf(const OperandField& field) {
  return "--" + KebabCase(field.descriptor().name());
}

absl::Status CheckOneFormIsGiven(const OperandField& field,
                                 const Arguments& arguments) {
  std::vector<std::string> forms = {FileFlagOf(field),
                                    FileFlagOf(field) + "-spec"};
  if (const auto* oneof = field.descriptor().real_containing_oneof()) {
    forms.clear();
    for (int i = 0; i < oneof->field_count(); ++i) {
      forms.push_back("--" + KebabCase(oneof->field(i)->name()));
    }
  }
  const auto is_given = [&](const std::string& flag) {
    return arguments.Has(flag);
  };
  if (std::ranges::count_if(forms, is_given) <= 1) return absl::OkStatus();
  return Invalid("give just one of ",
                 absl::StrJoin(forms.begin(), forms.end() - 1, ", "), " and ",
                 forms.back());
}

// `text` is a path, or the elements themselves in JSON's nested lists.
absl::StatusOr<TensorSource> OpenOperand(const OperandField& field,
                                         const std::string& text) {
  // Probabilities in text are read as floats, even if all are whole numbers.
  const std::optional<Format> format = FormatOfPath(text);
  const bool raw = format && CodecOf(*format).needs_dtype;
  const DType dtype =
      field.takes_windows() && !raw ? v1::FLOAT64 : v1::DTYPE_UNSPECIFIED;
  if (!text.starts_with('[') || !text.ends_with(']'))
    return OpenTensorSource(
        text, {.dtype = dtype, .in_order = !field.takes_windows()});
  const auto reader =
      ReadTensor(MemorySource(text), {.format = Format::kJson, .dtype = dtype});
  TW_RETURN_IF_ERROR(InContext(FileFlagOf(field), reader.status()));
  return SourceOf(*reader);
}

v1::Tensor WithoutElements(const TensorSource& source) {
  v1::Tensor tensor;
  tensor.mutable_shape()->Assign(source.shape.begin(), source.shape.end());
  tensor.set_dtype(source.dtype);
  return tensor;
}

absl::Status SetWholeOperand(const OperandField& field,
                             const TensorSource& source, v1::TensorSpec& spec) {
  TW_ASSIGN_OR_RETURN(const int64_t size,
                      ByteSize(source.shape, InfoOf(source.dtype).size));
  if (size > kMaxWholeOperandBytes) {
    return Invalid(FileFlagOf(field), " of more than 1 GiB ",
                   field.takes_windows() ? "work only with `fill`"
                                         : "cannot be sent; give a spec");
  }
  auto& params = *MutableStrategyParams(spec);
  field.set_window_offset(params, std::nullopt);
  v1::Tensor& tensor = field.mutable_tensor(params) = WithoutElements(source);
  if (size == 0) return absl::OkStatus();
  std::string& data = *tensor.mutable_data();
  data.resize(size);
  return source.read(0,
                     {reinterpret_cast<std::byte*>(data.data()), data.size()});
}

}  // namespace

v1::TensorSpec SpecInput::Outline() const {
  v1::TensorSpec outline = spec;
  if (windowed) {
    const OperandField field = *OperandField::WindowedIn(spec);
    auto& params = *MutableStrategyParams(outline);
    field.mutable_tensor(params) = WithoutElements(*windowed);
    field.set_window_offset(params, 0);
  }
  return outline;
}

absl::StatusOr<v1::TensorSpec> SpecInput::Whole() const {
  v1::TensorSpec whole = spec;
  if (windowed) {
    TW_RETURN_IF_ERROR(
        SetWholeOperand(*OperandField::WindowedIn(spec), *windowed, whole));
  }
  return whole;
}

void AddOperandFlags(const google::protobuf::Descriptor& strategy,
                     std::vector<Flag>& flags) {
  for (const OperandField& field : OperandField::AllOf(strategy)) {
    const std::string name = FileFlagOf(field);
    // The client sets a window's offset itself.
    std::erase_if(
        flags, [&](const Flag& flag) { return flag.name == name + "-offset"; });
    flags.push_back({.name = name,
                     .value = "FILE",
                     .help = CommentOf(field.descriptor()),
                     .repeated = field.is_list()});
    flags.push_back({.name = name + "-spec",
                     .value = "SPEC",
                     .help = "The same, generated from a spec.",
                     .repeated = field.is_list()});
  }
}

absl::Status ReadOperandFlags(const Arguments& arguments, SpecInput& input) {
  auto* params = MutableStrategyParams(input.spec);
  if (params == nullptr) return absl::OkStatus();
  for (const OperandField& field :
       OperandField::AllOf(*params->GetDescriptor())) {
    TW_RETURN_IF_ERROR(CheckOneFormIsGiven(field, arguments));
    const std::string flag = FileFlagOf(field);
    if (field.is_list() &&
        (arguments.Has(flag) || arguments.Has(flag + "-spec"))) {
      params->GetReflection()->ClearField(params, &field.descriptor());
    }
    const auto next = [&] {
      return field.is_list() ? field.Append(*params) : field;
    };
    for (const std::string& text : arguments.All(flag + "-spec")) {
      absl::StatusOr<v1::TensorSpec> spec = ReadSpec(text);
      TW_RETURN_IF_ERROR(InContext(flag + "-spec", spec.status()));
      next().mutable_spec(*params) = *std::move(spec);
    }
    for (const std::string& text : arguments.All(flag)) {
      TW_ASSIGN_OR_RETURN(TensorSource source, OpenOperand(field, text));
      if (field.takes_windows()) {
        input.windowed = std::move(source);
      } else {
        TW_RETURN_IF_ERROR(SetWholeOperand(next(), source, input.spec));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorwell::cli
