// Takes arbitrary requests through parsing, validation and a short run. The
// first byte of an input picks the RPC; the rest is the request. Checks of
// formulas count as an RPC of their own, since they need other limits.
//
//   request_fuzzer -max_total_time=300 -max_len=512 CORPUS_FOLDER
#include <google/protobuf/util/json_util.h>

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "core/fill/compile.h"
#include "core/tensor/operand_field.h"
#include "server/engine/handlers/handlers.h"
#include "tensorwell/v1/check.pb.h"
#include "tensorwell/v1/fill.pb.h"
#include "tensorwell/v1/plan.pb.h"
#include "tests/fuzz/server/formula_mutator.h"
#include "tests/server/support/local_call.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace tensorwell::server {
namespace {

constexpr decltype(&NewFillHandler) kHandlers[] = {
    NewFillHandler, NewDescribeHandler, NewDetHandler,  NewStreamDetHandler,
    NewPlanHandler, NewCheckHandler,    NewCheckHandler};
enum Rpc : uint8_t {
  kFill,
  kDescribe,
  kDet,
  kStreamDet,
  kPlan,
  kCheck,
  kFormula
};

// Low enough that whatever is accepted ends quickly.
constexpr Limits kLimits = {.max_call_bytes = 4096,
                            .max_memory_bytes = 256 << 20,
                            .max_sequences = 4096,
                            .max_terms = 1 << 16,
                            .max_order = 16,
                            .max_generated_order = 24,
                            .max_exact_seconds = 1};
// Room for a formula of some tiles.
constexpr Limits kFormulaLimits = [] {
  Limits limits = kLimits;
  limits.max_call_bytes = 1 << 24;
  limits.max_terms = 1 << 23;
  return limits;
}();
constexpr int kMaxReplies = 3;

void Require(bool condition, absl::string_view what) {
  if (condition) return;
  std::cerr << "broken: " << what << "\n";
  std::abort();
}

struct Outcome {
  absl::Status status;
  std::vector<std::string> replies;
};

Outcome Run(uint8_t rpc, std::vector<std::string> requests) {
  static Resources usual(1, kLimits);
  static Resources for_formulas(2, kFormulaLimits);
  Resources& resources = rpc == kFormula ? for_formulas : usual;
  LocalCall call(resources, kHandlers[rpc](resources), std::move(requests));
  Outcome outcome;
  while (std::optional<std::string> reply = call.Receive()) {
    Require(reply->size() <= 1 << 20, "a response passes 1 MiB");
    outcome.replies.push_back(*std::move(reply));
    if (outcome.replies.size() == kMaxReplies) return outcome;
  }
  outcome.status = call.Wait();
  Require(outcome.status.ok() || absl::IsInvalidArgument(outcome.status) ||
              absl::IsResourceExhausted(outcome.status),
          outcome.status.ToString());
  return outcome;
}

// The bytes of a short run of the slice; none if the request is refused.
std::string RawRun(v1::FillRequest request, int64_t offset, int64_t count) {
  request.set_encoding(v1::RAW);
  request.set_offset(offset);
  request.set_count(count);
  const Outcome outcome = Run(kFill, {request.SerializeAsString()});
  v1::FillResponse response;
  if (outcome.replies.empty()) return "";
  Require(response.ParseFromString(outcome.replies[0]), "a damaged response");
  return response.tensor().data();
}

// Fills a few elements however large the tensor is, twice, cut in two ways.
void CheckShortFill(const std::string& bytes) {
  v1::FillRequest request;
  if (!request.ParseFromString(bytes)) return;
  const std::string run = RawRun(request, request.offset(), 9);
  if (run.empty()) return;
  const std::string first = RawRun(request, request.offset(), 1);
  Require(!first.empty() && run.starts_with(first),
          "an element depends on what is asked for with it");
}

v1::CheckResponse Verdict(const v1::CheckRequest& request) {
  const Outcome outcome = Run(kCheck, {request.SerializeAsString()});
  v1::CheckResponse response;
  Require(
      outcome.replies.empty() || response.ParseFromString(outcome.replies[0]),
      "a damaged verdict");
  return response;
}

// A request to check a spec's own tensor; none unless one reply holds that.
std::optional<v1::CheckRequest> SelfCheck(const v1::TensorSpec& spec) {
  v1::FillRequest fill;
  *fill.mutable_spec() = spec;
  fill.set_encoding(v1::RAW);
  const Outcome outcome = Run(kFill, {fill.SerializeAsString()});
  v1::FillResponse response;
  if (!outcome.status.ok() || outcome.replies.size() != 1 ||
      !response.ParseFromString(outcome.replies[0])) {
    return std::nullopt;
  }
  v1::CheckRequest request;
  *request.mutable_spec() = spec;
  *request.mutable_actual() = response.tensor();
  return request;
}

// A tensor equals itself, and a product is within every bound of its own sums.
void CheckAgainstItself(const std::string& bytes) {
  v1::FillRequest fill;
  if (!fill.ParseFromString(bytes)) return;
  std::optional<v1::CheckRequest> request = SelfCheck(fill.spec());
  if (!request) return;
  Require(Verdict(*request).wrong() == 0, "a tensor differs from its spec");
  if (!fill.spec().has_product()) return;
  for (const DType accumulate :
       {v1::FLOAT16, v1::FLOAT32, v1::FLOAT64, v1::INT32}) {
    request->mutable_options()->set_accumulate(accumulate);
    const v1::CheckResponse verdict = Verdict(*request);
    Require(verdict.wrong() == 0, verdict.text());
  }
}

std::vector<v1::TensorSpec> ExampleSpecs() {
  std::vector<v1::TensorSpec> specs;
  for (const SpecExample& example : SpecExamples()) {
    Require(google::protobuf::util::JsonStringToMessage(
                std::string(example.json), &specs.emplace_back())
                .ok(),
            example.json);
  }
  return specs;
}

// Random bytes seldom make a valid spec, so mutation starts from these too.
std::vector<std::string> ExampleInputs() {
  std::vector<std::string> inputs = {{static_cast<char>(kFormula)}};
  for (const v1::TensorSpec& spec : ExampleSpecs()) {
    v1::FillRequest request;
    *request.mutable_spec() = spec;
    inputs.push_back(static_cast<char>(kFill) + request.SerializeAsString());
    if (std::optional<v1::CheckRequest> check = SelfCheck(spec)) {
      if (spec.has_product())
        check->mutable_options()->set_accumulate(v1::FLOAT32);
      inputs.push_back(static_cast<char>(kCheck) + check->SerializeAsString());
    }
  }
  v1::PlanRequest plan;
  plan.mutable_quantized()->set_scheme(v1::QuantizedPlan::NVFP4);
  plan.mutable_quantized()->add_shape(4);
  inputs.push_back(static_cast<char>(kPlan) + plan.SerializeAsString());
  return inputs;
}

// A change inside a nested spec nearly always breaks the lengths of the
// messages around it. So this takes a FillRequest apart, and mutates one spec
// by itself.
void MutateNested(v1::TensorSpec& spec, std::minstd_rand& random) {
  auto* params = MutableStrategyParams(spec);
  const auto fields = params != nullptr ? OperandField::AllIn(*params)
                                        : std::vector<OperandField>();
  if (!fields.empty() && random() % 4 != 0) {
    return MutateNested(fields[random() % fields.size()].mutable_spec(*params),
                        random);
  }
  if (random() % 3 == 0) {
    // The spec becomes an operand of an example.
    static const std::vector<v1::TensorSpec> examples = ExampleSpecs();
    v1::TensorSpec outer = examples[random() % examples.size()];
    auto* outer_params = MutableStrategyParams(outer);
    if (outer_params != nullptr) {
      const auto places = OperandField::AllIn(*outer_params);
      if (!places.empty())
        places[random() % places.size()].mutable_spec(*outer_params) = spec;
    }
    spec = std::move(outer);
    return;
  }
  constexpr size_t kRoomToGrow = 16;
  std::string bytes = spec.SerializeAsString();
  const size_t size = bytes.size();
  bytes.resize(size + kRoomToGrow);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size,
                                bytes.size()));
  if (v1::TensorSpec mutated; mutated.ParseFromString(bytes))
    spec = std::move(mutated);
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                          size_t max_size, unsigned seed) {
  static const std::vector<std::string> examples = ExampleInputs();
  if (seed % 64 == 0) {
    size = examples[seed / 64 % examples.size()].copy(
        reinterpret_cast<char*>(data), max_size);
  }
  if (v1::FillRequest request;
      seed % 2 == 1 && size > 0 && data[0] == kFill &&
      request.ParseFromArray(data + 1, static_cast<int>(size - 1))) {
    std::minstd_rand random(seed);
    MutateNested(*request.mutable_spec(), random);
    return 1 + request.SerializeAsString().copy(
                   reinterpret_cast<char*>(data + 1), max_size - 1);
  }
  if (v1::CheckRequest request;
      seed % 8 != 0 && size > 0 && data[0] == kFormula &&
      request.ParseFromArray(data + 1, static_cast<int>(size - 1))) {
    formula::Mutate(request, seed);
    return 1 + request.SerializeAsString().copy(
                   reinterpret_cast<char*>(data + 1), max_size - 1);
  }
  return LLVMFuzzerMutate(data, size, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const auto rpc = static_cast<uint8_t>(data[0] % std::size(kHandlers));
  const std::string bytes(data + 1, data + size);
  // A stream gets its message twice, as the first piece and as a later one.
  Run(rpc, std::vector<std::string>(rpc == kStreamDet ? 2 : 1, bytes));
  if (rpc == kCheck) Run(rpc, {bytes, bytes});
  if (rpc == kFill) {
    CheckShortFill(bytes);
    CheckAgainstItself(bytes);
  }
  return 0;
}

}  // namespace tensorwell::server
