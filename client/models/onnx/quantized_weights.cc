#include "client/models/onnx/quantized_weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "client/models/onnx/signatures.h"
#include "client/models/onnx/simple_specs.h"

namespace tensorwell {
namespace {

// The engine chooses scales, except where ONNX ties one to another tensor in a
// way that a plan cannot state. Such a scale spreads the codes over this many
// standard deviations of the values.
constexpr double kSpannedDeviations = 8;
constexpr double kActivationMagnitude = 1.5;

// One quantised tensor at one operator. A part that is not stored is null.
struct Site {
  const Operation* operation = nullptr;
  absl::string_view value;  // The codes.
  Candidate* codes = nullptr;
  Candidate* scale = nullptr;
  Candidate* zero = nullptr;
  bool has_zero = false;  // Stored or not.
  QuantizedSignature::Codes layout = QuantizedSignature::kPlain;
  int bits = 0;
};

const DTypeInfo& TypeOf(const Candidate& candidate) {
  return InfoOf(candidate.weight.info.dtype);
}

// The codes of a site may also be float weights that the graph quantises.
bool HoldsCodes(const Candidate& candidate) {
  return TypeOf(candidate).is_integer() || TypeOf(candidate).bits <= 8;
}

// The standard deviation, roughly, of the values that a tensor is to have.
double MagnitudeOf(const Candidate& candidate) {
  const v1::TensorUse& use = candidate.weight.advice.use();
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

class Quantization {
 public:
  Quantization(const GraphFacts& facts, const v1::ModelPlan& plan,
               std::vector<Candidate>& candidates)
      : facts_(facts), flow_(facts.flow()), plan_(plan) {
    Dataflow::Seeds<Candidate*> stored;
    Dataflow::Seeds<bool> matrices;
    for (Candidate& candidate : candidates) {
      const DTypeInfo* type = FindDType(candidate.weight.info.dtype);
      if (type == nullptr || !(type->is_float() || type->is_integer()))
        continue;
      stored.emplace_back(candidate.stored.value, &candidate);
      if (candidate.use.role != InputRole::kData &&
          !candidate.use.in_arithmetic) {
        matrices.emplace_back(candidate.stored.value, true);
      }
    }
    origins_ =
        flow_.SpreadForward(stored, [](const Operation& operation, int index) {
          return index == 0 && operation.type != "Concat" &&
                 PassesValues(operation, index);
        });
    weighted_ = flow_.SpreadForward(matrices, PassesElements);
    Dataflow::Seeds<bool> bounded;
    for (const Operation& operation : flow_.operations()) {
      if (IsOneOf(operation.type,
                  {"HardSigmoid", "QLinearSigmoid", "QLinearSoftmax", "Sigmoid",
                   "Softmax", "Tanh"})) {
        bounded.emplace_back(operation.Output(), true);
      }
      if (operation.type == "QuantizeLinear")
        input_scales_.insert(OriginOf(operation.Input(1)));
    }
    bounded_ = flow_.SpreadForward(bounded, PassesValues);
  }

  void Advise() {
    for (const Operation& operation : flow_.operations()) FindSites(operation);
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

  Candidate* OriginOf(absl::string_view value) const {
    const auto found = origins_.find(value);
    return found == origins_.end() ? nullptr : found->second;
  }

  static bool IsBias(const Candidate& codes) {
    return codes.weight.info.dtype == v1::INT32 &&
           codes.use.role == InputRole::kShift;
  }

  void FindSites(const Operation& operation) {
    if (operation.type == "Cast") return FindCastSite(operation);
    if (IsOneOf(operation.type, {"Conv", "ConvTranspose", "Gemm"})) {
      const auto input = dequantized_.find(operation.Input(0));
      const auto weights = dequantized_.find(operation.Input(1));
      const Candidate* bias = OriginOf(operation.Input(2));
      if (input != dequantized_.end() && weights != dequantized_.end() &&
          bias != nullptr && IsBias(*bias)) {
        layers_.try_emplace(bias, Layer{input->second, weights->second});
      }
    }
    const QuantizedSignature signature = QuantizedSignatureOf(operation);
    const size_t first = sites_.size();
    if (operation.type == "DequantizeLinear")
      dequantized_.try_emplace(operation.Output(), first);
    for (const QuantizedInputs& inputs : signature.tensors) {
      const bool is_output = inputs.codes == QuantizedInputs::kOutput;
      Site site{&operation,
                is_output ? operation.Output() : operation.Input(inputs.codes)};
      site.codes = OriginOf(site.value);
      site.scale = OriginOf(operation.Input(inputs.scale));
      site.zero = OriginOf(operation.Input(inputs.zero));
      site.has_zero = !operation.Input(inputs.zero).empty();
      if (site.codes != nullptr && site.codes->weight.info.dtype == v1::UINT8) {
        site.layout = signature.codes;
        site.bits = signature.bits;
      }
      if (inputs.scale == QuantizedInputs::kLater)
        FindLaterParts(site, /*after_product=*/true);
      sites_.push_back(site);
    }
    if (Candidate* bias = OriginOf(operation.Input(signature.bias))) {
      layers_.try_emplace(bias, Layer{first, first + 1});
      sites_.push_back({&operation, operation.Input(signature.bias), bias});
    }
  }

  // Weights that are dequantised by hand: Cast, perhaps Sub, then Mul.
  void FindCastSite(const Operation& cast) {
    Site site{&cast, cast.Input(0), OriginOf(cast.Input(0))};
    if (site.codes == nullptr || site.codes->stored.value != site.value ||
        TypeOf(*site.codes).bits > 8 || CastsToInteger(cast) ||
        site.codes->use.role == InputRole::kData ||
        site.codes->use.in_arithmetic) {
      return;
    }
    FindLaterParts(site, /*after_product=*/false);
    if (site.scale != nullptr) sites_.push_back(site);
  }

  // Follows the site's output to the nodes that shift and scale it. After a
  // product, a lone factor holds the scale of the input too, and is not taken.
  void FindLaterParts(Site& site, bool after_product) const {
    constexpr int kMostSteps = 6;
    std::vector<absl::string_view> factors;
    absl::string_view value = site.operation->Output();
    for (int step = 0;
         step < kMostSteps && factors.size() < (after_product ? 2 : 1);
         ++step) {
      const auto ports = flow_.ConsumersOf(value);
      if (ports.empty()) break;
      const Operation& next = flow_.operations()[ports.front().operation];
      const absl::string_view other = next.Input(1 - ports.front().index);
      const Operation* producer = flow_.ProducerOf(other);
      if (next.type == "Mul" && after_product && producer != nullptr &&
          producer->type == "Mul") {
        factors = {producer->Input(0), producer->Input(1)};
      } else if (next.type == "Mul") {
        factors.push_back(other);
      } else if (next.type == "Sub" && !after_product &&
                 ports.front().index == 0) {
        site.zero = OriginOf(other);
        site.has_zero = true;
      } else if (!PassesValues(next, ports.front().index) &&
                 !(next.type == "Add" && factors.empty())) {
        break;
      }
      value = next.Output();
    }
    if (after_product && factors.size() < 2) {
      if (!factors.empty())
        KeepPart(OriginOf(factors.front()), Kept::kSharedQuantization);
      return;
    }
    for (const absl::string_view factor : factors) {
      Candidate* scale = OriginOf(factor);
      if (scale != nullptr && !input_scales_.contains(scale))
        site.scale = scale;
    }
  }

  // A scale or a zero point belongs to its codes or, for activations, to the
  // scale. Optimisers merge equal tensors, and so give one several owners.
  void RecordOwners(const Site& site) {
    const Candidate* owner = site.codes != nullptr ? site.codes : site.scale;
    for (const Candidate* part : {site.scale, site.zero}) {
      if (part != nullptr &&
          owners_.try_emplace(part, owner).first->second != owner) {
        shared_.insert(part);
      }
    }
  }

  // Takes a part that nothing has settled yet, and so can settle it.
  static bool Claim(Candidate* part) {
    if (part == nullptr || std::exchange(part->is_quantized_part, true))
      return false;
    part->weight.advice.clear_fallback();
    part->kept = Kept::kNothingToSay;
    return true;
  }

  static void KeepPart(Candidate* part, Kept why) {
    if (Claim(part)) part->Keep(why);
  }

  static v1::QuantizedPart& Join(Candidate& part, const Candidate& owner,
                                 v1::QuantizedPart::Kind kind) {
    v1::TensorUse& use = *part.weight.advice.mutable_use();
    if (kind != v1::QuantizedPart::CODES) use.Clear();
    use.mutable_quantized()->set_group(owner.weight.info.name);
    use.mutable_quantized()->set_kind(kind);
    return *use.mutable_quantized();
  }

  // Takes a part out of its group, and gives it a strategy of its own.
  void Pin(Candidate& part, v1::TensorSpec spec, double typical) {
    part.weight.advice.clear_use();
    *part.weight.advice.mutable_fill()->mutable_spec() = std::move(spec);
    pinned_[&part] = typical;
  }
  void PinAround(Candidate& scale, double typical) {
    Pin(scale, IntervalSpec(0.75 * typical, 1.25 * typical), typical);
  }

  // The mean that a kept or pinned part will have, if it is one.
  std::optional<double> TypicalOf(const Candidate* part) const {
    if (part == nullptr) return std::nullopt;
    if (const auto found = pinned_.find(part); found != pinned_.end())
      return found->second;
    if (!part->weight.advice.keep()) return std::nullopt;
    auto [mean, added] = means_.try_emplace(part, 0.0);
    if (added) {
      const std::vector<double> numbers = facts_.Sample(*part->stored.proto);
      const bool is_scale = TypeOf(*part).is_float();
      for (const double number : numbers)
        mean->second += is_scale ? std::abs(number) : number;
      mean->second /= static_cast<double>(numbers.size());
    }
    // A plan takes no wilder number, and none would be of use.
    const double size = std::abs(mean->second);
    return size >= 1e-15 && size <= 1e9 ? mean->second : 0;
  }

  void AdviseOnActivations(const Site& site) {
    // New weights change the range of no input, mask or probability.
    if (site.scale == nullptr || shared_.contains(site.scale) ||
        !weighted_.contains(site.value) || bounded_.contains(site.value)) {
      KeepPart(site.scale, Kept::kCalibration);
      KeepPart(site.zero, Kept::kCalibration);
      return;
    }
    if (!Claim(site.scale)) return KeepPart(site.zero, Kept::kCalibration);
    Join(*site.scale, *site.scale, v1::QuantizedPart::SCALES);
    if (!Claim(site.zero)) return;
    if (shared_.contains(site.zero)) return site.zero->Keep(Kept::kCalibration);
    Join(*site.zero, *site.scale, v1::QuantizedPart::ZEROS);
    // Quantisers drop a Relu, and let the lowest zero point do its work.
    const DTypeInfo& type = TypeOf(*site.zero);
    if (type.is_integer() && facts_.OnlyNumberOf(site.zero->stored.value) ==
                                 static_cast<double>(type.min_integer())) {
      site.zero->Keep(Kept::kNothingToSay);
    }
  }

  void AdviseOnWeights(const Site& site) {
    Candidate& codes = *site.codes;
    const bool is_constant =
        HoldsCodes(codes)
            ? ElementCount(codes.weight.info.shape).value_or(0) <= 1
            : codes.weight.advice.keep();
    if (is_constant) {
      for (Candidate* part : {&codes, site.scale, site.zero})
        KeepPart(part, Kept::kNothingToSay);
      return;
    }
    for (Candidate* part : {site.scale, site.zero}) {
      if (shared_.contains(part)) KeepPart(part, Kept::kSharedQuantization);
    }
    if (!HoldsCodes(codes) || !Claim(&codes)) return SpanRequantized(site);
    if (site.layout == QuantizedSignature::kCodebook) {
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
      if (site.zero->weight.info.dtype == v1::UINT8)
        zeros.set_bits(packed_bits);
    } else if (site.layout == QuantizedSignature::kPacked &&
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
    Candidate& bias = *site.codes;
    KeepPart(site.zero, Kept::kNothingToSay);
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
    if (site.codes == nullptr ||
        !site.codes->weight.advice.use().has_quantized())
      return;
    site.codes->weight.advice.mutable_use()->mutable_quantized()->set_scale(
        scale);
  }

  // These two give the typical scale, or 0 if it is not stored.
  double PinInputScale(const Site& input) {
    if (input.scale != nullptr && !TypicalOf(input.scale)) {
      const DTypeInfo& type =
          input.zero != nullptr ? TypeOf(*input.zero) : InfoOf(v1::UINT8);
      // A power of two is exact in every dtype, and so is a product with it.
      const double scale = std::exp2(
          std::round(std::log2(SpanningScale(kActivationMagnitude, type))));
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
  v1::TensorSpec BiasScales(const Candidate& bias_scale,
                            const Candidate& weight_scale,
                            const Site& input) const {
    const TensorInfo& info = bias_scale.weight.info;
    const v1::ModelTensor& advice = weight_scale.weight.advice;
    v1::TensorSpec spec;
    v1::TensorSpec& values =
        *spec.mutable_dequantize()->mutable_values()->mutable_spec();
    const bool same_count =
        ElementCount(info.shape).value_or(0) ==
        ElementCount(weight_scale.weight.info.shape).value_or(0);
    values = advice.has_fill() && same_count
                 ? advice.fill().spec()
                 : ConstantSpec(TypicalOf(&weight_scale).value_or(1));
    values.mutable_shape()->Add(info.shape.begin(), info.shape.end());
    values.set_dtype(weight_scale.weight.info.dtype);
    values.set_seed(plan_.seed());
    if (!plan_.same_stream()) values.set_name(weight_scale.weight.info.name);
    v1::TensorSpec& factor =
        *spec.mutable_dequantize()->mutable_scales()->mutable_spec();
    factor = ConstantSpec(TypicalOf(input.scale).value_or(1));
    factor.set_dtype(v1::FLOAT64);
    return spec;
  }

  const GraphFacts& facts_;
  const Dataflow& flow_;
  const v1::ModelPlan& plan_;
  // The stored tensor whose elements a value holds.
  Dataflow::Marks<Candidate*> origins_;
  Dataflow::Marks<bool> weighted_;  // Values that depend on a weight.
  Dataflow::Marks<bool> bounded_;   // Values that lie in [-1, 1].
  absl::flat_hash_set<const Candidate*> input_scales_;

  std::vector<Site> sites_;
  Dataflow::Marks<size_t> dequantized_;  // The site of each dequantised value.
  absl::flat_hash_map<const Candidate*, Layer> layers_;  // By bias.
  absl::flat_hash_map<const Candidate*, const Candidate*> owners_;
  absl::flat_hash_set<const Candidate*> shared_;
  absl::flat_hash_map<const Candidate*, double> pinned_;
  mutable absl::flat_hash_map<const Candidate*, double> means_;
};

}  // namespace

void AdviseOnQuantized(const GraphFacts& facts, const v1::ModelPlan& plan,
                       std::vector<Candidate>& candidates) {
  Quantization(facts, plan, candidates).Advise();
}

}  // namespace tensorwell
