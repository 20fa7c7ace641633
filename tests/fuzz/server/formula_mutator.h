#ifndef TENSORWELL_TESTS_FUZZ_SERVER_FORMULA_MUTATOR_H_
#define TENSORWELL_TESTS_FUZZ_SERVER_FORMULA_MUTATOR_H_

#include "tensorwell/v1/check.pb.h"

namespace tensorwell::formula {

// Adds or changes an input, a node or an option, so that the formula most often
// stays valid, which a change of random bytes hardly ever does. It starts a
// formula if the request has none.
void Mutate(v1::CheckRequest& request, unsigned seed);

}  // namespace tensorwell::formula

#endif  // TENSORWELL_TESTS_FUZZ_SERVER_FORMULA_MUTATOR_H_
