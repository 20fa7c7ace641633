// The tensors that together store one quantised weight, and their values.
#ifndef TENSORWELL_CORE_PLAN_REALISTIC_QUANTIZED_GROUP_H_
#define TENSORWELL_CORE_PLAN_REALISTIC_QUANTIZED_GROUP_H_

#include <cstdint>
#include <optional>
#include <string>

#include "core/plan/realistic/targets.h"
#include "core/plan/spec_builders.h"

namespace tensorwell::realistic {

// The group stands for (code - zero) * scale * global scale. Its elements are
// independent draws, so the order in which a scheme packs them does not matter.
struct QuantizedGroup {
  enum class Part {
    kCodes,
    kScales,
    kZeros,
    kGlobalScale,
    kGroupIndex,  // For each input, the group whose scale it has.
    kShape,       // The weight's extents.
    kInputScale,  // These two quantise the layer's input.
    kInputZero,
  };

  std::string scheme;  // Its name, for people.
  std::string warning;

  // Null where the group lacks the part.
  const v1::ModelTensor* codes = nullptr;
  const v1::ModelTensor* scales = nullptr;
  const v1::ModelTensor* zeros = nullptr;
  const v1::ModelTensor* global_scale = nullptr;

  // The weight as floats.
  std::string float_name;
  Shape float_shape;
  std::optional<double> fan_in;

  // The bits of a code. 0: as many as an element of `codes` has.
  int bits = 0;
  // An element holds several codes: unsigned integers, or with `is_fp4` floats.
  bool is_packed = false;
  bool is_fp4 = false;

  // With no `zeros`, the zero point; with no `scales`, the scale.
  double zero = 0;
  double scale = 1;

  bool zeros_vary = false;
  bool zeros_are_less_one = false;
  bool scales_are_powers_of_two = false;
  bool global_scales_divide = false;

  int64_t group_size = 1;
  bool groups_are_shuffled = false;
};

// Whether integer codes of so many bits can be packed.
inline bool IsPackableWidth(int bits) {
  return bits == 2 || bits == 4 || bits == 8;
}

// Whether a valid shape stays valid with each element unpacked into its codes.
bool HasUnpackableShape(const v1::ModelTensor& tensor);

// The spec of `tensor`, which is that part of `group`. The group stands for
// `target`.
Spec QuantizedPartSpec(const QuantizedGroup& group, QuantizedGroup::Part part,
                       const v1::ModelTensor& tensor, const Target& target,
                       const StreamKey& stream);

// The spec of a scale or a zero point for activations that are quantised to
// `codes`.
Spec ActivationScaleSpec(const v1::ModelTensor& tensor, DType codes);
Spec ActivationZeroSpec(const v1::ModelTensor& tensor);

}  // namespace tensorwell::realistic

#endif  // TENSORWELL_CORE_PLAN_REALISTIC_QUANTIZED_GROUP_H_
