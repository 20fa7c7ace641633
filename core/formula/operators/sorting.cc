// Sorting, top-k and the index of an extreme.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/check/sum_model.h"
#include "core/formula/operators/elementwise.h"
#include "core/formula/operators/moves.h"
#include "core/formula/operators/operator.h"
#include "core/formula/operators/reductions.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

struct Ordering {
  bool descending;
  bool stable;
  bool gives_indices;
};

// The first elements of each line in order, or their indices. Elements that a
// correct kernel may see in another order form a group. Its indices are
// unknown, and each of its values may deviate as its least certain one does.
class Sort final : public Primitive {
 public:
  Sort(const Expr& x, int axis, Ordering ordering)
      : length_(x.shape()[axis]),
        ordering_(ordering),
        reach_(check::kDeviations * x.graph->precision().scale()) {
    rounded = ordering.gives_indices && !ordering.stable;
    whole_axis = axis;
  }

  std::optional<Box> Needs(const Box& box, int) const override {
    return box.With(whole_axis, 0, length_);
  }

  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, rounded);
    const Value& x = values[0];
    const int64_t step = x.strides[whole_axis];
    const int64_t count = shape[whole_axis];
    std::vector<double> spreads(length_);
    std::vector<Entry> entries;
    ForEachLine<2>(box, whole_axis, {out.strides, x.strides}, [&](auto at) {
      workspace.Tick(length_);
      if (x.deviations != nullptr) {
        StandardDeviations(x.deviations + at[1], step, length_, spreads.data());
      }
      entries.clear();
      for (int64_t k = 0; k < length_; ++k) {
        entries.push_back(EntryOf(x.exact[at[1] + k * step], spreads[k], k));
      }
      SortContenders(entries, count);
      ForEachGroup(entries, [&](int64_t first, int64_t end, int64_t widest) {
        for (int64_t k = first; k < std::min(end, count); ++k) {
          const int64_t to = at[0] + k * out.strides[whole_axis];
          const int64_t index = entries[k].index;
          if (ordering_.gives_indices) {
            out.exact[to] = static_cast<double>(index);
            if (!rounded) continue;
            out.deviations[to] =
                end - first > 1 ? Deviations::Unknown() : Deviations{};
          } else {
            out.exact[to] = x.exact[at[1] + index * step];
            if (!rounded) continue;
            out.deviations[to] = x.deviations[at[1] + widest * step];
          }
        }
      });
    });
    return out;
  }

  double Work(const Box& box) const override {
    const auto lines = static_cast<double>(box.With(whole_axis, 0, 1).size());
    return lines * static_cast<double>(10 * length_ + 50 * shape[whole_axis]);
  }

  double ScratchBytes(const Box&) const override {
    return static_cast<double>(length_ * (2 * sizeof(Entry) + sizeof(double)));
  }

 private:
  struct Entry {
    // NaN counts as larger than any number.
    bool operator<(const Entry& other) const {
      return std::tie(key, nan_rank, index) <
             std::tie(other.key, other.nan_rank, other.index);
    }

    double key;  // Ascending.
    int nan_rank;
    int64_t index;
    // The keys that a correct kernel may see.
    double low;
    double high;
    double lowest_from_here = 0;
  };

  Entry EntryOf(double value, double spread, int64_t index) const {
    const int sign = ordering_.descending ? -1 : 1;
    const double key = sign * (std::isnan(value) ? HUGE_VAL : value);
    const int nan_rank = std::isnan(value) ? sign : 0;
    if (!std::isfinite(spread)) {
      return {key, nan_rank, index, -HUGE_VAL, HUGE_VAL};
    }
    return {key, nan_rank, index, key - reach_ * spread, key + reach_ * spread};
  }

  // Keeps, in order, the entries that may be among the first `count`.
  static void SortContenders(std::vector<Entry>& entries, int64_t count) {
    const auto rest = entries.begin() + count;
    std::nth_element(entries.begin(), rest - 1, entries.end());
    const double limit =
        std::ranges::max_element(entries.begin(), rest, {}, &Entry::high)->high;
    entries.erase(
        std::remove_if(rest, entries.end(),
                       [&](const Entry& entry) { return entry.low > limit; }),
        entries.end());
    std::sort(entries.begin(), entries.end());
  }

  // Visits each group: its range, and the index of its least certain element.
  template <typename Visit>
  void ForEachGroup(std::vector<Entry>& entries, Visit visit) const {
    const int64_t size = std::ssize(entries);
    double lowest = HUGE_VAL;
    for (int64_t k = size; k-- > 0;) {
      entries[k].lowest_from_here = lowest = std::min(lowest, entries[k].low);
    }
    double highest = -HUGE_VAL;
    const Entry* widest = nullptr;
    for (int64_t first = 0, k = 0; k < size; ++k) {
      const Entry& entry = entries[k];
      highest = std::max(highest, entry.high);
      if (k == first || entry.high - entry.low > widest->high - widest->low) {
        widest = &entry;
      }
      if (k + 1 < size) {
        const double next = entries[k + 1].lowest_from_here;
        if (next < highest || (next == highest && !ordering_.stable)) continue;
      }
      visit(first, k + 1, widest->index);
      first = k + 1;
    }
  }

  int64_t length_;
  Ordering ordering_;
  double reach_;
};

Expr Sorted(const Expr& x, int axis, int64_t count, Ordering ordering) {
  if (count < 0 || count > x.shape()[axis]) {
    Refuse("it cannot take ", count, " of the ", x.shape()[axis],
           " elements on axis ", axis);
  }
  Shape shape = x.shape();
  shape[axis] = count;
  return x.graph->Add(
      std::make_unique<Sort>(x, axis, ordering), shape, {x},
      ordering.gives_indices ? Traits::Of(InfoOf(v1::INT64)) : x.traits);
}

}  // namespace

std::vector<Operator> SortingOperators() {
  const auto sort = [](absl::string_view name, bool gives_indices) -> Operator {
    return {name, {1}, "axes count descending stable", [=](const Call& c) {
              const int axis = c.axis();
              return Sorted(
                  c[0], axis,
                  c.node.has_count() ? c.node.count() : c[0].shape()[axis],
                  {c.node.descending(), c.node.stable(), gives_indices});
            }};
  };
  const auto extreme = [](absl::string_view name, bool largest) -> Operator {
    return {name,
            {1},
            "axes keep_dims stable",
            Reducing([=](const Call& c, const Axes&) {
              // Both pick a NaN, as max and min do.
              return Sorted(largest ? c[0] : -c[0], c.axis(), 1,
                            {true, c.node.stable(), true});
            })};
  };
  return {sort("sort", false), sort("argsort", true), extreme("argmax", true),
          extreme("argmin", false)};
}

}  // namespace tensorwell::formula
