#include "core/check/pattern.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace tensorwell::check {
namespace {

// Words for some positions, and the share of the checked ones that they cover.
struct Region {
  std::string words;
  double share = 1;
  int64_t fitted = 1;  // The numbers in it that were read off the positions.
};

// Whether so many wrong elements, if they were scattered, would hardly all fall
// into a region. `fitted` of them have gone into choosing it.
bool IsBeyondChance(double share, int64_t wrong, int64_t fitted) {
  constexpr double kChance = 1e-3;
  return share < 1 && wrong > fitted &&
         std::pow(share, static_cast<double>(wrong - fitted)) < kChance;
}

std::string Ordinal(int64_t n) {
  constexpr const char* kEndings[] = {"th", "st", "nd", "rd"};
  return absl::StrCat(n,
                      kEndings[n % 10 > 3 || n % 100 / 10 == 1 ? 0 : n % 10]);
}

double SpanOf(const Positions& positions) {
  return static_cast<double>(positions.last - positions.first) + 1;
}

double CountOf(const Positions& positions) {
  if (positions.few.size() <= Positions::kFew) {
    return static_cast<double>(positions.few.size());
  }
  return (SpanOf(positions) - 1) / static_cast<double>(positions.step) + 1;
}

// The positions modulo `period`, in order.
std::vector<int64_t> ResiduesOf(const Positions& positions, int64_t period) {
  std::vector<int64_t> residues;
  for (int64_t residue = 0; residue < period; ++residue) {
    for (int64_t k = residue; k < Positions::kLongestPeriod; k += period) {
      if (!positions.residues[k]) continue;
      residues.push_back(residue);
      break;
    }
  }
  return residues;
}

// "columns 8 to 15 of every 16".
Region PartOfEachPeriod(const Positions& wrong, const Positions& checked,
                        const std::string& noun) {
  Region best;
  for (int64_t period = 4; period <= Positions::kLongestPeriod &&
                           wrong.last - wrong.first >= period;
       period *= 2) {
    const std::vector<int64_t> hit = ResiduesOf(wrong, period);
    const std::vector<int64_t> all = ResiduesOf(checked, period);
    const auto inside = std::ranges::count_if(all, [&](int64_t residue) {
      return residue >= hit.front() && residue <= hit.back();
    });
    const double share =
        static_cast<double>(inside) / static_cast<double>(all.size());
    if (share < best.share) {
      best = {absl::StrCat(noun, "s ", hit.front(), " to ", hit.back(),
                           " of every ", period),
              share, 3};
    }
  }
  return best;
}

Region RegionOf(const Positions& wrong, const Positions& checked,
                const std::string& noun) {
  const double share = CountOf(wrong) / CountOf(checked);
  if (wrong.step == 0) return {absl::StrCat(noun, " ", wrong.first), share};
  const bool reaches_end = checked.last - wrong.last < wrong.step;
  const bool is_short_list = wrong.few.size() <= Positions::kFew;
  const bool has_gaps =
      CountOf(wrong) <
      (SpanOf(wrong) - 1) / static_cast<double>(wrong.step) + 1;
  // Any two positions have a step. It means something if a kernel might use it.
  const bool is_regular =
      wrong.few.size() > 2 ||
      (reaches_end && wrong.first < wrong.step &&
       std::has_single_bit(static_cast<uint64_t>(wrong.step)));
  if (is_short_list && (has_gaps || !is_regular)) {
    std::vector<int64_t> sorted = wrong.few;
    std::ranges::sort(sorted);
    sorted.pop_back();
    return {absl::StrCat(noun, "s ", absl::StrJoin(sorted, ", "), " and ",
                         wrong.last),
            share, std::ssize(wrong.few)};
  }
  if (wrong.step > checked.step) {
    return {absl::StrCat("every ", Ordinal(wrong.step), " ", noun, " from ",
                         wrong.first,
                         reaches_end ? "" : absl::StrCat(" to ", wrong.last)),
            share, reaches_end ? 2 : 3};
  }
  const Region range = {absl::StrCat(noun, "s ", wrong.first,
                                     wrong.last == checked.last
                                         ? " and up"
                                         : absl::StrCat(" to ", wrong.last)),
                        SpanOf(wrong) / SpanOf(checked),
                        wrong.last == checked.last ? 1 : 2};
  const Region periodic = PartOfEachPeriod(wrong, checked, noun);
  return periodic.share < range.share ? periodic : range;
}

}  // namespace

void Positions::Add(int64_t position) {
  if (step != 1 && !few.empty()) step = std::gcd(step, position - first);
  first = std::min(first, position);
  last = std::max(last, position);
  if (few.size() <= kFew && std::ranges::count(few, position) == 0) {
    few.push_back(position);
  }
  residues[position & (kLongestPeriod - 1)] = true;
}

Pattern::Pattern(ShapeView shape) {
  for (const int64_t extent : shape) axes_.push_back({extent});
}

void Positions::AddRun(Run run) {
  // Past the longest period, only the end of a run tells anything new.
  for (int64_t k = 0; k < std::min(run.count, kLongestPeriod); ++k) {
    Add(run.first + k);
  }
  Add(run.first + run.count - 1);
}

void Pattern::Add(int64_t row, int64_t column,
                  absl::Span<const Outcome> outcomes) {
  if (axes_.empty()) return;
  checked_ += std::ssize(outcomes);
  const int64_t wrong_before = wrong_;
  const int64_t row_in_matrix =
      axes_.size() < 2 ? 0 : row % axes_.end()[-2].extent;
  // Most rows have the columns of the one before.
  const Run columns = {column, std::ssize(outcomes)};
  if (columns.first != last_columns_.first ||
      columns.count != last_columns_.count) {
    axes_.back().checked.AddRun(last_columns_ = columns);
  }
  if (Contains(outcomes, Outcome::kWrong)) {
    for (const Outcome outcome : outcomes) {
      if (outcome == Outcome::kWrong) {
        ++wrong_;
        axes_.back().wrong.Add(column);
        diagonals_.Add(column - row_in_matrix);
      }
      ++column;
    }
  }
  for (auto axis = axes_.rbegin() + 1; axis != axes_.rend(); ++axis) {
    axis->checked.Add(row % axis->extent);
    if (wrong_ > wrong_before) axis->wrong.Add(row % axis->extent);
    row /= axis->extent;
  }
}

std::string Pattern::DescribeDiagonal() const {
  const int64_t rows = axes_.end()[-2].extent;
  const int64_t columns = axes_.back().extent;
  // In a matrix far from square, nearly all elements lie on one side.
  if (rows / 2 > columns || columns / 2 > rows || std::min(rows, columns) < 2 ||
      !IsBeyondChance(0.75, wrong_, 0)) {
    return "";
  }
  if (diagonals_.first == 0 && diagonals_.last == 0) return "the diagonal";
  if (diagonals_.first > 0) return "above the diagonal";
  if (diagonals_.last < 0) return "below the diagonal";
  if (diagonals_.first == 0) return "on and above the diagonal";
  return diagonals_.last == 0 ? "on and below the diagonal" : "";
}

std::string Pattern::Describe() const {
  if (wrong_ == 0) return "";
  const size_t rank = axes_.size();
  const auto is_batch = [rank](size_t axis) { return axis + 2 < rank; };
  std::vector<Region> regions;
  auto inside = static_cast<double>(checked_);
  for (size_t k = 0; k < rank; ++k) {
    const char* noun = is_batch(k) || rank == 1 ? "position"
                       : k + 2 == rank          ? "row"
                                                : "column";
    regions.push_back(RegionOf(axes_[k].wrong, axes_[k].checked, noun));
    inside *= regions.back().share;
  }
  // A block that holds nothing but wrong elements is named, however small.
  const bool is_filled =
      wrong_ > 1 && std::round(inside) == static_cast<double>(wrong_);
  std::vector<std::string> parts;
  double share_of_matrix = 1;
  for (size_t k = 0; k < rank; ++k) {
    const auto& [words, share, fitted] = regions[k];
    if (!(is_filled && share < 1) && !IsBeyondChance(share, wrong_, fitted))
      continue;
    parts.push_back(is_batch(k) ? absl::StrCat(words, " of axis ", k) : words);
    if (!is_batch(k)) share_of_matrix *= share;
  }
  // A triangle leaves out a row and a column, which says less than its shape.
  if (rank >= 2 && share_of_matrix > 0.5) {
    if (std::string diagonal = DescribeDiagonal(); !diagonal.empty()) {
      parts.insert(parts.begin(), std::move(diagonal));
    }
  }
  return absl::StrJoin(parts, ", ");
}

}  // namespace tensorwell::check
