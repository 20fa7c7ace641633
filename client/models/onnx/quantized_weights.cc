#include "client/models/onnx/quantized_weights.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "client/models/onnx/simple_specs.h"

namespace tensorwell::onnx_graph {
namespace {

// The engine chooses scales, except where ONNX ties one to another tensor in a
// way that a plan cannot state. Such a scale spreads the codes over this many
// standard deviations of the values.
constexpr double kSpannedDeviations = 8;
constexpr double kActivationMagnitude = 1.5;

// One quantised tensor at one operator. A part that is not stored is null.
struct Site {
  const Node* node = nullptr;
  const Value* value = nullptr;  // The codes.
  Weight* codes = nullptr;
  Weight* scale = nullptr;
  Weight* zero = nullptr;
  bool has_zero = false;  // Stored or not.
  Quantization::Codes layout = Quantization::kPlain;
  int bits = 0;
};

const DTypeInfo& TypeOf(const Weight& weight) {
  return InfoOf(weight.info.dtype);
}

// The codes of a site may also be float weights that the graph quantises.
bool HoldsCodes(const Weight& weight) {
  return TypeOf(weight).is_integer() || TypeOf(weight).bits <= 8;
}

// The standard deviation, roughly, of the values that a tensor is to have.
double MagnitudeOf(const Weight& weight) {
  const v1::TensorUse& use = weight.advice.use();
  if (use.role() == v1::TensorUse::SHIFT) return 0.02;
  return use.fan_in() > 0 ? 1 / std::sqrt(static_cast<double>(use.fan_in()))
                          : 1;
}

// The scale at which codes of a dtype span values of this magnitude.
double SpanningScale(double magnitude, const DTypeInfo& codes,
                     int packed_bits = 0) {
  const int bits = packed_bits > 0 ? packed_bits : std::min(codes.bits, 16);
  const double levels =
      codes.is_float() ? 2 * codes.max_finite : std::ldexp(1, bits);
  return kSpannedDeviations * magnitude / levels;
}

class QuantizedParts {
 public:
  QuantizedParts(const Graph& graph, std::vector<Weight>& weights)
      : graph_(graph) {
    for (Weight& weight : weights) {
      const DTypeInfo* type = FindDType(weight.info.dtype);
      if (type == nullptr || !(type->is_float() || type->is_integer()))
        continue;
      origins_[weight.stored->value] = &weight;
      if (weight.use.IsParameter()) weighted_[weight.stored->value] = true;
    }
    origins_ = graph.SpreadForward(
        std::move(origins_), [](const Node& node, int index) {
          return index == 0 && node.op->elements != Elements::kJoined &&
                 PassesValues(node, index);
        });
    weighted_ = graph.SpreadForward(std::move(weighted_), PassesElements);
    for (const Node* node : graph.nodes()) {
      if (Interval{-1, 1}.Contains(node->op->range))
        bounded_[&node->Out()] = true;
      if (node->type == "QuantizeLinear")
        input_scales_.insert(OriginOf(node->In(1)));
    }
    bounded_ = graph.SpreadForward(std::move(bounded_), PassesValues);
  }

  void Advise() {
    for (const Node* node : graph_.nodes()) FindSites(*node);
    for (const Site& site : sites_) RecordOwners(site);
    for (const Site& site : sites_) {
      if (site.codes == nullptr) AdviseOnActivations(site);
    }
    for (const Site& site : sites_) {
      if (site.codes != nullptr && !IsBias(*site.codes)) AdviseOnWeights(site);
    }
    for (const Site& site : sites_) {
      if (site.codes != nullptr && IsBias(*site.codes)) AdviseOnBias(site);
    }
  }

 private:
  // The sites whose scales multiply to that of a bias, by index.
  struct Layer {
    size_t input;
    size_t weights;
  };

  Weight* OriginOf(const Value& value) const {
    return MarkOf(origins_, value).value_or(nullptr);
  }

  static bool IsBias(const Weight& codes) {
    return codes.info.dtype == v1::INT32 && codes.use.role == Role::kShift;
  }

  void FindSites(const Node& node) {
    if (node.type == "Cast") return FindCastSite(node);
    // A float layer, all of whose inputs were dequantised.
    if (node.InputAt(1).role == Role::kMatrix &&
        node.InputAt(2).role == Role::kShift) {
      const auto input = MarkOf(dequantized_, node.In(0));
      const auto weights = MarkOf(dequantized_, node.In(1));
      const Weight* bias = OriginOf(node.In(2));
      if (input && weights && bias != nullptr && IsBias(*bias))
        layers_.try_emplace(bias, Layer{*input, *weights});
    }
    const Quantization& layout = node.op->quantized;
    const size_t first = sites_.size();
    if (node.type == "DequantizeLinear") dequantized_[&node.Out()] = first;
    for (const QuantizedInputs& inputs : layout.tensors) AddSite(node, inputs);
    for (int i = layout.more_from; i > 0 && i < std::ssize(node.inputs); i += 3)
      AddSite(node, {.codes = i, .scale = i + 1, .zero = i + 2});
    if (Weight* bias = OriginOf(node.In(layout.bias))) {
      layers_.try_emplace(bias, Layer{first, first + 1});
      sites_.push_back(
          {.node = &node, .value = &node.In(layout.bias), .codes = bias});
    }
  }

  void AddSite(const Node& node, const QuantizedInputs& inputs) {
    const Value& codes = inputs.codes == QuantizedInputs::kOutput
                             ? node.Out()
                             : node.In(inputs.codes);
    Site site{.node = &node,
              .value = &codes,
              .codes = OriginOf(codes),
              .scale = OriginOf(node.In(inputs.scale)),
              .zero = OriginOf(node.In(inputs.zero)),
              .has_zero = !node.In(inputs.zero).name.empty()};
    if (site.codes != nullptr && site.codes->info.dtype == v1::UINT8) {
      site.layout = node.op->quantized.codes;
      if (site.layout == Quantization::kPacked) site.bits = PackedBits(node);
    }
    if (inputs.scale == QuantizedInputs::kLater)
      FindLaterParts(site, /*after_product=*/true);
    sites_.push_back(site);
  }

  // Weights that are dequantised by hand: Cast, perhaps Sub, then Mul.
  void FindCastSite(const Node& cast) {
    Site site{
        .node = &cast, .value = &cast.In(0), .codes = OriginOf(cast.In(0))};
    if (site.codes == nullptr || site.codes->stored->value != site.value ||
        TypeOf(*site.codes).bits > 8 || cast.Out().is_whole ||
        !site.codes->use.IsParameter()) {
      return;
    }
    FindLaterParts(site, /*after_product=*/false);
    if (site.scale != nullptr) sites_.push_back(site);
  }

  // Follows the site's output to the nodes that shift and scale it. After a
  // product, a lone factor holds the scale of the input too, and is not taken.
  void FindLaterParts(Site& site, bool after_product) {
    constexpr int kMostSteps = 6;
    const size_t wanted = after_product ? 2 : 1;
    std::vector<const Value*> factors;
    const Value* value = &site.node->Out();
    for (int step = 0; step < kMostSteps && factors.size() < wanted &&
                       !value->readers.empty();
         ++step) {
      const auto& [next, index] = value->readers.front();
      const Value& other = next->In(1 - index);
      if (next->type == "Mul" && after_product && other.producer != nullptr &&
          other.producer->type == "Mul") {
        factors = {&other.producer->In(0), &other.producer->In(1)};
      } else if (next->type == "Mul") {
        factors.push_back(&other);
      } else if (next->type == "Sub" && !after_product && index == 0) {
        site.zero = OriginOf(other);
        site.has_zero = true;
      } else if (!PassesValues(*next, index) &&
                 !(next->type == "Add" && factors.empty())) {
        break;
      }
      value = &next->Out();
    }
    for (const Value* factor : factors) {
      Weight* scale = OriginOf(*factor);
      if (factors.size() < wanted) {
        Retain(scale);
      } else if (scale != nullptr && !input_scales_.contains(scale)) {
        site.scale = scale;
      }
    }
  }

  // A scale or a zero point belongs to its codes or, for activations, to the
  // scale. Optimisers merge equal tensors, and so give one several owners.
  void RecordOwners(const Site& site) {
    const Weight* owner = site.codes != nullptr ? site.codes : site.scale;
    for (const Weight* part : {site.scale, site.zero}) {
      if (part != nullptr &&
          owners_.try_emplace(part, owner).first->second != owner) {
        shared_.insert(part);
      }
    }
  }

  // Takes a part that nothing has settled yet, and so can settle it.
  static bool Claim(Weight* part) {
    if (part == nullptr || std::exchange(part->is_quantized_part, true))
      return false;
    part->is_rounded = false;
    part->advice.clear_fallback();
    part->advice.mutable_use()->clear_obstacle();
    part->advice.mutable_use()->clear_may_be_table();
    return true;
  }

  // Leaves a scale or a zero point at the size that it has. One number is a
  // setting, and is at most rounded. Several are statistics of the old weights,
  // and give way to new ones near their mean.
  void Retain(Weight* part) {
    if (!Claim(part)) return;
    if (const std::optional<double> scale = part->RoundedScale())
      return Pin(*part, ConstantSpec(*scale), *scale);
    if (part->only_number) return part->advice.set_keep(true);
    const double mean = MeanOf(*part);
    if (!TypeOf(*part).is_float())
      return Pin(*part, ConstantSpec(std::round(mean)), std::round(mean));
    PinAround(*part, mean > 0 ? NearestPowerOfTwo(mean) : 1);
  }

  static v1::QuantizedPart& Join(Weight& part, const Weight& owner,
                                 v1::QuantizedPart::Kind kind) {
    v1::TensorUse& use = *part.advice.mutable_use();
    if (kind != v1::QuantizedPart::CODES) use.Clear();
    use.mutable_quantized()->set_group(owner.info.name);
    use.mutable_quantized()->set_kind(kind);
    return *use.mutable_quantized();
  }

  // Takes a part out of its group, and gives it a strategy of its own.
  void Pin(Weight& part, v1::TensorSpec spec, double typical) {
    part.advice.clear_use();
    *part.advice.mutable_fill()->mutable_spec() = std::move(spec);
    typical_[&part] = typical;
  }
  void PinAround(Weight& scale, double typical) {
    Pin(scale, IntervalSpec(0.75 * typical, 1.25 * typical), typical);
  }

  // Of the old values; for a scale, of their magnitudes.
  double MeanOf(const Weight& part) const {
    const std::vector<double> numbers = graph_.Sample(*part.stored->tensor);
    double mean = 0;
    for (const double number : numbers)
      mean += TypeOf(part).is_float() ? std::abs(number) : number;
    mean /= static_cast<double>(numbers.size());
    // A plan takes no wilder number, and none would be of use.
    return std::abs(mean) >= 1e-15 && std::abs(mean) <= 1e9 ? mean : 0;
  }

  // The mean that a kept or pinned part will have, if it is one.
  std::optional<double> TypicalOf(const Weight* part) {
    if (part == nullptr) return std::nullopt;
    if (part->advice.keep() && !typical_.contains(part))
      typical_[part] = MeanOf(*part);
    const auto found = typical_.find(part);
    return found == typical_.end() ? std::nullopt
                                   : std::optional(found->second);
  }

  void AdviseOnActivations(const Site& site) {
    // New weights change the range of no input, mask or probability.
    const bool follows_weights =
        site.scale != nullptr && !shared_.contains(site.scale) &&
        weighted_.contains(site.value) && !bounded_.contains(site.value);
    if (!follows_weights || !Claim(site.scale)) {
      Retain(site.scale);
      return Retain(site.zero);
    }
    Join(*site.scale, *site.scale, v1::QuantizedPart::SCALES);
    if (shared_.contains(site.zero)) return Retain(site.zero);
    if (!Claim(site.zero)) return;
    Join(*site.zero, *site.scale, v1::QuantizedPart::ZEROS);
    // Quantisers drop a Relu, and let the lowest zero point do its work.
    const DTypeInfo& type = TypeOf(*site.zero);
    if (type.is_integer() && site.zero->stored->value->only_number ==
                                 static_cast<double>(type.min_integer())) {
      site.zero->advice.set_keep(true);
    }
  }

  void AdviseOnWeights(const Site& site) {
    Weight& codes = *site.codes;
    const bool is_no_weight =
        HoldsCodes(codes) ? codes.count <= 1
                          : codes.advice.keep() || !codes.use.IsParameter();
    for (Weight* part : {site.scale, site.zero}) {
      if (is_no_weight || shared_.contains(part)) Retain(part);
    }
    if (is_no_weight) return;
    if (!HoldsCodes(codes) || !Claim(&codes)) return SpanRequantized(site);
    if (site.layout == Quantization::kCodebook) {
      // Evenly drawn indices stand for values with a deviation of a half.
      Pin(codes, {}, 0);
      const double fan_in =
          static_cast<double>(std::max<int64_t>(codes.use.fan_in, 1));
      if (Claim(site.scale)) PinAround(*site.scale, 2 / std::sqrt(fan_in));
      return;
    }

    v1::QuantizedPart& part = Join(codes, codes, v1::QuantizedPart::CODES);
    const int packed_bits = site.bits < 8 ? site.bits : 0;
    part.set_bits(packed_bits);
    if (Claim(site.scale)) {
      Join(*site.scale, codes, v1::QuantizedPart::SCALES);
    } else {
      const double scale = TypicalOf(site.scale).value_or(0);
      part.set_scale(scale > 0 ? scale
                               : SpanningScale(MagnitudeOf(codes),
                                               TypeOf(codes), packed_bits));
    }
    if (Claim(site.zero)) {
      v1::QuantizedPart& zeros =
          Join(*site.zero, codes, v1::QuantizedPart::ZEROS);
      if (site.zero->info.dtype == v1::UINT8) zeros.set_bits(packed_bits);
    } else if (site.layout == Quantization::kPacked &&
               (packed_bits > 0 || !site.has_zero)) {
      part.set_zero(std::ldexp(1, site.bits - 1));
    } else {
      part.set_zero(TypicalOf(site.zero).value_or(0));
    }
  }

  // Weights that the graph itself quantises, or quantises again.
  void SpanRequantized(const Site& site) {
    const DTypeInfo& type =
        site.zero != nullptr ? TypeOf(*site.zero) : InfoOf(v1::UINT8);
    if (Claim(site.scale))
      PinAround(*site.scale, SpanningScale(MagnitudeOf(*site.codes), type));
    if (!Claim(site.zero)) return;
    const double middle =
        type.kind == DTypeInfo::kUnsigned ? std::ldexp(1, type.bits - 1) : 0;
    Pin(*site.zero, ConstantSpec(middle), middle);
  }

  // Runtimes take the scale of a 32-bit bias to be that of the layer's input
  // times that of its weights, and may not read the stored one.
  void AdviseOnBias(const Site& site) {
    Weight& bias = *site.codes;
    Retain(site.zero);
    if (!Claim(&bias)) return;
    v1::QuantizedPart& part = Join(bias, bias, v1::QuantizedPart::CODES);
    const auto layer = layers_.find(&bias);
    if (layer == layers_.end()) {
      if (Claim(site.scale))
        PinAround(*site.scale, SpanningScale(MagnitudeOf(bias), TypeOf(bias)));
      if (const double scale = TypicalOf(site.scale).value_or(0); scale > 0)
        part.set_scale(scale);
      return;
    }
    const Site& input = sites_[layer->second.input];
    const Site& weights = sites_[layer->second.weights];
    const double input_scale = PinInputScale(input);
    const double weight_scale = PinWeightScale(weights);
    const double product = input_scale * weight_scale;
    part.set_scale(product > 0
                       ? product
                       : SpanningScale(MagnitudeOf(bias), InfoOf(v1::INT8)));
    if (!Claim(site.scale)) return;
    if (product > 0)
      return Pin(*site.scale, BiasScales(*site.scale, *weights.scale, input),
                 product);
    PinAround(*site.scale, part.scale());
  }

  // Fits the site's codes, if the engine draws any, to a scale that has left
  // their group.
  static void TellCodes(const Site& site, double scale) {
    if (site.codes == nullptr || !site.codes->advice.use().has_quantized())
      return;
    site.codes->advice.mutable_use()->mutable_quantized()->set_scale(scale);
  }

  // These two give the typical scale, or 0 if it is not stored.
  double PinInputScale(const Site& input) {
    if (input.scale != nullptr && !TypicalOf(input.scale)) {
      const DTypeInfo& type =
          input.zero != nullptr ? TypeOf(*input.zero) : InfoOf(v1::UINT8);
      // A power of two is exact in every dtype, and so is a product with it.
      const double scale =
          NearestPowerOfTwo(SpanningScale(kActivationMagnitude, type));
      Pin(*input.scale, ConstantSpec(scale), scale);
      TellCodes(input, scale);
    }
    return TypicalOf(input.scale).value_or(0);
  }
  double PinWeightScale(const Site& weights) {
    if (weights.scale != nullptr && weights.codes != nullptr &&
        !TypicalOf(weights.scale)) {
      const double scale =
          SpanningScale(MagnitudeOf(*weights.codes), TypeOf(*weights.codes));
      PinAround(*weights.scale, scale);
      TellCodes(weights, scale);
    }
    return TypicalOf(weights.scale).value_or(0);
  }

  // The scales of the weights, drawn once more, times that of the input.
  v1::TensorSpec BiasScales(const Weight& bias_scale,
                            const Weight& weight_scale, const Site& input) {
    const TensorInfo& info = bias_scale.info;
    const v1::ModelTensor& advice = weight_scale.advice;
    v1::TensorSpec spec;
    v1::TensorSpec& values =
        *spec.mutable_dequantize()->mutable_values()->mutable_spec();
    values = advice.has_fill() && bias_scale.count == weight_scale.count
                 ? advice.fill().spec()
                 : ConstantSpec(TypicalOf(&weight_scale).value_or(1));
    values.mutable_shape()->Add(info.shape.begin(), info.shape.end());
    values.set_dtype(weight_scale.info.dtype);
    values.set_name(weight_scale.info.name);
    v1::TensorSpec& factor =
        *spec.mutable_dequantize()->mutable_scales()->mutable_spec();
    factor = ConstantSpec(TypicalOf(input.scale).value_or(1));
    factor.set_dtype(v1::FLOAT64);
    return spec;
  }

  const Graph& graph_;
  Marks<Weight*> origins_;  // The stored tensor whose elements a value holds.
  Marks<bool> weighted_;    // Values that depend on a weight.
  Marks<bool> bounded_;     // Values that lie in [-1, 1].
  absl::flat_hash_set<const Weight*> input_scales_;

  std::vector<Site> sites_;
  Marks<size_t> dequantized_;  // The site of each dequantised value.
  absl::flat_hash_map<const Weight*, Layer> layers_;  // By bias.
  absl::flat_hash_map<const Weight*, const Weight*> owners_;
  absl::flat_hash_set<const Weight*> shared_;
  absl::flat_hash_map<const Weight*, double> typical_;
};

}  // namespace

void AdviseOnQuantized(const Graph& graph, std::vector<Weight>& weights) {
  QuantizedParts(graph, weights).Advise();
}

}  // namespace tensorwell::onnx_graph
