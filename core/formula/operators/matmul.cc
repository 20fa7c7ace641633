#include "core/formula/operators/matmul.h"

#include <algorithm>
#include <cmath>

#include "core/dense/product.h"
#include "core/formula/operators/elementwise.h"
#include "core/formula/operators/moves.h"
#include "core/formula/operators/operator.h"
#include "core/formula/operators/sums.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

// One matrix of an operand, with a line for each row of `a` or column of `b`.
struct Lines {
  Strided<const double> exact;
  Strided<const Deviations> deviations;
  int64_t count;
};

// What the error of a sum needs to know of one of its two lines.
struct LineProfile {
  double repeated = 0;
  double imbalance = 0;
  double spread = 0;  // The root of the sum of its elements' variances.
};

// Operands [..., M, K] and [..., K, N] that agree on their leading axes.
class MatrixProduct final : public Primitive {
 public:
  struct Errors {
    bool rounds;
    Summation summation;
    // A share of the result that truncated operands may take from it.
    double lean;
    double scale;
  };

  MatrixProduct(int64_t depth, const Errors& errors)
      : depth_(depth), errors_(errors) {
    rounded = errors.rounds;
  }

  std::optional<Box> Needs(const Box& box, int operand) const override {
    return box.With(box.rank() - 1 - operand, 0, depth_);
  }

  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, rounded);
    const int row_axis = box.rank() - 2;
    const auto lines = [&](int n, int64_t first) -> Lines {
      const Value& x = values[n];
      const int64_t across = x.strides[row_axis + n];
      const int64_t along = x.strides[row_axis + 1 - n];
      return {{x.exact + first, across, along},
              {x.deviations != nullptr ? x.deviations + first : nullptr, across,
               along},
              box.extent[row_axis + n]};
    };
    const Value scratch = workspace.Doubles(ScratchDoubles(box));
    SumErrors errors(errors_.summation, seed, out);
    ForEachLine<3>(
        box.With(row_axis, 0, 1), row_axis + 1,
        {out.strides, values[0].strides, values[1].strides}, [&](auto at) {
          Multiply(lines(0, at[1]), lines(1, at[2]), out.exact + at[0],
                   rounded ? out.deviations + at[0] : nullptr, scratch.exact,
                   errors, workspace);
        });
    errors.Finish();
    return out;
  }

  double Work(const Box& box) const override {
    const auto size = [](const Box& part) {
      return static_cast<double>(part.size());
    };
    return size(box) * (10 + static_cast<double>(depth_) / 8) +
           2 * (size(*Needs(box, 0)) + size(*Needs(box, 1)));
  }

  double ScratchBytes(const Box& box) const override {
    return static_cast<double>(ScratchDoubles(box)) * sizeof(double) +
           static_cast<double>(box.extent[box.rank() - 2] + box.extent.back()) *
               sizeof(LineProfile);
  }

 private:
  // The sum is taken in stretches, at whose ends the partial sums are seen.
  int64_t Stretch() const {
    return std::clamp<int64_t>((depth_ + 7) / 8, std::min<int64_t>(depth_, 32),
                               512);
  }

  int64_t ScratchDoubles(const Box& box) const {
    const int64_t rows = box.extent[box.rank() - 2];
    const int64_t columns = box.extent.back();
    return 2 * rows * columns + (rows + columns) * Stretch();
  }

  // Copies a stretch of `lines` to `to`, and adds to their profiles.
  static void Pack(const Lines& lines, int64_t first, int64_t length,
                   Strided<double> to, std::vector<LineProfile>& profiles) {
    for (int64_t line = 0; line < lines.count; ++line) {
      double previous = first > 0 ? lines.exact.at(line, first - 1) : 0;
      int repeats = 0;
      int balance = 0;
      for (int64_t k = 0; k < length; ++k) {
        const double x = to.at(line, k) = lines.exact.at(line, first + k);
        repeats += static_cast<int>(x == previous) & static_cast<int>(x != 0);
        balance += static_cast<int>(x > 0) - static_cast<int>(x < 0);
        previous = x;
      }
      profiles[line].repeated += repeats;
      profiles[line].imbalance += balance;
    }
  }

  void FinishProfiles(const Lines& lines, bool with_spread,
                      std::vector<LineProfile>& profiles,
                      const Workspace& workspace) const {
    const auto depth = static_cast<double>(depth_);
    double spreads[kBlock];
    for (int64_t line = 0; line < lines.count; ++line) {
      LineProfile& profile = profiles[line];
      profile.repeated /= std::max(depth - 1, 1.0);
      profile.imbalance = std::abs(profile.imbalance) / depth;
      for (int64_t k = 0; with_spread && k < depth_; k += kBlock) {
        workspace.Poll();
        const int64_t count = std::min<int64_t>(kBlock, depth_ - k);
        StandardDeviations(&lines.deviations.at(line, k),
                           lines.deviations.column_step, count, spreads);
        for (const double spread : absl::MakeSpan(spreads, count)) {
          profile.spread += spread * spread;
        }
      }
      profile.spread = std::sqrt(profile.spread);
    }
  }

  void Multiply(const Lines& a, const Lines& b, double* exact,
                Deviations* deviations, double* scratch, SumErrors& errors,
                const Workspace& workspace) const {
    const int64_t rows = a.count;
    const int64_t columns = b.count;
    const int64_t size = rows * columns;
    // SubtractProduct leaves the sums and the squares negated.
    double* const squares = scratch;
    double* const peaks = squares + size;
    std::fill_n(scratch, 2 * size, 0);
    std::fill_n(exact, size, 0);
    if (deviations != nullptr) std::fill_n(deviations, size, Deviations{});
    std::vector<LineProfile> of_rows(rows);
    std::vector<LineProfile> of_columns(columns);

    for (int64_t first = 0; first < depth_; first += Stretch()) {
      workspace.Poll();
      const int64_t length = std::min(Stretch(), depth_ - first);
      const MatrixView left = {peaks + size, rows, length, length};
      const MatrixView right = {left[rows], length, columns, columns};
      Pack(a, first, length, {left.data, length, 1}, of_rows);
      Pack(b, first, length, {right.data, 1, columns}, of_columns);
      SubtractProduct(left, right, {exact, rows, columns, columns});
      const Strided<Deviations> out = {deviations, columns, 1};
      if (a.deviations.data != nullptr) {
        AddProduct(From(a.deviations, first), {right.data, columns, 1},
                   SignsOf(0), rows, length, columns, out);
      }
      if (b.deviations.data != nullptr) {
        AddProduct(From(b.deviations, first), {left.data, 1, length},
                   SignsOf(1), columns, length, rows, out.Transposed());
      }
      if (!errors_.rounds) continue;
      for (int64_t k = 0; k < size; ++k) {
        peaks[k] = std::max(peaks[k], std::abs(exact[k]));
      }
      for (double* x = left.data; x != right[length]; ++x) *x *= *x;
      SubtractProduct(left, right, {squares, rows, columns, columns});
    }
    for (int64_t k = 0; k < size; ++k) exact[k] = 0 - exact[k];
    if (!errors_.rounds) return;

    // The product of the two operands' deviations is bounded, not sampled. It
    // matters only where both are 0 but for their errors.
    const bool both = a.deviations.data && b.deviations.data;
    FinishProfiles(a, both, of_rows, workspace);
    FinishProfiles(b, both, of_columns, workspace);
    int64_t k = 0;
    for (const LineProfile& row : of_rows) {
      for (const LineProfile& column : of_columns) {
        errors.Add({.terms = static_cast<double>(depth_),
                    .repeated = row.repeated * column.repeated,
                    .peak = peaks[k],
                    .squares = -squares[k],
                    .imbalance = row.imbalance * column.imbalance},
                   errors_.scale * row.spread * column.spread,
                   errors_.lean * std::abs(exact[k]));
        ++k;
      }
    }
  }

  Deviations SignsOf(int operand) const {
    return operand == signed_operand ? Deviations::Signs(seed_of_signs)
                                     : Deviations::All(1);
  }

  static Strided<const Deviations> From(Strided<const Deviations> lines,
                                        int64_t first) {
    return {&lines.at(0, first), lines.row_step, lines.column_step};
  }

  int64_t depth_;
  Errors errors_;
};

// The hardware that may multiply these two, as AsFactor has left them.
MatrixProduct::Errors ErrorsOf(const Expr& a, const Expr& b) {
  const Precision& precision = a.graph->precision();
  MatrixProduct::Errors errors = {.rounds = a.is_float() || b.is_float(),
                                  .summation = Summation::In(*a.graph),
                                  .lean = 0,
                                  .scale = precision.scale()};
  if (precision.is_float64) return errors;
  check::Adder& adder = errors.summation.adder;
  const double rounding = adder.rounding;
  if (a.traits.is_float8 && b.traits.is_float8) {
    adder = check::kFloat8Adder;
  } else if ((a.traits.held_by & b.traits.held_by & kTf32.bit) != 0) {
    adder = check::kTensorCoreAdder;
  }
  adder.rounding = rounding;
  if (precision.of_factors != nullptr) {
    errors.lean = 2 * precision.of_factors->rounding();
  }
  return errors;
}

Shape Matrices(ShapeView batch, int64_t rows, int64_t columns) {
  Shape shape(batch.begin(), batch.end());
  shape.insert(shape.end(), {rows, columns});
  return shape;
}

}  // namespace

Expr AsFactor(const Expr& x) {
  const Precision& precision = x.graph->precision();
  Expr factor = x;
  // Tensor cores take 16 bits, so a kernel rounds what it has computed.
  if (x.primitive().rounded) {
    const DTypeInfo& type = *x.traits.type;
    factor = MayRound(x, type.bits == 16 ? FormatOf(type) : precision.narrow);
  }
  return MayRound(factor, precision.of_factors, 2);
}

Expr MatMul(const Expr& a, const Expr& b) {
  if (a.rank() == 0 || b.rank() == 0) Refuse("it takes no scalar");
  const Expr left = AsFactor(a.rank() == 1 ? Reshape(a, {1, a.size()}) : a);
  const Expr right = AsFactor(b.rank() == 1 ? Reshape(b, {b.size(), 1}) : b);
  const int64_t rows = left.shape()[left.rank() - 2];
  const int64_t depth = left.shape().back();
  const int64_t columns = right.shape().back();
  if (right.shape()[right.rank() - 2] != depth) {
    Refuse("shapes ", FormatShape(a.shape()), " and ", FormatShape(b.shape()),
           " cannot be multiplied");
  }
  Shape batch = CommonShape(ShapeView(left.shape()).first(left.rank() - 2),
                            ShapeView(right.shape()).first(right.rank() - 2));
  const Traits traits = TraitsOfTotal(Traits::Either(a.traits, b.traits));
  const Shape shape = Matrices(batch, rows, columns);
  const Expr product =
      depth == 0
          ? Broadcast(a.graph->Number(0), shape).With(traits)
          : AfterOperation(a.graph->Add(
                std::make_unique<MatrixProduct>(depth, ErrorsOf(left, right)),
                shape,
                {Broadcast(left, Matrices(batch, rows, depth)),
                 Broadcast(right, Matrices(batch, depth, columns))},
                traits));
  if (a.rank() > 1) batch.push_back(rows);
  if (b.rank() > 1) batch.push_back(columns);
  return Reshape(product, batch);
}

std::vector<Operator> ProductOperators() {
  return {
      {"matmul", {2}, "", [](const Call& c) { return MatMul(c[0], c[1]); }},
  };
}

}  // namespace tensorwell::formula
