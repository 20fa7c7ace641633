// Determinants, with the bound that docs/spec/determinants.md derives.
#include <bit>
#include <cmath>
#include <utility>

#include "core/check/sum_model.h"
#include "core/det/det.h"
#include "core/det/kernel_bound.h"
#include "core/formula/operators/operator.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

class Determinant final : public Primitive {
 public:
  Determinant(DetBatch batch, const Expr& matrices)
      : batch_(std::move(batch)),
        scale_(matrices.graph->precision().scale()),
        evaluations_(matrices.primitive().rounded ? 3 + kSamples : 3) {
    rounded = true;
  }

  std::optional<Box> Needs(const Box& box, int) const override {
    Box matrices = box;
    matrices.start.insert(matrices.start.end(), 2, 0);
    matrices.extent.insert(matrices.extent.end(), 2, batch_.order());
    return matrices;
  }

  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, rounded);
    const Value& x = values[0];
    const ShapeView strides = x.strides;
    const int64_t order = batch_.order();
    std::vector<double> matrix(order * order);
    const auto* const bytes = reinterpret_cast<std::byte*>(matrix.data());
    int64_t to = 0;
    ForEachElement<1>(box.extent, {strides.first(box.rank())}, [&](auto at) {
      // Of the matrix as an imagined run has it, or else of the true one.
      const auto determinant = [&](std::optional<size_t> run) {
        workspace.Poll();
        auto entry = matrix.begin();
        ForEachElement<1>({order, order}, {strides.last(2)}, [&](auto within) {
          const int64_t from = at[0] + within[0];
          *entry++ =
              x.exact[from] + (run ? x.deviations[from].samples[*run] : 0);
        });
        v1::DetResponse answer;
        const absl::Status status = batch_.Compute(bytes, 1, answer);
        if (!status.ok()) throw Refusal{status};
        return answer.det(0);
      };
      const double exact = out.exact[to] = determinant(std::nullopt);
      const det::KernelBound bound = OrRefuse(det::BoundKernelError(
          bytes, InfoOf(v1::FLOAT64), order, kFloat32.rounding() * scale_));
      const double most = bound.relative * std::abs(exact) + bound.absolute;
      Deviations& deviations = out.deviations[to++] = {};
      if (!std::isfinite(exact)) return;
      for (size_t run = 0; x.deviations != nullptr && run < kSamples; ++run)
        deviations.samples[run] = static_cast<float>(determinant(run) - exact);
      deviations.Add(most / (check::kDeviations * scale_), Deviations::All(1),
                     Deviations::Signs(seed ^ std::bit_cast<uint64_t>(exact)));
    });
    return out;
  }

  double Work(const Box& box) const override {
    return 1e9 * batch_.seconds_per_matrix() * evaluations_ *
           static_cast<double>(box.size());
  }

  double ScratchBytes(const Box&) const override {
    return static_cast<double>(3 * batch_.matrix_bytes() +
                               2 * batch_.working_bytes());
  }

 private:
  DetBatch batch_;
  double scale_;
  double evaluations_;  // The bound takes about two.
};

Expr Determinants(const Call& c) {
  // One elimination cannot be cancelled, and takes a second at this order.
  constexpr int64_t kMostOrder = 2048;
  const DetBatch batch = OrRefuse(
      DetBatch::Create(c[0].shape(), InfoOf(v1::FLOAT64), {.exact = false}));
  if (batch.order() == 0 || batch.order() > kMostOrder)
    Refuse("it takes matrices of order 1 to ", kMostOrder);
  return c.graph.Add(std::make_unique<Determinant>(batch, c[0]), batch.shape(),
                     {c[0]}, c[0].traits.Computed());
}

}  // namespace

std::vector<Operator> DeterminantOperators() {
  return {{"det", {1}, "", Determinants}};
}

}  // namespace tensorwell::formula
