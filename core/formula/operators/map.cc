// The primitive behind every elementwise operator: it evaluates a Function, and
// carries the operands' deviations through it.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/check/sum_model.h"
#include "core/formula/operators/elementwise.h"
#include "core/formula/operators/moves.h"

namespace tensorwell::formula {
namespace {

// A function of one or two operands that have its shape.
class Elementwise final : public Primitive {
 public:
  Elementwise(Function function, const Precision& precision)
      : function_(std::move(function)),
        is_float64_(precision.is_float64),
        scale_(precision.scale()) {
    rounded = function_.error != nullptr;
  }

  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, rounded);
    const Value& a = values.front();
    const Value& b = values.back();
    const Noise noise(seed, is_float64_);
    const Deviations signs =
        operands.front() == operands.back()
            ? Deviations::All(1)
            : Deviations::Signs(seed_of_signs + function_.course);
    Block block = {};
    int64_t done = 0;
    const auto flush = [&] {
      const Arguments arguments = block.arguments();
      function_.value(arguments, block.y);
      std::copy_n(block.y, block.count, out.exact + done);
      if (rounded) {
        PassOn(values, signs, block, out.deviations + done);
        AddError(noise, block, out.deviations + done);
      }
      done += static_cast<int64_t>(std::exchange(block.count, 0));
    };
    ForEachRow<2>(box.extent, {a.strides, b.strides}, [&](Row<2> row) {
      while (row.length > 0) {
        const auto count = std::min<size_t>(row.length, kBlock - block.count);
        for (size_t n = 0; n < values.size(); ++n) {
          block.Append(n, values[n], row.first[n], row.step[n], count);
          row.first[n] += static_cast<int64_t>(count) * row.step[n];
        }
        row.length -= static_cast<int64_t>(count);
        block.count += count;
        if (block.count == kBlock) flush();
      }
    });
    if (block.count > 0) flush();
    return out;
  }

 private:
  struct Block {
    Arguments arguments() const { return {x[0], x[1], y, count}; }

    void Append(size_t n, const Value& value, int64_t first, int64_t step,
                size_t length) {
      const auto end = static_cast<int64_t>(length);
      if (step == 1) {
        std::copy_n(value.exact + first, length, x[n] + count);
      } else {
        for (int64_t k = 0; k < end; ++k) {
          x[n][count + k] = value.exact[first + k * step];
        }
      }
      if (value.deviations == nullptr) return;
      for (int64_t k = 0; k < end; ++k) {
        deviations[n][count + k] = value.deviations + first + k * step;
      }
    }

    size_t count;
    double x[2][kBlock];
    const Deviations* deviations[2][kBlock];
    double y[kBlock];
    double rise[2][kBlock];
    double run[2][kBlock];
    double scratch[2][kBlock];
  };

  // Writes what the operands' deviations do to the result.
  void PassOn(absl::Span<const Value> values, const Deviations& signs,
              Block& block, Deviations* out) const {
    Influence influences[2];
    int count = 0;
    for (const int n : {1 - signed_operand, signed_operand}) {
      if (n == function_.arity || values[n].deviations == nullptr) continue;
      influences[count++] = {block.deviations[n], block.rise[n],
                             Slope(n, block), &signs};
    }
    if (count == 0) {
      std::fill_n(out, block.count, Deviations{});
    } else {
      Propagate(influences[0], count == 2 ? &influences[1] : nullptr,
                function_.course == Function::kProduct ? scale_ : 0,
                block.count, out);
    }
  }

  // Sets the block's rise for operand `n`, and returns its run: null for 1.
  const double* Slope(int n, Block& block) const {
    double* const rise = block.rise[n];
    switch (function_.course) {
      case Function::kSum:
      case Function::kDifference:
        std::fill_n(rise, kBlock,
                    n == 1 && function_.course != Function::kSum ? -1 : 1);
        return nullptr;
      case Function::kProduct:
        for (size_t k = 0; k < block.count; ++k) {
          rise[k] = std::isfinite(block.x[1 - n][k]) ? block.x[1 - n][k] : 0;
        }
        return nullptr;
      case Function::kSmooth:
        return Secant(n, kUsualReach, block);
      case Function::kKinked:
        return Secant(n, check::kDeviations, block);
      case Function::kStepped:
        return Jump(n, block);
    }
    return nullptr;
  }

  // The slope over so many standard deviations. So a kink counts if a correct
  // kernel might reach it, though no sample does.
  const double* Secant(int n, double reach, Block& block) const {
    StandardDeviations(block.deviations[n], block.count, block.run[n]);
    for (double& run : block.run[n]) run *= reach;
    Rise(function_, block.arguments(), n, block.run[n], block.rise[n]);
    return block.run[n];
  }

  // A jump within the usual reach is as likely as not, and so about one
  // standard deviation of the result. One further off is rare, and twice its
  // height is allowed.
  const double* Jump(int n, Block& block) const {
    double* const reach = block.scratch[0];
    double* const near = block.scratch[1];
    StandardDeviations(block.deviations[n], block.count, block.run[n]);
    const auto probe = [&](double deviations, double* rise) {
      for (size_t k = 0; k < kBlock; ++k) {
        reach[k] = block.run[n][k] * deviations * scale_;
      }
      Rise(function_, block.arguments(), n, reach, rise);
    };
    probe(1, near);
    probe(check::kDeviations, block.rise[n]);
    for (size_t k = 0; k < block.count; ++k) {
      const double likely = 0.7 * near[k];
      const double rare = 2 / check::kDeviations * block.rise[n][k];
      block.rise[n][k] =
          (std::abs(likely) > std::abs(rare) ? likely : rare) / scale_;
    }
    return block.run[n];
  }

  void AddError(const Noise& noise, Block& block, Deviations* out) const {
    if (function_.result == Function::kInteger) {
      for (size_t k = 0; k < block.count; ++k) {
        if (!std::isfinite(block.y[k])) out[k] = Deviations::Unknown();
      }
    }
    if (function_.error == nullptr) return;
    auto& most = block.scratch[0];
    function_.error(block.arguments(), most);
    for (double& error : most) error *= kFloat32.rounding();
    noise.Add(block.y, most, nullptr, block.count, out);
  }

  // About how many standard deviations the furthest of the samples is off.
  static constexpr double kUsualReach = 2;

  Function function_;
  bool is_float64_;
  double scale_;
};

}  // namespace

Expr Map(const Function& function, absl::Span<const Expr> args,
         const Traits& traits) {
  const Shape shape = CommonShape(args.front().shape(), args.back().shape());
  std::vector<Expr> operands;
  for (const Expr& arg : args) operands.push_back(Broadcast(arg, shape));
  Graph& graph = *args.front().graph;
  return graph.Add(std::make_unique<Elementwise>(function, graph.precision()),
                   shape, operands, traits);
}

}  // namespace tensorwell::formula
