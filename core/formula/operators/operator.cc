#include "core/formula/operators/operator.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {

int Call::axis() const {
  if (node.axes_size() != 1) {
    Refuse("axes must name one axis, such as [-1] for the last");
  }
  return args[0].Axis(node.axes(0));
}

std::vector<int> Call::axes() const {
  std::vector<int> found;
  for (const int64_t axis : node.axes()) {
    if (std::ranges::count(found, args[0].Axis(axis)) > 0) {
      Refuse("axes names axis ", axis, " twice");
    }
    found.push_back(args[0].Axis(axis));
  }
  return found;
}

const std::map<absl::string_view, Operator>& AllOperators() {
  static const auto* const kOperators = [] {
    auto* all = new std::map<absl::string_view, Operator>;
    for (const auto family :
         {ElementwiseOperators, MoveOperators, IndexingOperators,
          ReductionOperators, SortingOperators, ProductOperators,
          WindowOperators, LayerOperators, EinsumOperators,
          DeterminantOperators, InterpolationOperators, DrawOperators}) {
      for (const Operator& row : family()) all->emplace(row.name, row);
    }
    return all;
  }();
  return *kOperators;
}

const Operator& FindOperator(absl::string_view name) {
  const auto found = AllOperators().find(name);
  if (found != AllOperators().end()) return found->second;
  std::vector<absl::string_view> names;
  for (const auto& [known, row] : AllOperators()) names.push_back(known);
  Refuse("there is no operator ", Quote(name), "; there are ",
         absl::StrJoin(names, " "));
}

}  // namespace tensorwell::formula
