#include "client/cpp/gtest/draws.h"

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "client/cpp/in_process/in_process.h"
#include "client/json/message_json.h"
#include "client/json/strict_json.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/digest/sha256.h"
#include "core/tensor/spec_defaults.h"

namespace tensorwell {
namespace {

// So many draws are reported from the start of a test, and from its end.
constexpr size_t kReportedAtEachEnd = 10;

// Of a file that can hold any tensor of the dtype.
absl::string_view ExtensionFor(const DTypeInfo& type) {
  if (!type.npy_code.empty()) return ".npy";
  return type.bits == 4 ? ".pb" : ".safetensors";
}

bool SelectsStream(const nlohmann::json& spec) {
  return spec.contains("seed") || spec.contains("name");
}

// Gives `seed` and the numbers after it to each spec in `message`, itself
// included, whose JSON in `fields` selects no stream.
void SeedOpenSpecs(const nlohmann::json& fields,
                   google::protobuf::Message& message, uint64_t& seed) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  if (&type == v1::TensorSpec::descriptor()) {
    if (SelectsStream(fields)) return;
    static_cast<v1::TensorSpec&>(message).set_seed(seed++);
  }
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  for (int i = 0; i < type.field_count(); ++i) {
    const google::protobuf::FieldDescriptor* field = type.field(i);
    const auto value = fields.find(
        fields.contains(field->name()) ? field->name() : field->json_name());
    if (field->message_type() == nullptr || value == fields.end()) continue;
    if (!field->is_repeated()) {
      if (!reflection.HasField(message, field)) continue;
      SeedOpenSpecs(*value, *reflection.MutableMessage(&message, field), seed);
    } else if (value->is_array()) {
      for (int item = 0; item < reflection.FieldSize(message, field); ++item) {
        SeedOpenSpecs((*value)[item],
                      *reflection.MutableRepeatedMessage(&message, field, item),
                      seed);
      }
    }
  }
}

std::string CommandFor(const v1::TensorSpec& spec, int64_t number) {
  const absl::StatusOr<std::string> json = MessageJson(spec);
  if (!json.ok()) return "# This spec has no form in JSON.";
  return absl::StrCat(
      "tensorwell fill --spec '", absl::StrReplaceAll(*json, {{"'", "'\\''"}}),
      "' -o tensor", number, ExtensionFor(InfoOf(spec.dtype())));
}

}  // namespace

TestDraws::TestDraws(std::string test_id) : test_id_(std::move(test_id)) {}

const absl::StatusOr<Client>& TestDraws::SharedClient() {
  static const auto& client = *new auto(InProcessClient());
  return client;
}

absl::StatusOr<v1::TensorSpec> TestDraws::NextSpec(absl::string_view text) {
  const std::string json = absl::StrContains(text, '{') ? std::string(text)
                           : text == "default"
                               ? "{}"
                               : absl::StrCat("{\"", text, "\": {}}");
  TW_ASSIGN_OR_RETURN(v1::TensorSpec spec, ParseSpec(json));
  // The message cannot tell a seed of 0 from none.
  TW_ASSIGN_OR_RETURN(const nlohmann::json fields, ParseStrictJson(json));
  if (!SelectsStream(fields)) {
    TW_ASSIGN_OR_RETURN(uint64_t seed, NextSeed());
    SeedOpenSpecs(fields, spec, seed);
  }
  return spec;
}

absl::StatusOr<uint64_t> TestDraws::NextSeed() {
  int64_t run_seed = 0;
  if (const char* text = std::getenv("TENSORWELL_TEST_SEED");
      text != nullptr && *text != '\0' && !absl::SimpleAtoi(text, &run_seed)) {
    return Invalid("TENSORWELL_TEST_SEED is ", Quote(text),
                   "; give a whole number");
  }
  const absl::string_view zero("\0", 1);
  const std::string key =
      absl::StrCat(run_seed, zero, test_id_, zero, seeds_++);
  Sha256 digest;
  digest.Add({reinterpret_cast<const std::byte*>(key.data()), key.size()});
  TW_ASSIGN_OR_RETURN(const std::string hex, digest.Hex());
  // The first eight bytes, little-endian.
  return __builtin_bswap64(std::stoull(hex.substr(0, 16), nullptr, 16));
}

absl::StatusOr<DType> TestDraws::Fill(v1::TensorSpec spec, ShapeView shape,
                                      DType dtype, absl::Span<std::byte> out,
                                      std::string source) {
  TW_RETURN_IF_ERROR(SharedClient().status());
  const bool takes_any_dtype = dtype == kDTypeOf<std::byte>;
  DefaultTo(shape, takes_any_dtype ? v1::UINT8 : dtype, spec);
  if (!takes_any_dtype) {
    TW_RETURN_IF_ERROR(CheckElementType(spec.dtype(), dtype));
  }
  if (spec.shape().empty() && IsDerived(spec)) {
    v1::DescribeRequest request;
    *request.mutable_spec() = spec;
    TW_ASSIGN_OR_RETURN(const v1::DescribeResponse described,
                        SharedClient()->Describe(request));
    *spec.mutable_shape() = described.spec().shape();
  }
  // A flat buffer takes any shape of its size.
  if (shape.size() != 1 && ShapeView(spec.shape()) != shape) {
    return Invalid("the spec has the shape ", FormatShape(spec.shape()),
                   ", but its target has ", FormatShape(shape));
  }
  TW_RETURN_IF_ERROR(SharedClient()->FillInto(spec, out));
  if (draws_.size() == 2 * kReportedAtEachEnd) {
    draws_.erase(draws_.begin() + kReportedAtEachEnd);
  }
  draws_.push_back({++drawn_, std::move(source), std::move(spec)});
  return draws_.back().spec.dtype();
}

std::string TestDraws::Report() const {
  std::string report;
  int64_t previous = 0;
  for (const Draw& draw : draws_) {
    if (const int64_t left_out = draw.number - previous - 1; left_out > 0) {
      absl::StrAppend(&report, "# ... and ", left_out, " more\n");
    }
    absl::StrAppend(&report, "# ", absl::Utf8SafeCEscape(draw.source), "\n",
                    CommandFor(draw.spec, draw.number), "\n");
    previous = draw.number;
  }
  return PrintableLines(report);
}

}  // namespace tensorwell
