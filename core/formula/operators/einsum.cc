// Einstein sums, as views and matrix products.
#include <algorithm>
#include <map>
#include <set>

#include "core/formula/operators/matmul.h"
#include "core/formula/operators/moves.h"
#include "core/formula/operators/operator.h"
#include "core/formula/operators/reductions.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

using Labels = std::vector<int64_t>;

// A tensor with a label for each axis.
struct Labelled {
  Expr value;
  Labels labels;
};

class Einsum {
 public:
  // `axes` labels the axes of one argument after another, then the result's.
  explicit Einsum(const Call& c) {
    ShapeView rest = c.node.axes();
    for (const Expr& arg : c.args) {
      if (std::ssize(rest) < arg.rank())
        Refuse("axes must label each axis of each argument");
      factors_.push_back({arg, {rest.begin(), rest.begin() + arg.rank()}});
      for (const int64_t given : arg.shape()) {
        int64_t& extent = extents_.try_emplace(rest[0], given).first->second;
        extent = CommonShape({extent}, {given})[0];
        last_factor_[rest[0]] = factors_.size() - 1;
        rest.remove_prefix(1);
      }
    }
    for (const int64_t label : rest) {
      if (!extents_.contains(label) || last_factor_[label] == factors_.size())
        Refuse("the result's label ", label, " is repeated, or on no argument");
      last_factor_[label] = factors_.size();
      result_.push_back(label);
    }
  }

  Expr Build() const {
    Labelled total = factors_[0];
    for (size_t k = 1; k < factors_.size(); ++k) total = Times(total, k);
    return Arranged(total, result_);
  }

 private:
  Shape ExtentsOf(const Labels& labels) const {
    Shape shape;
    for (const int64_t label : labels) shape.push_back(extents_.at(label));
    CheckShape(shape);
    return shape;
  }

  // With the axes `wanted`, and summed over the others. Axes that share a label
  // give their diagonal.
  Expr Arranged(const Labelled& x, const Labels& wanted) const {
    Labels order = wanted;
    Axes summed;
    for (const int64_t label : x.labels) {
      if (std::ranges::count(order, label) > 0) continue;
      summed.push_back(static_cast<int>(order.size()));
      order.push_back(label);
    }
    const Shape dense = Strides(x.value.shape());
    Shape strides(order.size());
    for (int axis = 0; axis < x.value.rank(); ++axis) {
      const auto place = std::ranges::find(order, x.labels[axis]);
      if (x.value.shape()[axis] > 1)
        strides[place - order.begin()] += dense[axis];
    }
    const Expr view = View(x.value, ExtentsOf(order), strides);
    return Reshape(summed.empty() ? view : Sum(view, summed),
                   ExtentsOf(wanted));
  }

  // `a` times factor `k`, summed over the labels that nothing later has.
  Labelled Times(const Labelled& a, size_t k) const {
    const Labelled& b = factors_[k];
    std::set<int64_t> all(a.labels.begin(), a.labels.end());
    all.insert(b.labels.begin(), b.labels.end());
    Labels batch;
    Labels rows;
    Labels depth;
    Labels columns;
    for (const int64_t label : all) {
      const bool in_a = std::ranges::count(a.labels, label) > 0;
      const bool in_b = std::ranges::count(b.labels, label) > 0;
      const bool stays = last_factor_.at(label) > k;
      if (in_a && in_b) {
        (stays ? batch : depth).push_back(label);
      } else if (stays) {
        (in_a ? rows : columns).push_back(label);
      }
    }
    const auto joined = [&](const Labels& second, const Labels& third) {
      Labels labels = batch;
      labels.insert(labels.end(), second.begin(), second.end());
      labels.insert(labels.end(), third.begin(), third.end());
      return labels;
    };
    const auto size = [&](const Labels& labels) {
      return Box::Whole(ExtentsOf(labels)).size();
    };
    const auto matrices = [&](const Labelled& x, const Labels& down,
                              const Labels& across) {
      return Reshape(Arranged(x, joined(down, across)),
                     {size(batch), size(down), size(across)});
    };
    const Expr left = matrices(a, rows, depth);
    const Expr product = MatMul(left, matrices(b, depth, columns));
    const Labels labels = joined(rows, columns);
    return {Reshape(product, ExtentsOf(labels)), labels};
  }

  std::vector<Labelled> factors_;
  Labels result_;
  std::map<int64_t, int64_t> extents_;
  // The last factor that has a label, or past them all if the result has it.
  std::map<int64_t, size_t> last_factor_;
};

}  // namespace

std::vector<Operator> EinsumOperators() {
  return {{"einsum", {1, Operator::kAny}, "axes", [](const Call& c) {
             return Einsum(c).Build();
           }}};
}

}  // namespace tensorwell::formula
