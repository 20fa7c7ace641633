// Resize and Upsample, one axis after another.
#include <algorithm>
#include <cmath>

#include "client/models/onnx/formula/translations.h"
#include "client/models/onnx/formula/translator.h"

namespace tensorwell::onnx_graph::translate {
namespace {

struct ResizedAxis {
  int64_t axis;
  double from;  // The extents.
  double to;
  double scale;
};

// Element i of the result lies at (slope * i + offset) / divisor in the input.
struct Positions {
  double slope;
  double offset;
  double divisor;
};

std::vector<ResizedAxis> ResizedAxes(Translator& t) {
  Shape axes = t.List(-1, "axes");
  if (axes.empty()) axes = AxesFrom(0, t.Rank());
  const bool is_old = t.opset < 11;
  if (!is_old) t.IgnoreInput(1);  // The region of tf_crop_and_resize.
  const std::vector<double> scales = t.Numbers(is_old ? 1 : 2, "scales");
  const std::vector<double> sizes = t.Numbers(3);
  std::vector<ResizedAxis> resized;
  for (size_t k = 0; k < axes.size(); ++k) {
    const int64_t axis = t.Axis(axes[k], t.Rank());
    const auto from = static_cast<double>(t.ShapeOf(0)[axis]);
    const double scale = sizes.empty() ? scales.at(k) : sizes.at(k) / from;
    if (!(scale > 0 && from * scale < 0x1p40))
      t.Refuse("a scale is out of range");
    const double to =
        sizes.empty() ? std::floor(static_cast<float>(from * scale)) : sizes[k];
    resized.push_back({axis, from, to, scale});
  }
  const std::string policy =
      t.Choice("keep_aspect_ratio_policy", "stretch not_larger not_smaller");
  if (policy == "stretch" || sizes.empty() || resized.empty()) return resized;
  const auto [least, most] =
      std::ranges::minmax(resized, {}, &ResizedAxis::scale);
  for (ResizedAxis& each : resized) {
    each.scale = policy == "not_larger" ? least.scale : most.scale;
    each.to = std::round(each.from * each.scale);
  }
  return resized;
}

Positions PositionsOf(Translator& t, const ResizedAxis& on) {
  const std::string mode =
      t.opset < 11
          ? "asymmetric"
          : t.Choice("coordinate_transformation_mode",
                     "half_pixel half_pixel_symmetric pytorch_half_pixel "
                     "align_corners asymmetric tf_half_pixel_for_nn");
  const double s = on.scale;
  if (on.to == 1 && (mode == "align_corners" || mode == "pytorch_half_pixel"))
    return {0, 0, 1};
  if (mode == "align_corners") return {on.from - 1, 0, on.to - 1};
  if (mode == "asymmetric") return {1, 0, s};
  if (mode == "tf_half_pixel_for_nn") return {1, 0.5, s};
  const double centring =
      mode == "half_pixel_symmetric" ? (on.from * s - on.to) / 2 : 0;
  return {1, 0.5 - s / 2 + centring, s};
}

Term NearestIndices(Translator& t, const ResizedAxis& on, Positions at) {
  const std::string mode =
      t.opset < 11
          ? (on.scale < 1 ? "ceil" : "floor")
          : t.Choice("nearest_mode",
                     "round_prefer_floor round_prefer_ceil floor ceil");
  // ceil(x) is -floor(-x).
  const double sign = mode == "ceil" || mode == "round_prefer_floor" ? -1 : 1;
  const double half = mode.starts_with("round") ? at.divisor / 2 : 0;
  // Under a scale of few bits a tie is exact, and leaves a runtime no choice.
  constexpr double kUnit = 256;
  at = {kUnit * sign * at.slope, kUnit * (sign * at.offset + half),
        kUnit * at.divisor};
  const bool is_exact = at.offset == std::floor(at.offset) &&
                        at.divisor == std::floor(at.divisor);
  const Term i = CastTo(t.Iota(static_cast<int64_t>(on.to)),
                        is_exact ? v1::INT64 : v1::FLOAT32);
  const Term index =
      Binary("floor_divide", i * at.slope + at.offset, at.divisor);
  return Clamp(CastTo(index, v1::INT64) * sign, 0, on.from - 1);
}

}  // namespace

void Resize(Translator& t) {
  const std::string mode = t.Choice("mode", "nearest linear cubic");
  t.Require("antialias", 0);
  if (mode == "cubic") t.Require("exclude_outside", 0);
  t.Ignore(
      "coordinate_transformation_mode exclude_outside extrapolation_value "
      "nearest_mode");
  const double coefficient = t.Float("cubic_coeff_a", -0.75);
  Term x = t.In(0);
  if (mode != "nearest" && !InfoOf(x.dtype).is_float())
    t.Refuse("interpolating integers has no formula");
  Shape shape = t.ShapeOf(0);
  for (const ResizedAxis& on : ResizedAxes(t)) {
    const Positions at = PositionsOf(t, on);
    shape[on.axis] = static_cast<int64_t>(on.to);
    if (on.scale == 1) continue;
    if (mode == "nearest") {
      x = Taken(x, on.axis, NearestIndices(t, on, at));
      continue;
    }
    const Term i = CastTo(t.Iota(shape[on.axis]), v1::FLOAT32);
    x = Op("interpolate_" + mode, {x, (i * at.slope + at.offset) / at.divisor},
           {.axes = {on.axis}, .value = mode == "cubic" ? coefficient : 0});
  }
  t.Give(x.Shaped(shape));
}

}  // namespace tensorwell::onnx_graph::translate
