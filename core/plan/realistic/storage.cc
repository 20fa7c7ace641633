#include "core/plan/realistic/storage.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/plan/realistic/layouts.h"
#include "core/plan/realistic/roles.h"

namespace tensorwell::realistic {
namespace {

using google::protobuf::Value;

absl::string_view Spelling(absl::string_view spellings, int index = 0) {
  return std::vector<absl::string_view>(absl::StrSplit(spellings, ' '))[index];
}

// Lists the parts of one matrix. After an error it carries on with harmless
// numbers, and Finish gives the first.
class PartList {
 public:
  explicit PartList(const Matrix& matrix) : matrix_(matrix) {}

  void Add(absl::string_view spellings, DType dtype, ShapeView shape) {
    v1::ModelTensor& part = parts_.emplace_back();
    part.set_name(std::string(Spelling(spellings)));
    part.set_dtype(dtype);
    part.mutable_shape()->Assign(shape.begin(), shape.end());
  }

  // A part of which each expert has one of `shape`.
  void AddEach(absl::string_view spellings, DType dtype, Shape shape) {
    shape.insert(shape.begin(), matrix_.stack.begin(), matrix_.stack.end());
    Add(spellings, dtype, shape);
  }

  // The same for a part that is transposed along with the matrix.
  void AddOriented(absl::string_view spellings, DType dtype, Shape shape) {
    if (matrix_.is_transposed) std::ranges::reverse(shape);
    AddEach(spellings, dtype, std::move(shape));
  }

  // How many runs of `size` make up `extent`.
  int64_t Exactly(int64_t extent, int64_t size) {
    if (extent % size != 0)
      Fail(Invalid("an extent of ", extent, " must be a multiple of ", size));
    return extent / size;
  }

  // The same for a size that the setting `key` gives. The last may be short.
  int64_t Blocks(int64_t extent, const Value& size, absl::string_view key) {
    const double number = size.number_value();
    if (!(number >= 1 && number <= 0x1p30) || number != std::trunc(number)) {
      Fail(Invalid(key, " must be a whole number from 1 on"));
      return 1;
    }
    return Blocks(extent, static_cast<int64_t>(number));
  }
  static int64_t Blocks(int64_t extent, int64_t size) {
    return extent / size + (extent % size == 0 ? 0 : 1);
  }

  // The shape of the scales of the blocks that the setting `key` gives.
  Shape ScalesOfBlocks(const Config& config, const char* key) {
    const auto& block = config.Member(key).list_value().values();
    if (block.size() != 2) {
      Fail(Invalid(key, " must be a list of two numbers"));
      return {};
    }
    return {Blocks(matrix_.rows, block[0], key),
            Blocks(matrix_.columns, block[1], key)};
  }

  // How many codes of so many bits an int32 holds.
  int64_t CodesPerWord(const Value& bits, int by_default) {
    const double number = bits.kind_case() == Value::KIND_NOT_SET
                              ? by_default
                              : bits.number_value();
    if (number == 2 || number == 4 || number == 8)
      return 32 / static_cast<int>(number);
    Fail(bits.has_number_value()
             ? Invalid("codes may have 2, 4 or 8 bits, not ", number)
             : Invalid("bits must be a whole number"));
    return 1;
  }

  void Fail(const absl::Status& error) { status_.Update(error); }

  absl::StatusOr<std::vector<v1::ModelTensor>> Finish() && {
    TW_RETURN_IF_ERROR(status_);
    return std::move(parts_);
  }

 private:
  const Matrix& matrix_;
  std::vector<v1::ModelTensor> parts_;
  absl::Status status_;
};

// A setting of GPTQ or AWQ, which some AWQ configs call `alias`.
const Value& SettingOf(const Matrix& m, const char* key, const char* alias) {
  if (m.own.Has(key)) return m.own.Member(key);
  return m.config.Member(m.config.Has(key) ? key : alias);
}

// Adds the scales and zero points, and returns the codes in an int32.
int64_t AddGroups(const Matrix& m, PartList& parts) {
  const int64_t per_word = parts.CodesPerWord(SettingOf(m, "bits", "w_bit"), 4);
  const Value& size = SettingOf(m, "group_size", "q_group_size");
  int64_t groups = 1;  // A size of -1 stands for the whole row.
  if (size.kind_case() == Value::KIND_NOT_SET) {
    groups = PartList::Blocks(m.columns, 128);
  } else if (size.number_value() != -1) {
    groups = parts.Blocks(m.columns, size, "group_size");
  }
  parts.AddEach(kGptqOrAwq.zeros, v1::INT32,
                {groups, parts.Exactly(m.rows, per_word)});
  parts.AddEach(kGptqOrAwq.scales, v1::FLOAT16, {groups, m.rows});
  return per_word;
}

void StoreGptq(const Matrix& m, PartList& parts) {
  const int64_t per_word = AddGroups(m, parts);
  parts.AddEach(kGptqOrAwq.codes, v1::INT32,
                {parts.Exactly(m.columns, per_word), m.rows});
  parts.Add(kGptqOrAwq.group_index, v1::INT32, {m.columns});
}

void StoreAwq(const Matrix& m, PartList& parts) {
  const int64_t per_word = AddGroups(m, parts);
  parts.AddEach(kGptqOrAwq.codes, v1::INT32,
                {m.columns, parts.Exactly(m.rows, per_word)});
}

void AddFp8Codes(const Matrix& m, PartList& parts) {
  parts.AddOriented(kUnpacked.codes, v1::FLOAT8_E4M3FN, {m.rows, m.columns});
}

void StoreFp8(const Matrix& m, PartList& parts) {
  constexpr char kBlock[] = "weight_block_size";
  // The configs of transformers have the key even where it is null.
  const int spelling = m.config.Has(kBlock) ? 1 : 0;
  const bool has_blocks =
      m.config.Has(kBlock) && !m.config.Member(kBlock).has_null_value();
  AddFp8Codes(m, parts);
  parts.AddOriented(
      Spelling(kUnpacked.scales, spelling), v1::FLOAT32,
      has_blocks ? parts.ScalesOfBlocks(m.config, kBlock) : Shape());
  if (m.config.Text("activation_scheme") == "static")
    parts.AddEach(Spelling(kUnpacked.input_scale, spelling), v1::FLOAT32, {});
}

void StoreFbgemmFp8(const Matrix& m, PartList& parts) {
  AddFp8Codes(m, parts);
  parts.AddOriented(kUnpacked.scales, v1::FLOAT32, {m.rows, 1});
}

void StoreMxfp8(const Matrix& m, PartList& parts) {
  AddFp8Codes(m, parts);
  parts.AddOriented(Spelling(kUnpacked.scales, 1), v1::UINT8,
                    {m.rows, parts.Exactly(m.columns, 32)});
}

void StoreMxfp4(const Matrix& m, PartList& parts) {
  const int64_t blocks = parts.Exactly(m.columns, 32);
  parts.AddEach(kFp4Blocks.codes, v1::UINT8, {m.rows, blocks, 16});
  parts.AddEach(kFp4Blocks.scales, v1::UINT8, {m.rows, blocks});
}

void StoreModelOpt(const Matrix& m, PartList& parts) {
  const absl::string_view algorithm =
      (m.own.empty() ? m.config : m.own).Text("quant_algo");
  // A stack keeps "weight" in the names of its scales.
  const Layout& layout = m.stack.empty() ? kModelOptFp4 : kStackedFp4;
  const int spelling = m.stack.empty() ? 0 : 1;
  const absl::string_view scales = Spelling(layout.scales, spelling);
  if (IsOneOf(algorithm, "NVFP4 W4A16_NVFP4")) {
    parts.AddOriented(kModelOptFp4.codes, v1::UINT8,
                      {m.rows, parts.Exactly(m.columns, 2)});
    parts.AddOriented(scales, v1::FLOAT8_E4M3FN,
                      {m.rows, parts.Exactly(m.columns, 16)});
    parts.Add(Spelling(layout.global_scale, spelling), v1::FLOAT32, {});
  } else if (algorithm == "FP8") {
    AddFp8Codes(m, parts);
    parts.Add(scales, v1::FLOAT32, {});
  } else if (algorithm == "FP8_PER_CHANNEL_PER_TOKEN") {
    AddFp8Codes(m, parts);
    parts.AddEach(scales, v1::FLOAT32, {m.rows});
  } else if (algorithm == "MXFP8") {
    AddFp8Codes(m, parts);
    parts.AddOriented(scales, v1::UINT8,
                      {m.rows, parts.Exactly(m.columns, 32)});
  } else {
    parts.Fail(Invalid(
        "the quant_algo may be FP8, FP8_PER_CHANNEL_PER_TOKEN, MXFP8, NVFP4 or "
        "W4A16_NVFP4, not ",
        Quote(algorithm)));
  }
  if (IsOneOf(algorithm, "FP8 NVFP4"))
    parts.Add(layout.input_scale, v1::FLOAT32, {});
}

Shape CompressedScales(const Matrix& m, const Config& weights,
                       PartList& parts) {
  absl::string_view strategy = weights.Text("strategy");
  if (strategy.empty())
    strategy = weights.Positive({"group_size"}) ? "group" : "tensor";
  if (IsOneOf(strategy, "group tensor_group")) {
    return {m.rows, parts.Blocks(m.columns, weights.Member("group_size"),
                                 "group_size")};
  }
  if (strategy == "block")
    return parts.ScalesOfBlocks(weights, "block_structure");
  if (strategy == "channel") return {m.rows, 1};
  if (strategy != "tensor")
    parts.Fail(Invalid("the strategy ", Quote(strategy), " is unknown"));
  return {1};
}

void StoreCompressedFloats(const Matrix& m, const Config& weights,
                           const Shape& scales, PartList& parts) {
  // Groups of 32 are those of the MX formats, whose scales are exponents.
  const bool is_mx = weights.Positive({"group_size"}) == 32;
  if (weights.Positive({"num_bits"}).value_or(8) == 8) {
    AddFp8Codes(m, parts);
    parts.Add(kUnpacked.scales, is_mx ? v1::UINT8 : m.dtype, scales);
    return;
  }
  parts.AddEach(kCompressedFp4.codes, v1::UINT8,
                {m.rows, parts.Exactly(m.columns, 2)});
  parts.Add(kCompressedFp4.scales, is_mx ? v1::UINT8 : v1::FLOAT8_E4M3FN,
            scales);
  if (!is_mx) parts.Add(kCompressedFp4.global_scale, v1::FLOAT32, {1});
}

void StoreCompressedIntegers(const Matrix& m, const Config& weights,
                             const Shape& scales, PartList& parts) {
  const Config& stated = m.own.Text("format").empty() ? m.config : m.own;
  const bool is_packed = stated.Text("format") == "pack-quantized";
  const int64_t per_word =
      is_packed ? parts.CodesPerWord(weights.Member("num_bits"), 8) : 1;
  const Layout& layout = is_packed ? kCompressedPacked : kUnpacked;
  parts.AddEach(layout.codes, is_packed ? v1::INT32 : v1::INT8,
                {m.rows, parts.Exactly(m.columns, per_word)});
  parts.Add(layout.scales, m.dtype, scales);
  if (is_packed) parts.Add(layout.shape, v1::INT64, {2});
  if (weights.Flag("symmetric") == false) {
    if (is_packed && scales.size() == 2) {
      parts.AddEach(layout.zeros, v1::INT32,
                    {PartList::Blocks(scales[0], per_word), scales[1]});
    } else {
      parts.Add(layout.zeros, v1::INT8, scales);
    }
  }
  if (weights.Flag("actorder") == true ||
      IsOneOf(weights.Text("actorder"), "group dynamic"))
    parts.Add(kCompressedPacked.group_index, v1::INT32, {m.columns});
}

void StoreCompressed(const Matrix& m, PartList& parts) {
  const Config weights = m.own.Child("weights");
  const auto store = weights.Text("type") == "float" ? StoreCompressedFloats
                                                     : StoreCompressedIntegers;
  store(m, weights, CompressedScales(m, weights, parts), parts);
  const Config inputs = m.own.Child("input_activations");
  if (inputs.Text("strategy") == "tensor_group") {
    parts.Add(kCompressedFp4.input_scale, v1::FLOAT32, {1});
  } else if (!inputs.empty() && inputs.Flag("dynamic") != true &&
             inputs.Text("dynamic").empty()) {
    parts.Add(kUnpacked.input_scale, m.dtype, {1});
    if (inputs.Flag("symmetric") == false)
      parts.Add(kUnpacked.input_zero, v1::INT8, {1});
  }
}

struct Method {
  absl::string_view name;  // A value of `quant_method`.
  void (*store)(const Matrix&, PartList&);
  // The keys that name a variant of it, and the variants that are known.
  absl::string_view variant_keys = {};
  absl::string_view variants = {};
};

// clang-format off
constexpr Method kMethods[] = {
    {.name = "gptq", .store = StoreGptq, .variant_keys = "format checkpoint_format", .variants = "gptq gptq_v2"},
    {.name = "awq", .store = StoreAwq, .variant_keys = "format version", .variants = "gemm"},
    {.name = "fp8", .store = StoreFp8},
    {.name = "fbgemm_fp8", .store = StoreFbgemmFp8},
    {.name = "mxfp4", .store = StoreMxfp4},
    {.name = "mxfp8", .store = StoreMxfp8},
    {.name = "nvfp4", .store = StoreModelOpt},
    {.name = "modelopt", .store = StoreModelOpt},
    {.name = "compressed-tensors", .store = StoreCompressed, .variant_keys = "format",
     .variants = "dense int-quantized float-quantized naive-quantized pack-quantized nvfp4-pack-quantized "
                 "mxfp4-pack-quantized mxfp8-quantized mixed-precision"},
};
// clang-format on

absl::Status UnknownScheme(absl::string_view key, absl::string_view value,
                           absl::string_view known) {
  return Invalid("the realistic preset cannot fill weights quantised with ",
                 key, " ", Quote(value), " (it knows ",
                 absl::StrReplaceAll(known, {{" ", ", "}}), ")");
}

absl::Status CheckIsKnown(absl::string_view key, absl::string_view value,
                          absl::string_view known) {
  return value.empty() || IsOneOf(absl::AsciiStrToLower(value), known)
             ? absl::OkStatus()
             : UnknownScheme(key, value, known);
}

}  // namespace

std::string MethodOf(const Config& config) {
  const std::string method = absl::AsciiStrToLower(config.Text("quant_method"));
  const bool is_modelopt = method.empty() ? config.Has("quant_algo")
                                          : method.starts_with("modelopt");
  return is_modelopt ? "modelopt" : method;
}

absl::Status CheckMethod(const Config& config) {
  if (config.empty()) return absl::OkStatus();
  const std::string name = MethodOf(config);
  if (name.empty()) return Invalid("quantization_config has no quant_method");
  const Method* method = std::ranges::find(kMethods, name, &Method::name);
  if (method == std::end(kMethods)) {
    const auto append_name = [](std::string* out, const Method& row) {
      absl::StrAppend(out, row.name);
    };
    return UnknownScheme("quant_method", name,
                         absl::StrJoin(kMethods, " ", append_name));
  }
  for (const absl::string_view key :
       absl::StrSplit(method->variant_keys, ' ', absl::SkipEmpty())) {
    TW_RETURN_IF_ERROR(CheckIsKnown(key, config.Text(key), method->variants));
  }
  return CheckIsKnown("the sparse format",
                      config.Child("sparsity_config").Text("format"), "dense");
}

absl::StatusOr<std::vector<v1::ModelTensor>> PartsOf(const Matrix& matrix) {
  PartList parts(matrix);
  std::ranges::find(kMethods, MethodOf(matrix.config), &Method::name)
      ->store(matrix, parts);
  return std::move(parts).Finish();
}

absl::StatusOr<std::vector<v1::ModelTensor>> CacheScalesOf(const Config& config,
                                                           DType dtype) {
  const Config scheme = config.Child("kv_cache_scheme");
  const bool is_declared = scheme.empty()
                               ? !config.Text("kv_cache_scheme").empty() ||
                                     !config.Text("kv_cache_quant_algo").empty()
                               : scheme.Flag("dynamic") != true;
  std::vector<v1::ModelTensor> scales(is_declared ? 2 : 0);
  if (!is_declared) return scales;
  TW_RETURN_IF_ERROR(CheckIsKnown("the strategy of the cache",
                                  scheme.Text("strategy"), "tensor"));
  const std::string method = MethodOf(config);
  scales[0].set_name(method == "modelopt" ? "k_proj.k_scale" : "k_scale");
  scales[1].set_name(method == "modelopt" ? "v_proj.v_scale" : "v_scale");
  for (v1::ModelTensor& scale : scales) {
    scale.set_dtype(method == "compressed-tensors" ? dtype : v1::FLOAT32);
    if (method == "compressed-tensors") scale.add_shape(1);
  }
  return scales;
}

}  // namespace tensorwell::realistic
