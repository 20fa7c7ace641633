#include "core/formula/formula_check.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/details.h"
#include "core/base/float_environment.h"
#include "core/base/printable.h"
#include "core/base/text.h"
#include "core/check/report.h"
#include "core/check/sample.h"
#include "core/fill/operand.h"
#include "core/fill/runs.h"
#include "core/formula/allowance.h"
#include "core/formula/evaluation.h"
#include "core/formula/lowering.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

using Options = v1::CheckOptions;

// Further results that fail get one line and no remedy, which keeps the work
// and the response in bounds.
constexpr int kMostExplained = 32;

// An option that allows more, and the note that names it.
struct Remedy {
  v1::CheckNote::Kind note;
  void (*apply)(Options&);
};

// From the likeliest cause on. `rounding` changes nothing for a float32 kernel,
// and a 16-bit one seldom uses TF32.
constexpr Remedy kRemedies[] = {
    {v1::CheckNote::FLUSHED_TO_ZERO,
     [](Options& options) { options.set_flush_to_zero(true); }},
    {v1::CheckNote::WITHIN_REFERENCE_ROUNDING,
     [](Options& options) {
       if (options.rounding() == Options::FUSED) options.clear_rounding();
     }},
    {v1::CheckNote::WITHIN_ROUNDING_EVERYWHERE,
     [](Options& options) { options.set_rounding(Options::EVERYWHERE); }},
    {v1::CheckNote::WITHIN_TF32,
     [](Options& options) { options.set_input_precision(Options::TF32); }},
    {v1::CheckNote::WITHIN_BFLOAT16,
     [](Options& options) { options.set_input_precision(Options::BFLOAT16); }},
};

template <typename Work>
auto Guarded(Work work) -> absl::StatusOr<decltype(work())> {
  const DefaultFloatEnvironment environment;
  try {
    return work();
  } catch (const Refusal& refusal) {
    return InContext("formula", refusal.status);
  }
}

// Empty for all.
std::vector<int64_t> SampledIndices(ShapeView shape, int64_t wanted) {
  const check::Sample sample = OrRefuse(check::Sample::Of(shape, wanted));
  std::vector<int64_t> indices;
  if (sample.is_whole()) return indices;
  sample.ForEachRunIn({0, Box::Whole(shape).size()},
                      [&](Run run) { indices.push_back(run.first); });
  return indices;
}

// One verdict for several, each of which has its name.
v1::CheckResponse Summary(std::vector<v1::CheckResponse> verdicts) {
  const auto rank = [](const v1::CheckResponse& verdict) {
    return std::pair(verdict.passed(), verdict.wrong() == 0);
  };
  v1::CheckResponse summary = std::ranges::min(verdicts, {}, rank);
  if (verdicts.size() == 1) return summary;
  summary.set_total(0);
  summary.set_checked(0);
  summary.set_wrong(0);
  std::string text;
  int explained = 0;
  for (v1::CheckResponse& verdict : verdicts) {
    summary.set_total(summary.total() + verdict.total());
    summary.set_checked(summary.checked() + verdict.checked());
    summary.set_wrong(summary.wrong() + verdict.wrong());
    summary.set_weak(summary.weak() && verdict.weak());
    if (!verdict.passed() && ++explained > kMostExplained) {
      verdict.set_text(verdict.text().substr(0, verdict.text().find('\n')));
      verdict.clear_map();
    }
    // Of a result that passes, the first line is enough.
    const absl::string_view lines = verdict.text();
    absl::StrAppend(
        &text, text.empty() ? "" : "\n", Printable(verdict.result()), ": ",
        verdict.passed() ? lines.substr(0, lines.find('\n')) : lines);
    *summary.add_results() = std::move(verdict);
  }
  summary.set_text(std::move(text));
  return summary;
}

class PlannedCheck final : public FormulaCheck {
 public:
  PlannedCheck(v1::Formula& formula, Options options, CompileOptions limits)
      : formula_(formula),
        options_(std::move(options)),
        limits_(std::move(limits)) {
    CheckCounts(formula);
    for (v1::Formula::Input& input : *formula.mutable_inputs()) Open(input);
    lowered_ = Lower(formula, inputs_, options_, limits_);
    double work = 0;
    for (const Target& target : lowered_.targets) {
      const Tiling& tiling =
          tilings_.emplace_back(Plan(lowered_, target, work));
      work += tiling.work;
      working_bytes_ = std::max(working_bytes_,
                                tiling.BytesFor(ThreadsFor(tiling, limits_)));
      Hold(tiling.PlanBytes());
    }
    // A remedy has more primitives and more deviations, and gets room for them.
    const double with_remedy = std::max(
        3 * working_bytes_, 8 * static_cast<double>(lowered_.program_bytes));
    limits_.working_memory = static_cast<int64_t>(std::min(
        static_cast<double>(limits_.working_memory), with_remedy + 8e6));
  }

  int64_t WorkingBytes() const override {
    return limits_.working_memory + static_cast<int64_t>(held_bytes_) +
           std::min(5 * lowered_.program_bytes, limits_.working_memory);
  }

  absl::StatusOr<v1::CheckResponse> Run() const override {
    return Guarded([this] {
      std::vector<check::Report> reports;
      int explained = 0;
      for (size_t k = 0; k < tilings_.size(); ++k) {
        reports.push_back(Judge(lowered_, k, tilings_[k], false));
        const v1::CheckResponse verdict = reports.back().Finish(true);
        if (verdict.wrong() > 0 && ++explained <= kMostExplained) {
          NoteRemedy(k, verdict, reports.back());
        }
      }
      const bool allow_weak =
          options_.allow_weak() ||
          !std::ranges::all_of(reports, &check::Report::IsWeak);
      std::vector<v1::CheckResponse> verdicts;
      for (const v1::Formula::Result& result : formula_.results()) {
        verdicts.push_back(reports[verdicts.size()].Finish(allow_weak));
        verdicts.back().set_result(result.actual());
      }
      return Summary(std::move(verdicts));
    });
  }

 private:
  void Open(v1::Formula::Input& input) {
    Poll(limits_.cancelled);
    auto opened = Operand::Open(OperandField::AllIn(input)[0], input, limits_);
    const std::string name = absl::StrCat("input ", Quote(input.name()));
    if (!opened.ok()) throw Refusal{InContext(name, opened.status())};
    if (!*opened) Refuse(name, " needs an operand: a spec or a tensor");
    inputs_.push_back(std::move((*opened)->tensor));
    Hold(static_cast<double>(inputs_.back().HeldBytes()));
  }

  void Hold(double bytes) {
    held_bytes_ += bytes;
    if (held_bytes_ <= static_cast<double>(limits_.working_memory)) return;
    throw Refusal{PastLimit("--max-memory-bytes",
                            "its inputs and results take too much memory to "
                            "prepare; check fewer at a time, or ")};
  }

  Tiling Plan(const Lowered& lowered, const Target& target,
              double earlier_work) const {
    return PlanTiles(lowered.program, target.expected,
                     SampledIndices(lowered.program[target.expected]->shape,
                                    options_.sample()),
                     limits_, earlier_work);
  }

  // As many as there is work and memory for.
  static int ThreadsFor(const Tiling& tiling, const CompileOptions& limits) {
    int threads =
        std::min(limits.team.size, static_cast<int>(tiling.tiles.size()));
    while (threads > 1 && tiling.BytesFor(threads) >
                              static_cast<double>(limits.working_memory)) {
      --threads;
    }
    return threads;
  }

  check::Report Judge(const Lowered& lowered, size_t result,
                      const Tiling& tiling, bool until_wrong) const {
    const Target& target = lowered.targets[result];
    const Primitive& given = *lowered.program[target.actual];
    const Allowance allowance(lowered.precision, target);
    check::Report report(given.shape, *target.actual_type, allowance.Rule());
    if (target.actual_type->is_float() && target.expected_type->is_float() &&
        !target.may_be_narrow) {
      report.RequireValuesOf(*target.expected_type);
    }
    std::mutex mutex;
    Evaluate(
        lowered.program, tiling, ThreadsFor(tiling, limits_), limits_,
        [&](const Tile& tile, const Value& expected, Workspace& workspace) {
          std::vector<tensorwell::Run> runs;
          if (tiling.sampled.empty()) runs = tile.box.RunsIn(given.shape);
          for (int64_t k = tile.first_sampled; k < tile.end_sampled; ++k) {
            AppendRun({tiling.sampled[k], 1}, runs);
          }
          const check::Findings findings =
              allowance.Examine(given.Evaluate(tile.box, {}, workspace),
                                expected, given.shape, runs);
          const std::scoped_lock lock(mutex);
          report.Add(runs, findings);
          return !until_wrong ||
                 std::ranges::count(findings.outcomes,
                                    check::Outcome::kWrong) == 0;
        });
    return report;
  }

  // Tells `report` of the first option under which its result would pass.
  void NoteRemedy(size_t result, const v1::CheckResponse& verdict,
                  check::Report& report) const {
    const Shape strides =
        Strides(lowered_.program[lowered_.targets[result].actual]->shape);
    const int64_t worst =
        std::inner_product(strides.begin(), strides.end(),
                           verdict.worst().index().begin(), int64_t{0});
    for (const Remedy& remedy : kRemedies) {
      Options options = options_;
      remedy.apply(options);
      if (Passes(options, result, worst)) {
        check::Findings findings;
        findings.tally.notes[remedy.note] = verdict.wrong();
        return report.Add({}, findings);
      }
    }
  }

  // The worst element is tried first, which is enough for most real faults.
  bool Passes(const Options& options, size_t result, int64_t worst) const {
    try {
      const Lowered lowered = Lower(formula_, inputs_, options, limits_);
      const Target& target = lowered.targets[result];
      const auto passes = [&](const Tiling& tiling, bool allow_weak) {
        return Judge(lowered, result, tiling, true).Finish(allow_weak).passed();
      };
      return passes(
                 PlanTiles(lowered.program, target.expected, {worst}, limits_),
                 true) &&
             passes(Plan(lowered, target, 0), false);
    } catch (const Refusal& refusal) {
      if (absl::IsCancelled(refusal.status)) throw;
      return false;  // It is past a limit, and the verdict stands without it.
    }
  }

  const v1::Formula& formula_;
  const Options options_;
  CompileOptions limits_;
  std::vector<CompiledSpec> inputs_;
  Lowered lowered_;
  std::vector<Tiling> tilings_;  // One for each result.
  double working_bytes_ = 0;
  double held_bytes_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<FormulaCheck>> FormulaCheck::Prepare(
    v1::Formula& formula, const v1::CheckOptions& options,
    CompileOptions limits) {
  return Guarded([&]() -> std::unique_ptr<FormulaCheck> {
    return std::make_unique<PlannedCheck>(formula, options, std::move(limits));
  });
}

}  // namespace tensorwell::formula
