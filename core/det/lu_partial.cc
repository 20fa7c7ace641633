// Partial pivoting: panels from left to right, each one split recursively.
#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <numeric>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/det/blocks.h"
#include "core/det/lu.h"
#include "core/det/lu_kernels.h"

namespace tensorwell::det {
namespace {

// As the real FactorLeaf, in plain loops.
void FactorComplexLeaf(const MatrixViewOf<Complex>& a, int64_t first,
                       int64_t* pivot_rows) {
  const int64_t end = std::min(first + kLeafWidth, a.columns);
  for (int64_t k = first; k < end; ++k) {
    int64_t best = k;
    for (int64_t i = k + 1; i < a.rows; ++i) {
      if (Size(a[i][k]) > Size(a[best][k])) best = i;
    }
    pivot_rows[k] = best;
    if (best != k) std::swap_ranges(a[k], a[k] + a.columns, a[best]);
    const Complex pivot = a[k][k];
    if (pivot == 0.0) continue;
    for (int64_t i = k + 1; i < a.rows; ++i) {
      const Complex multiplier = a[i][k] = Over(a[i][k], pivot);
      for (int64_t j = k + 1; j < end; ++j) {
        a[i][j] -= Times(multiplier, a[k][j]);
      }
    }
  }
}

// Applies the finished columns [first, middle) of `a` to the `count` columns
// from `column` on, whose rows have been exchanged.
template <typename T>
void UpdateColumns(const MatrixViewOf<T>& a, int64_t first, int64_t middle,
                   int64_t column, int64_t count) {
  const int64_t width = middle - first;
  const int64_t height = a.rows - middle;
  const MatrixViewOf<T> upper = a.Block(first, column, width, count);
  SolveLower(a.Corner(first), upper);
  SubtractProduct(a.Block(middle, first, height, width), upper,
                  a.Block(middle, column, height, count));
}

// Factorises columns [first, end) of a panel, and exchanges rows in all of it.
template <typename T>
void FactorColumns(const MatrixViewOf<T>& panel, int64_t first, int64_t end,
                   double* scratch, int64_t* pivot_rows) {
  if (end - first > kLeafWidth) {
    const int64_t middle = first + WholeLines((end - first) / 2);
    FactorColumns(panel, first, middle, scratch, pivot_rows);
    UpdateColumns(panel, first, middle, middle, end - middle);
    FactorColumns(panel, middle, end, scratch, pivot_rows);
  } else if constexpr (kIsComplex<T>) {
    FactorComplexLeaf(panel, first, pivot_rows);
  } else {
    FactorLeaf(panel, first, scratch, pivot_rows);
  }
}

}  // namespace

// A matrix as panels of columns. Each method writes to one panel alone.
template <typename T>
class Panels {
 public:
  explicit Panels(Lu<T>& lu) : lu_(lu), a_(lu.matrix.view()) {}

  int64_t count() const { return (a_.rows + kPanelWidth - 1) / kPanelWidth; }

  // Once all earlier panels have been applied to it.
  void Factor(int64_t panel) const {
    const int64_t first = panel * kPanelWidth;
    const int64_t width = WidthOf(panel);
    int64_t* pivot_rows = &lu_.pivot_rows[first];
    FactorColumns(a_.Block(first, first, a_.rows - first, width), 0, width,
                  lu_.leaf.view().data, pivot_rows);
    for (int64_t k = 0; k < width; ++k) pivot_rows[k] += first;
  }

  // Applies the factorised panel `source` to a later one.
  void Apply(int64_t source, int64_t panel) const {
    const int64_t first = source * kPanelWidth;
    Exchange(first, first + kPanelWidth, panel);
    UpdateColumns(a_, first, first + kPanelWidth, panel * kPanelWidth,
                  WidthOf(panel));
  }

  // Repeats the exchanges of steps [first, end) in a panel.
  void Exchange(int64_t first, int64_t end, int64_t panel) const {
    ExchangeRows(
        a_.Block(0, panel * kPanelWidth, a_.rows, WidthOf(panel)).Parts(),
        first, end, lu_.pivot_rows.data());
  }

 private:
  int64_t WidthOf(int64_t panel) const {
    return std::min(kPanelWidth, a_.columns - panel * kPanelWidth);
  }

  Lu<T>& lu_;
  MatrixViewOf<T> a_;
};

// How many steps each panel has taken: one for each earlier panel that is
// applied to it, and a last one when it is factorised. Safe on many threads.
class PanelSteps {
 public:
  explicit PanelSteps(int64_t panels) : steps_(panels, 0) {}

  // False if the work was abandoned.
  bool Await(int64_t panel, int64_t steps) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return abandoned_ || steps_[panel] >= steps; });
    return !abandoned_;
  }

  void Advance(int64_t panel) {
    const std::lock_guard lock(mutex_);
    ++steps_[panel];
    changed_.notify_all();
  }

  void Abandon() {
    const std::lock_guard lock(mutex_);
    abandoned_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<int64_t> steps_;
  bool abandoned_ = false;
};

// A task applies one panel to another. The task that makes a panel ready also
// factorises it, while other threads still apply the panel before.
template <typename T>
absl::Status FactorPanels(const Panels<T>& panels, const Execution& execution) {
  std::vector<std::pair<int64_t, int64_t>> tasks;
  for (int64_t source = 0; source < panels.count(); ++source) {
    for (int64_t panel = source + 1; panel < panels.count(); ++panel) {
      tasks.emplace_back(source, panel);
    }
  }
  PanelSteps steps(panels.count());
  steps.Advance(0);
  execution.Run(std::ssize(tasks), [&](int64_t number) {
    const auto [source, panel] = tasks[number];
    if (!steps.Await(source, source + 1) || !steps.Await(panel, source)) return;
    if (execution.cancelled()) return steps.Abandon();
    try {
      panels.Apply(source, panel);
      steps.Advance(panel);
      if (panel > source + 1) return;
      panels.Factor(panel);
      steps.Advance(panel);
    } catch (...) {
      steps.Abandon();
      throw;
    }
  });
  const bool finished = steps.Await(panels.count() - 1, panels.count());
  return finished ? absl::OkStatus() : CancelledDet();
}

template <typename T>
absl::Status FactorWithPartialPivoting(Lu<T>& lu, const Execution& execution) {
  std::iota(lu.pivot_columns.begin(), lu.pivot_columns.end(), 0);
  const Panels<T> panels(lu);
  panels.Factor(0);
  if (panels.count() == 1) return absl::OkStatus();
  TW_RETURN_IF_ERROR(FactorPanels(panels, execution));
  // Only now does no task read the multipliers, so their rows can move.
  execution.Run(panels.count() - 1, [&](int64_t panel) {
    panels.Exchange((panel + 1) * kPanelWidth, lu.order(), panel);
  });
  return absl::OkStatus();
}

template absl::Status FactorWithPartialPivoting(Lu<double>&, const Execution&);
template absl::Status FactorWithPartialPivoting(Lu<Complex>&, const Execution&);

}  // namespace tensorwell::det
