// Matrix products and sliding windows, also on quantised tensors.
#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "client/models/onnx/formula/translations.h"
#include "client/models/onnx/formula/translator.h"
#include "client/models/onnx/inference.h"

namespace tensorwell::onnx_graph::translate {
namespace {

// The last two axes of an input, exchanged if an attribute says so.
Term Factor(Translator& t, int input, absl::string_view transposes) {
  Shape axes = AxesFrom(0, t.Rank(input));
  if (t.Int(transposes, 0) == 0 || axes.size() < 2) return t.In(input);
  std::swap(axes.back(), axes[axes.size() - 2]);
  return Transposed(t.In(input), axes);
}

Term Scaled(const Term& x, double factor) {
  return factor == 1 ? x : x * factor;
}

Term ScaledProduct(Translator& t) {
  return Scaled(Op("matmul", {Factor(t, 0, "transA"), Factor(t, 1, "transB")}),
                t.Float("alpha", 1));
}

// How a window slides over the spatial axes of input 0.
struct Window {
  Window(Translator& t, Shape extents)
      : size(std::move(extents)),
        shape(t.ShapeOf(0)),
        padding(t.Choice("auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER")),
        fields{.strides = t.List("strides", size.size(), 1),
               .pads = t.List("pads", 2 * size.size(), 0),
               .dilations = t.List("dilations", size.size(), 1)} {
    if (size.empty() || shape.size() != size.size() + 2 ||
        std::ranges::min(fields.strides) < 1)
      t.Refuse("its window does not fit shape ", FormatShape(shape));
  }

  // That of a convolution's weights.
  static Window Of(Translator& t, int weights) {
    const Shape shape = t.ShapeOf(weights);
    t.Ignore("kernel_shape");
    if (shape.size() < 3) t.Refuse("its weights need 3 axes or more");
    Window window(t, {shape.begin() + 2, shape.end()});
    window.fields.groups = t.Positive("group", 1);
    return window;
  }

  bool is_same() const { return padding.starts_with("SAME"); }
  int64_t Span(size_t k) const {
    return (size[k] - 1) * fields.dilations[k] + 1;
  }
  int64_t& Before(size_t k) { return fields.pads[k]; }
  int64_t& After(size_t k) { return fields.pads[size.size() + k]; }

  void SharePadding(size_t k, int64_t total) {
    Before(k) =
        std::max<int64_t>(total + (padding == "SAME_UPPER" ? 0 : 1), 0) / 2;
    After(k) = total - Before(k);
  }

  // Works out automatic padding, and makes `shape` that of the result.
  void Slide() {
    for (size_t k = 0; k < size.size(); ++k) {
      int64_t& extent = shape[k + 2];
      const int64_t stride = fields.strides[k];
      if (is_same())
        SharePadding(k,
                     std::max<int64_t>(Span(k) - (extent - 1) % stride - 1, 0));
      const int64_t room = extent + Before(k) + After(k) - Span(k);
      const int64_t steps = room / stride;
      const bool overhangs = fields.ceil_mode && room % stride != 0 &&
                             (steps + 1) * stride < extent + Before(k);
      extent = steps + (overhangs ? 2 : 1);
    }
  }

  Shape size;
  Shape shape;
  std::string padding;
  Fields fields;
};

Term Convolved(Translator& t, const std::vector<Term>& args, int weights) {
  Window window = Window::Of(t, weights);
  window.Slide();
  window.shape[1] = t.ShapeOf(weights)[0];
  return Op("conv", args, window.fields).Shaped(window.shape);
}

// The labels of one operand of an Einsum, or of its result. The axes of "..."
// get -1, -2 and so on, from the last.
Shape LabelsOf(absl::string_view letters, int64_t hidden_axes) {
  const std::pair<absl::string_view, absl::string_view> around =
      absl::StrSplit(letters, absl::MaxSplits("...", 1));
  Shape labels(around.first.begin(), around.first.end());
  for (int64_t k = hidden_axes; k > 0 && around.first != letters; --k)
    labels.push_back(-k);
  labels.insert(labels.end(), around.second.begin(), around.second.end());
  return labels;
}

// A scale or zero point of input 0: for the tensor, along `axis` or by blocks.
Term ForEachCode(Translator& t, int input) {
  const int64_t block = t.Int("block_size", 0);
  t.Ignore("axis");
  if (CountOf(t.ShapeOf(input)) == 1) return Reshaped(t.In(input), {});
  const int64_t axis = t.Axis(1);
  if (block == 0) return AlongAxis(t.In(input), axis, t.Rank());
  return Taken(t.In(input), axis,
               Binary("floor_divide", t.Iota(t.ShapeOf(0)[axis]), block));
}

// The codes of a dtype that are nearest to `x` plus a zero point.
Term Codes(const Term& x, const TermOrNumber& zero, DType dtype,
           bool saturates = true) {
  const DTypeInfo& type = InfoOf(dtype);
  if (type.is_float()) {
    const double most = saturates ? type.max_finite : kInfinity;
    return CastTo(Clamp(x + zero, -most, most), dtype);
  }
  return CastTo(Clamp(CastTo(Op("round", {x}), v1::FLOAT32) + zero,
                      static_cast<double>(type.min_integer()),
                      static_cast<double>(type.max_integer())),
                dtype);
}

// The scale or zero point of a product's first or second factor: one number, or
// one for each row of the first, column of the second, or filter.
Term OfFactor(Translator& t, int input, int64_t filter_rank, bool is_first) {
  const Term x = t.In(input);
  if (CountOf(x.shape) == 1) return Reshaped(x, {});
  if (filter_rank > 0) return AlongAxis(x, 0, filter_rank);
  return is_first && t.Rank(input) == 1 ? AlongAxis(x, 0, 2) : x;
}

// The exact product or convolution of two tensors of codes.
Term ProductOfCodes(Translator& t, QuantizedInputs a, QuantizedInputs b) {
  const bool convolves = t.node.type.find("Conv") != absl::string_view::npos;
  const auto centred = [&](QuantizedInputs of, bool is_first) {
    const Term codes = t.In(of.codes);
    if (!InfoOf(codes.dtype).is_integer())
      t.Refuse("its codes must be integers");
    if (!t.Has(of.zero)) return CastTo(codes, v1::INT32);
    return CastTo(codes, v1::INT32) -
           OfFactor(t, of.zero, convolves ? t.Rank() : 0, is_first);
  };
  const std::vector factors = {centred(a, true), centred(b, false)};
  return convolves ? Convolved(t, factors, b.codes) : Op("matmul", factors);
}

// The first `count` codes of each row, where a byte holds several.
Term Unpacked(Translator& t, const Term& bytes, int64_t rows, int64_t bits,
              int64_t count) {
  const Term shifted = Binary("floor_divide", Reshaped(bytes, {rows, -1, 1}),
                              Binary("pow", 2, t.Iota(8 / bits) * bits));
  const Term codes = Binary("mod", shifted, int64_t{1} << bits);
  return Sliced(Reshaped(codes, {rows, -1}), 1, 0, count);
}

}  // namespace

void Gemm(Translator& t) {
  const Term product = ScaledProduct(t);
  const double beta = t.Float("beta", 1);
  t.IgnoreInput(2);
  t.Give(t.Has(2) && beta != 0 ? product + Scaled(t.In(2), beta) : product);
}

void FusedMatMul(Translator& t) {
  t.Require("transBatchA", 0);
  t.Require("transBatchB", 0);
  t.Give(ScaledProduct(t));
}

void Det(Translator& t) {
  const absl::StatusOr<Shape> batch = BatchShapeOf(t.ShapeOf(0));
  if (!batch.ok()) t.Refuse(batch.status().message());
  t.Give(Op("det", {t.In(0)}).Shaped(*batch));
}

void Einsum(Translator& t) {
  std::string equation = t.Text("equation", "");
  std::erase(equation, ' ');
  const std::vector<std::string> sides = absl::StrSplit(equation, "->");
  const std::vector<std::string> operands = absl::StrSplit(sides[0], ',');
  Shape axes;
  std::map<int64_t, int64_t> extents;
  int64_t most_hidden = 0;
  for (int k = 0; k < std::ssize(t.node.inputs); ++k) {
    const int64_t hidden = t.Rank(k) - std::ssize(LabelsOf(operands.at(k), 0));
    const Shape labels = LabelsOf(operands[k], hidden);
    if (std::ssize(labels) != t.Rank(k))
      t.Refuse("its equation does not fit the axes of input ", k);
    most_hidden = std::max(most_hidden, hidden);
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      int64_t& extent = extents.try_emplace(labels[axis], 1).first->second;
      if (extent == 1) extent = t.ShapeOf(k)[axis];
      axes.push_back(labels[axis]);
    }
  }
  Shape result = LabelsOf(sides.size() > 1 ? sides[1] : "...", most_hidden);
  for (const auto& [label, extent] : extents) {
    if (sides.size() == 1 && label > 0 && std::ranges::count(axes, label) == 1)
      result.push_back(label);
  }
  Shape shape;
  for (const int64_t label : result) {
    axes.push_back(label);
    shape.push_back(extents.at(label));
  }
  t.Give(Op("einsum", t.Inputs(), {.axes = axes}).Shaped(shape));
}

void Conv(Translator& t) { t.Give(Convolved(t, t.Inputs(), 1)); }

void ConvTranspose(Translator& t) {
  Window window = Window::Of(t, 1);
  const size_t rank = window.size.size();
  const Shape more = t.List("output_padding", rank, 0);
  const Shape wanted = t.List(-1, "output_shape");
  window.shape[1] = t.ShapeOf(1)[1] * window.fields.groups;
  for (size_t k = 0; k < rank; ++k) {
    int64_t& extent = window.shape[k + 2];
    const int64_t stride = window.fields.strides[k];
    const int64_t full = (extent - 1) * stride + window.Span(k) + more[k];
    if (!wanted.empty()) {
      window.SharePadding(k, full - wanted.at(wanted.size() - rank + k));
    } else if (window.is_same()) {
      window.SharePadding(k, std::max<int64_t>(full - extent * stride, 0));
    }
    extent = full - window.Before(k) - window.After(k);
    window.After(k) -= more[k];
  }
  t.Give(Op("conv_transpose", t.Inputs(), window.fields).Shaped(window.shape));
}

void Pool(Translator& t) {
  Window window(t,
                t.List("kernel_shape", std::max<int64_t>(t.Rank() - 2, 0), 0));
  const bool takes_max = t.node.type == "MaxPool";
  t.Ignore("storage_order");  // Of the indices, which have no formula.
  window.fields.shape = window.size;
  window.fields.ceil_mode =
      t.Int("ceil_mode", 0) != 0 && window.padding == "NOTSET";
  window.fields.count_pads = t.Int("count_include_pad", 0) != 0;
  window.Slide();
  t.Give(Op(takes_max ? "max_pool" : "average_pool", {t.In(0)}, window.fields)
             .Shaped(window.shape));
}

void QuantizeLinear(Translator& t) {
  const DType dtype =
      t.Type("output_dtype", t.Has(2) ? t.In(2).dtype : v1::UINT8);
  const DType precision = t.Type("precision", t.In(1).dtype);
  const DType divided = InfoOf(precision).bits < 16 ? v1::FLOAT32 : precision;
  t.Give(Codes(Binary("div", t.In(0), ForEachCode(t, 1), divided),
               t.Has(2) ? TermOrNumber(ForEachCode(t, 2)) : 0, dtype,
               t.Int("saturate", 1) != 0));
}

void DequantizeLinear(Translator& t) {
  Term codes = t.In(0);
  const bool is_float = InfoOf(codes.dtype).is_float();
  if (t.Has(2)) {
    codes = Binary("sub", codes, ForEachCode(t, 2),
                   is_float ? v1::FLOAT32 : v1::INT64);
  }
  t.Give(Binary("mul", codes, ForEachCode(t, 1),
                t.Type("output_dtype", t.In(1).dtype)));
}

void DynamicQuantizeLinear(Translator& t) {
  const Term x = t.In(0);
  const Term low = Binary("minimum", Op("min", {x}), 0);
  const Term range = Binary("maximum", Op("max", {x}), 0) - low;
  const Term scale = Where(Equal(range, 0), 1, range / 255);
  const Term zero = Codes(Op("neg", {low}) / scale, 0, v1::UINT8);
  t.Give(Codes(x / scale, zero, v1::UINT8));
  t.Give(scale.Shaped({}));
  t.Give(zero.Shaped({}));
}

// MatMulInteger and ConvInteger.
void IntegerProduct(Translator& t) {
  const std::vector<QuantizedInputs>& of = t.node.op->quantized.tensors;
  t.Give(ProductOfCodes(t, of[0], of[1]));
}

// QLinearMatMul and QLinearConv.
void QLinearProduct(Translator& t) {
  const std::vector<QuantizedInputs>& of = t.node.op->quantized.tensors;
  Term sums = ProductOfCodes(t, of[0], of[1]);
  const std::optional<Shape> shape = sums.shape;
  // A convolution's channels are its second axis.
  const int64_t rank = t.node.type == "QLinearConv" ? t.Rank() - 1 : 0;
  if (t.Has(8)) sums = sums + AlongAxis(t.In(8), 0, rank);
  const Term scale = OfFactor(t, of[0].scale, rank, true) *
                     OfFactor(t, of[1].scale, rank, false) /
                     OfFactor(t, of[2].scale, rank, true);
  Term codes = Codes(scale * sums, OfFactor(t, of[2].zero, rank, true),
                     t.In(of[2].zero).dtype);
  codes.shape = shape;
  t.Give(codes);
}

void MatMulNBits(Translator& t) {
  const int64_t depth = t.Positive("K");
  const int64_t columns = t.Positive("N");
  const int64_t bits = t.Positive("bits", 4);
  const int64_t block = t.Positive("block_size");
  // Higher levels let the runtime round or quantise the first factor.
  if (t.Int("accuracy_level", 0) > 1 || 8 % bits != 0)
    t.Refuse("these bits and this accuracy_level have no formula");
  const Term blocks = Binary("floor_divide", t.Iota(depth), block);
  const auto by_block = [&](const Term& x) {
    return Taken(Reshaped(x, {columns, -1}), 1, blocks);
  };
  TermOrNumber zero = int64_t{1} << (bits - 1);
  if (t.Has(3)) {
    const bool is_packed = t.In(3).dtype == v1::UINT8;
    zero = by_block(is_packed ? Unpacked(t, t.In(3), columns, bits, depth)
                              : t.In(3));
  }
  const Term codes = Unpacked(t, t.In(1), columns, bits, depth);
  const Term weights =
      (CastTo(codes, t.In(0).dtype) - zero) * by_block(t.In(2));
  Shape shape = t.ShapeOf(0);
  shape.at(shape.size() - 1) = columns;
  t.Give(t.Plus(Op("matmul", {t.In(0), Transposed(weights, {1, 0})}), 5)
             .Shaped(shape));
}

}  // namespace tensorwell::onnx_graph::translate
