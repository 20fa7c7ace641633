#include "core/formula/demands.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

namespace tensorwell::formula {

Box Computable(const Primitive& primitive, const Box& box) {
  const int axis = primitive.whole_axis;
  return axis < 0 ? box : box.With(axis, 0, primitive.shape[axis]);
}

std::vector<Demand> DemandsOf(
    const Program& program, int place, const Box& box,
    absl::FunctionRef<int(int place, const Box&)> find_shared) {
  std::vector<Demand> demands;
  // A primitive is taken from here after all its users.
  std::map<int, Demand, std::greater<>> open;
  open.emplace(place, Demand{place, box, place + 1, place + 1});
  while (!open.empty()) {
    Demand& demand =
        demands.emplace_back(std::move(open.extract(open.begin()).mapped()));
    const Primitive& primitive = *program[demand.place];
    demand.box = Computable(primitive, demand.box);
    demand.shared = find_shared(demand.place, demand.box);
    if (demand.shared != kNotShared) continue;
    const int until = primitive.is_view ? demand.alive_until : demand.place;
    for (int k = 0; k < std::ssize(primitive.operands); ++k) {
      const std::optional<Box> needed = primitive.Needs(demand.box, k);
      if (!needed) continue;
      const int operand = primitive.operands[k];
      Demand& of_operand =
          open.try_emplace(operand,
                           Demand{operand, *needed, demand.place, until})
              .first->second;
      of_operand.box.Include(*needed);
      of_operand.alive_until = std::max(of_operand.alive_until, until);
    }
  }
  std::ranges::reverse(demands);
  return demands;
}

}  // namespace tensorwell::formula
