// What a box of one primitive needs of all those before it.
#ifndef TENSORWELL_CORE_FORMULA_DEMANDS_H_
#define TENSORWELL_CORE_FORMULA_DEMANDS_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "core/formula/primitive.h"

namespace tensorwell::formula {

inline constexpr int kNotShared = -1;

struct Demand {
  int place;
  Box box;  // Holds what all its users need.
  // The place of its last user, and that of the last user of any view of it.
  int last_user;
  int alive_until;
  // The number of a value that has the box already, if there is one.
  int shared = kNotShared;
};

// `box`, widened to what `primitive` can compute.
Box Computable(const Primitive& primitive, const Box& box);

// The demands of a box of the primitive at `place`, by ascending place. The
// search stops where `find_shared` gives a number.
std::vector<Demand> DemandsOf(
    const Program& program, int place, const Box& box,
    absl::FunctionRef<int(int place, const Box&)> find_shared);

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_DEMANDS_H_
