// Quantised groups that a client read from a graph.
#include <algorithm>
#include <cmath>

#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/plan/realistic/schemes.h"

namespace tensorwell::realistic {
namespace {

absl::Status CheckQuantizedPart(const v1::ModelTensor& tensor) {
  const v1::QuantizedPart& part = tensor.use().quantized();
  const DTypeInfo* type = FindDType(tensor.dtype());
  if (type == nullptr || !(type->is_float() || type->is_integer())) {
    return Invalid(
        "a part of a quantised group needs an integer or float dtype");
  }
  if (!HasUnpackableShape(tensor))
    return OverLimit(
        "a part of a quantised group may have 2^56 elements at most");
  if (part.bits() != 0 &&
      (!IsPackableWidth(part.bits()) || !type->is_integer() ||
       type->bits < std::max(part.bits(), 8))) {
    return Invalid(
        "bits (", part.bits(),
        ") must be 2, 4 or 8, in an integer dtype of 8 bits or more");
  }
  if (!(std::abs(part.zero()) <= 0x1p32) ||
      (part.has_scale() && !(part.scale() >= 1e-30 && part.scale() <= 1e30))) {
    return Invalid(
        "zero must be within 2^32 of 0, and scale from 1e-30 to 1e30");
  }
  return absl::OkStatus();
}

absl::StatusOr<QuantizedGroup::Part> Join(const v1::ModelTensor& tensor,
                                          QuantizedGroup& group) {
  TW_RETURN_IF_ERROR(CheckQuantizedPart(tensor));
  const v1::QuantizedPart& part = tensor.use().quantized();
  const auto take =
      [&](const v1::ModelTensor*& place,
          QuantizedGroup::Part taken) -> absl::StatusOr<QuantizedGroup::Part> {
    if (place != nullptr) {
      return Invalid("group ", Quote(part.group()), " has its ",
                     v1::QuantizedPart::Kind_Name(part.kind()), " in ",
                     Quote(place->name()), " already");
    }
    place = &tensor;
    return taken;
  };
  switch (part.kind()) {
    case v1::QuantizedPart::CODES:
      // ONNX Runtime's quantisers add this to the name of a weight.
      group.float_name =
          std::string(absl::StripSuffix(tensor.name(), "_quantized"));
      group.float_shape.assign(tensor.shape().begin(), tensor.shape().end());
      group.bits = part.bits();
      group.is_packed = part.bits() > 0;
      group.zero = part.zero();
      group.scale = part.has_scale() ? part.scale() : 1;
      return take(group.codes, QuantizedGroup::Part::kCodes);
    case v1::QuantizedPart::SCALES:
      return take(group.scales, QuantizedGroup::Part::kScales);
    case v1::QuantizedPart::ZEROS:
      // Some operators need the zero points of all channels to be equal.
      group.zeros_vary = part.bits() > 0;
      return take(group.zeros, QuantizedGroup::Part::kZeros);
    default:
      return Invalid(
          "a part of a quantised group needs a kind: CODES, SCALES or ZEROS");
  }
}

}  // namespace

absl::Status FindGroupsByUse(const v1::ModelPlan& model,
                             GroupMembers& members) {
  absl::flat_hash_map<absl::string_view, std::shared_ptr<QuantizedGroup>>
      groups;
  for (const v1::ModelTensor& tensor : model.tensors()) {
    if (!tensor.use().has_quantized()) continue;
    auto& group = groups[tensor.use().quantized().group()];
    if (group == nullptr) {
      group = std::make_shared<QuantizedGroup>();
      group->scheme = "quantised";
    }
    const auto part = Join(tensor, *group);
    TW_RETURN_IF_ERROR(
        InContext("tensor " + Quote(tensor.name()), part.status()));
    members[&tensor] = {group, *part};
  }
  return absl::OkStatus();
}

}  // namespace tensorwell::realistic
