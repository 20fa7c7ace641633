// The names under which checkpoints store the tensors of a quantised layer.
// schemes.cc finds such layers in a model, and storage.cc makes them.
#ifndef TENSORWELL_CORE_PLAN_REALISTIC_LAYOUTS_H_
#define TENSORWELL_CORE_PLAN_REALISTIC_LAYOUTS_H_

#include "absl/strings/string_view.h"

namespace tensorwell::realistic {

// A field may list several spellings, with spaces between them.
struct Layout {
  // Codes have a name with this ending, and one of these dtypes.
  absl::string_view codes;
  absl::string_view dtypes;
  // The endings that other parts have in its place. Scales are required.
  absl::string_view scales;
  absl::string_view zeros = {};
  absl::string_view global_scale = {};
  absl::string_view group_index = {};
  absl::string_view shape = {};
  absl::string_view input_scale = {};
  absl::string_view input_zero = {};
};

inline constexpr absl::string_view kUnpackedDTypes =
    "int8 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz "
    "float4_e2m1fn";

// clang-format off
inline constexpr Layout kGptqOrAwq = {
    .codes = "qweight", .dtypes = "int32", .scales = "scales", .zeros = "qzeros", .group_index = "g_idx"};
inline constexpr Layout kCompressedPacked = {
    .codes = "weight_packed", .dtypes = "int32", .scales = "weight_scale", .zeros = "weight_zero_point",
    .group_index = "weight_g_idx", .shape = "weight_shape", .input_scale = "input_scale", .input_zero = "input_zero_point"};
inline constexpr Layout kCompressedFp4 = {
    .codes = "weight_packed", .dtypes = "uint8", .scales = "weight_scale", .zeros = "weight_zero_point",
    .global_scale = "weight_global_scale", .shape = "weight_shape", .input_scale = "input_global_scale"};
inline constexpr Layout kFp4Blocks = {.codes = "blocks", .dtypes = "uint8", .scales = "scales"};
inline constexpr Layout kModelOptFp4 = {
    .codes = "weight", .dtypes = "uint8", .scales = "weight_scale", .global_scale = "weight_scale_2", .input_scale = "input_scale"};
// Of its scales, vLLM writes the first spelling and transformers the second.
inline constexpr Layout kUnpacked = {
    .codes = "weight", .dtypes = kUnpackedDTypes, .scales = "weight_scale weight_scale_inv scale scale_weight",
    .zeros = "weight_zero_point", .global_scale = "weight_scale_2",
    .input_scale = "input_scale activation_scale scale_input", .input_zero = "input_zero_point"};
// The names of stacked experts do not end in "weight".
inline constexpr Layout kStackedFp4 = {
    .codes = "", .dtypes = "uint8", .scales = "_scale _weight_scale", .global_scale = "_scale_2 _weight_scale_2",
    .input_scale = "_input_scale"};
inline constexpr Layout kStackedUnpacked = {
    .codes = "", .dtypes = kUnpackedDTypes, .scales = "_scale _scale_inv _weight_scale",
    .input_scale = "_input_scale _activation_scale"};
// clang-format on

}  // namespace tensorwell::realistic

#endif  // TENSORWELL_CORE_PLAN_REALISTIC_LAYOUTS_H_
