#include "client/models/onnx/formula/verify_results.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "client/formats/onnx_tensor.h"
#include "client/models/file_names.h"
#include "client/models/onnx/formula/given_tensors.h"
#include "client/models/onnx/formula/translator.h"
#include "client/models/onnx/inference.h"
#include "client/models/verify.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell::onnx_graph {
namespace {

constexpr size_t kMostListed = 8;

std::string Counted(size_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string Listed(absl::Span<const std::string> names) {
  return absl::StrCat(absl::StrJoin(names.subspan(0, kMostListed), ", ",
                                    [](std::string* out, const auto& name) {
                                      *out += Quote(name);
                                    }),
                      names.size() > kMostListed ? ", ..." : "");
}

std::vector<std::string> Absent(std::vector<std::string> names,
                                const GivenTensors& given) {
  std::erase_if(names, [&](const std::string& name) {
    return given.by_name.contains(name);
  });
  return names;
}

// What the model declares of a value. A shape that is open counts as none.
ReadHints Declared(const Value& value) {
  if (value.declared == nullptr) return {};
  const auto& declared = value.declared->type().tensor_type();
  const DTypeInfo* type = FindDType(declared.elem_type());
  ReadHints hints = {.dtype = type ? type->dtype : v1::DTYPE_UNSPECIFIED};
  if (!declared.has_shape()) return hints;
  Shape shape;
  for (const auto& dim : declared.shape().dim())
    shape.push_back(dim.has_dim_value() ? dim.dim_value() : kOpenExtent);
  if (CountOf(shape) >= 0) hints.shape = shape;
  return hints;
}

std::optional<Shape> KnownShape(const Value& value) {
  return CountOf(value.shape) >= 0 ? value.shape : std::nullopt;
}

std::string TypeText(DType dtype, const std::optional<Shape>& shape) {
  return absl::StrCat(InfoOf(dtype).name, shape ? FormatShape(*shape) : "");
}

// One pass over a model's nodes, which stops at the first that is wrong.
class Verification {
 public:
  Verification(const Client& client, const CheckOptions& options, Graph& graph)
      : client_(client), options_(options), graph_(graph), inference_(graph) {}

  absl::StatusOr<ModelVerdict> Run(const onnx::GraphProto& main,
                                   const ModelRun& run) {
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    for (const auto& input : main.input()) {
      if (graph_.Find(input.name()).is_variable) inputs.push_back(input.name());
    }
    for (const auto& output : main.output()) {
      if (!graph_.named().contains(output.name()))
        return Invalid("nothing defines the output ", Quote(output.name()));
      outputs.push_back(output.name());
    }
    const std::string fed_path = run.inputs.value_or(run.results);
    GivenTensors fed;
    if (run.inputs || IsFolder(run.results)) {
      TW_ASSIGN_OR_RETURN(
          fed,
          FindGivenTensors(graph_, fed_path, run.format_name, "input", inputs));
    }
    TW_ASSIGN_OR_RETURN(const GivenTensors results,
                        FindGivenTensors(graph_, run.results, run.format_name,
                                         "output", outputs));
    for (const auto& [name, open] : results.by_name)
      results_[&graph_.Find(name)] = &open;

    AddStored();
    for (const auto& input : main.input()) {
      Value& value = *graph_.named().at(input.name());
      const auto found = fed.by_name.find(input.name());
      if (found != fed.by_name.end()) {
        TW_RETURN_IF_ERROR(AddInput(found->second, value));
        // One file may hold inputs and results together.
        if (std::ranges::count(outputs, input.name()) == 0)
          results_.erase(&value);
      } else if (value.is_variable) {
        return Invalid("the model's input ", Quote(input.name()),
                       run.inputs ? " is not in " + Quote(fed_path)
                                  : " is not given; add --inputs");
      }
    }
    TW_RETURN_IF_ERROR(CheckCoverage(run.results, results, outputs));
    TW_RETURN_IF_ERROR(JudgeAll(results));
    if (verdicts_.empty()) return Invalid(answer_.unjudged.at(0).reason);
    // Inner values may be any part of a run. Outputs alone stand for all of it.
    std::vector<std::string> absent = Absent(outputs, results);
    if (!is_wrong_ && !HasInnerValues(outputs)) {
      for (const std::string& name : std::exchange(absent, {}))
        LeaveUnjudged(graph_.Find(name), "it is not among the results");
    }
    Summarize();
    Note("outputs that are not among the results", absent);
    Note("results that the model lacks", results.unknown);
    if (fed_path != run.results)
      Note("inputs that the model lacks", fed.unknown);
    return std::move(answer_);
  }

 private:
  // Results may be partial, but not so that a slip would pass unjudged.
  absl::Status CheckCoverage(const std::string& path,
                             const GivenTensors& results,
                             const std::vector<std::string>& outputs) const {
    const std::vector<std::string> absent = Absent(outputs, results);
    const auto is_computed = [](const auto& result) {
      return result.first->producer != nullptr;
    };
    if (absent.size() == outputs.size() &&
        std::ranges::none_of(results_, is_computed)) {
      return Invalid(Quote(path), " holds no result of the model, whose ",
                     "outputs are ", Listed(outputs));
    }
    if (absent.empty() || results.unknown.empty()) return absl::OkStatus();
    return Invalid(Quote(path), " lacks the outputs ", Listed(absent),
                   " and holds ", Listed(results.unknown),
                   ", which the model lacks; give these the model's names, or "
                   "leave them out");
  }

  bool HasInnerValues(const std::vector<std::string>& outputs) const {
    const absl::flat_hash_set<absl::string_view> names(outputs.begin(),
                                                       outputs.end());
    return std::ranges::any_of(results_, [&](const auto& result) {
      return result.first->producer != nullptr &&
             !names.contains(result.first->name);
    });
  }

  void AddStored() {
    const Value* previous = nullptr;
    for (const StoredTensor& stored : graph_.stored()) {
      const absl::StatusOr<TensorInfo> info = OnnxTensorInfo(*stored.tensor);
      if (stored.place == StoredTensor::kSparseIndices) {
        translated_.values[previous] =
            Invalid("a sparse tensor has no formula");
      } else if (!info.ok() || !IsReal(info->dtype)) {
        translated_.values[stored.value] = NotReal(*stored.value);
      } else {
        translated_.values[stored.value] = translated_.terms.Input(
            *info, [this, &stored] { return graph_.Open(*stored.tensor); });
      }
      previous = stored.value;
    }
  }

  static bool IsReal(DType dtype) {
    return dtype != v1::DTYPE_UNSPECIFIED && InfoOf(dtype).is_real();
  }

  static absl::Status NotReal(const Value& value) {
    return Invalid(Quote(value.name), " is no tensor of real numbers");
  }

  // Opens a given tensor now, and again whenever a formula needs it.
  struct Given {
    TensorReader reader;
    Term term;
  };
  absl::StatusOr<Given> Open(const GivenTensors::Opener& open,
                             const Value& value, const ReadHints& hints) {
    const auto reopen = [&open, &value,
                         hints]() -> absl::StatusOr<TensorReader> {
      absl::StatusOr<TensorReader> reader = open(hints);
      TW_RETURN_IF_ERROR(InTensor(value.name, reader.status()));
      // NumPy lacks bfloat16, so runtimes hand over its bits.
      if (hints.dtype != v1::BFLOAT16 || reader->info().dtype != v1::UINT16)
        return reader;
      return TensorReader::Create({"", v1::BFLOAT16, reader->info().shape},
                                  reader->shared_elements());
    };
    TW_ASSIGN_OR_RETURN(const TensorReader reader, reopen());
    return Given{reader, translated_.terms.Input(reader.info(), reopen)};
  }

  // Later nodes start from it.
  void Adopt(const Given& given, Value& value) {
    inference_.SetGiven(given.reader, value);
    translated_.values[&value] = given.reader.type().is_real()
                                     ? absl::StatusOr<Term>(given.term)
                                     : NotReal(value);
    // A runtime may hand out 16 bits and go on with more, as ONNX Runtime does
    // on CPUs.
    const DTypeInfo& type = given.reader.type();
    if (value.producer != nullptr && type.is_float() && type.bits == 16 &&
        options_.rounding != v1::CheckOptions::FUSED)
      translated_.values[&value] = translated_.terms.MayBeRounded(given.term);
  }

  absl::Status AddInput(const GivenTensors::Opener& open, Value& value) {
    const ReadHints declared = Declared(value);
    if (!IsReal(declared.dtype)) {
      translated_.values[&value] = NotReal(value);
      return absl::OkStatus();
    }
    TW_ASSIGN_OR_RETURN(const Given given, Open(open, value, declared));
    const TensorInfo& info = given.reader.info();
    const auto& type = value.declared->type().tensor_type();
    const bool has_other_axes =
        type.has_shape() && given.reader.size() > 1 &&
        type.shape().dim_size() != std::ssize(info.shape);
    if (info.dtype != declared.dtype || has_other_axes) {
      return Invalid("the input ", Quote(value.name), " is ",
                     TypeText(info.dtype, info.shape), ", but the model takes ",
                     InfoOf(declared.dtype).name, " with ",
                     type.shape().dim_size(), " axes");
    }
    Adopt(given, value);
    return absl::OkStatus();
  }

  absl::Status JudgeAll(const GivenTensors& results) {
    for (const auto& [name, open] : results.by_name) {
      Value& value = *graph_.named().at(name);
      if (value.producer == nullptr) TW_RETURN_IF_ERROR(Judge(value));
    }
    for (const Node* node : graph_.nodes()) {
      if (is_wrong_) break;
      // The runtime's shapes are held against the operators, not against what
      // an exporter has declared, which is often stale.
      for (Value* output : node->outputs) output->declared = nullptr;
      inference_.Infer(*node);
      Translator::Translate(
          graph_, *node,
          [&](DType dtype) { return OwnOutput(node->Out(), dtype); },
          translated_);
      for (Value* output : node->outputs) {
        TW_RETURN_IF_ERROR(Judge(*output));
        own_.reset();
      }
    }
    return absl::OkStatus();
  }

  std::optional<Term> OwnOutput(const Value& value, DType dtype) {
    const auto open = MarkOf(results_, value);
    if (!open) return std::nullopt;
    const absl::StatusOr<Given> given =
        Open(**open, value, {dtype, KnownShape(value)});
    if (!given.ok()) return std::nullopt;  // Judge meets the same error.
    return own_.emplace(*given).term;
  }

  void LeaveUnjudged(const Value& value, absl::string_view reason) {
    answer_.unjudged.push_back({std::string(value.name), std::string(reason)});
  }

  // Does nothing for a value that is not among the results.
  absl::Status Judge(Value& value) {
    const auto open = MarkOf(results_, value);
    if (!open || is_wrong_) return absl::OkStatus();
    const absl::StatusOr<Term> expected =
        MarkOf(translated_.values, value)
            .value_or(Invalid("nothing defines ", Quote(value.name)));
    if (!expected.ok()) {
      LeaveUnjudged(value, expected.status().message());
      if (const auto given = Open(**open, value, {}); given.ok())
        Adopt(*given, value);
      return absl::OkStatus();
    }
    const std::optional<Shape> shape = KnownShape(value);
    TW_ASSIGN_OR_RETURN(
        const Given given,
        own_ ? *own_ : Open(**open, value, {expected->dtype, shape}));
    Adopt(given, value);
    TW_ASSIGN_OR_RETURN(Terms::Extract extract,
                        translated_.terms.FormulaOf(given.term, *expected));
    const std::string source =
        value.producer != nullptr ? Describe(*value.producer) : "a constant";
    const TensorInfo& info = given.reader.info();
    absl::StatusOr<v1::CheckResponse> verdict = v1::CheckResponse();
    if (info.dtype != expected->dtype ||
        info.shape != shape.value_or(info.shape)) {
      verdict->set_text(absl::StrCat("found ", TypeText(info.dtype, info.shape),
                                     ", expected ",
                                     TypeText(expected->dtype, shape)));
    } else {
      if (extract.reach != Terms::kBeyond)
        verdict = client_.Check(std::move(extract.formula), options_);
      const bool disagrees = verdict.ok()
                                 ? !verdict->passed()
                                 : absl::IsInvalidArgument(verdict.status());
      if (disagrees && extract.reach != Terms::kWithin) {
        LeaveUnjudged(value,
                      source + ": integers from 2^53 on have no formula");
        return absl::OkStatus();
      }
      TW_RETURN_IF_ERROR(InContext(source, verdict.status()));
    }
    verdict->set_result(std::string(value.name));
    is_wrong_ = !verdict->passed() && !verdict->weak();
    verdicts_.push_back(*std::move(verdict));
    nodes_judged_ = extract.nodes;
    if (is_wrong_) Blame(value, source);
    return absl::OkStatus();
  }

  void Blame(const Value& value, const std::string& source) {
    if (value.producer != nullptr) {
      answer_.node = WrittenNode(*value.producer).name();
      answer_.op = WrittenNode(*value.producer).op_type();
    }
    blame_ = absl::StrCat("the first wrong value is ", Quote(value.name),
                          ", from ", source);
    if (nodes_judged_ > 1)
      absl::StrAppend(&blame_, " or from the ",
                      Counted(nodes_judged_ - 1, "node"), " before it");
  }

  void Summarize() {
    const size_t weak =
        std::ranges::count(verdicts_, true, &v1::CheckResponse::weak);
    const size_t count = verdicts_.size();
    v1::CheckResponse& summary = answer_.verdict =
        Summary(std::move(verdicts_));
    if (is_wrong_) {
      summary.set_text(absl::StrCat(blame_, "\n", summary.text()));
    } else if (summary.passed() && count > 1) {
      summary.set_text(absl::StrCat(
          "none of ", count, " values is wrong",
          weak > 0 ? absl::StrCat(", but the check of ", weak, " is weak")
                   : ""));
    }
    if (!summary.passed() && nodes_judged_ > 1) {
      absl::StrAppend(summary.mutable_text(),
                      "\nnote:    to judge node by node, run the model that "
                      "`tensorwell expose` writes");
    }
    ReportUnjudged();
  }

  void ReportUnjudged() {
    const std::vector<UnjudgedResult>& unjudged = answer_.unjudged;
    v1::CheckResponse& summary = answer_.verdict;
    if (!unjudged.empty() && summary.passed() && !options_.allow_weak) {
      summary.set_passed(false);
      answer_.refusal = Invalid(
          Quote(unjudged[0].result), " is unjudged: ", unjudged[0].reason,
          "; no other value is wrong, and the option `allow_weak` passes that");
    }
    for (const auto& [name, reason] :
         absl::MakeSpan(unjudged).subspan(0, kMostListed))
      absl::StrAppend(summary.mutable_text(), "\nunjudged: ", Quote(name), ": ",
                      reason);
    if (unjudged.size() > kMostListed) {
      absl::StrAppend(summary.mutable_text(),
                      "\nunjudged: ", unjudged.size() - kMostListed,
                      " more, which --json lists");
    }
  }

  void Note(absl::string_view words, const std::vector<std::string>& names) {
    if (names.empty()) return;
    absl::StrAppend(answer_.verdict.mutable_text(), "\nnote:    ", words, ": ",
                    Listed(names));
  }

  const Client& client_;
  const CheckOptions& options_;
  Graph& graph_;
  Inference inference_;
  Translated translated_;
  Marks<const GivenTensors::Opener*> results_;
  std::vector<v1::CheckResponse> verdicts_;
  std::optional<Given> own_;  // A node's first output, if its term has it.
  size_t nodes_judged_ = 0;   // By the last verdict.
  bool is_wrong_ = false;
  std::string blame_;
  ModelVerdict answer_;
};

}  // namespace
}  // namespace tensorwell::onnx_graph

namespace tensorwell {

absl::StatusOr<ModelVerdict> VerifyResults(const Client& client,
                                           const ModelRun& run,
                                           const CheckOptions& options) {
  TW_ASSIGN_OR_RETURN(const SharedSource file, OpenFile(run.model));
  absl::StatusOr<onnx::ModelProto> model = onnx_graph::ParseModel(*file);
  TW_RETURN_IF_ERROR(InContext(Quote(run.model), model.status()));
  const auto graph = onnx_graph::Graph::Read(*model, run.model);
  TW_RETURN_IF_ERROR(InContext(Quote(run.model), graph.status()));
  return onnx_graph::Verification(client, options, **graph)
      .Run(model->graph(), run);
}

}  // namespace tensorwell
