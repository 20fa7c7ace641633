#ifndef TENSORWELL_CORE_FILL_NESTING_H_
#define TENSORWELL_CORE_FILL_NESTING_H_

#include <cstdint>

#include "tensorwell/v1/spec.pb.h"

namespace tensorwell {

// What can be told of a spec's operands, at any depth, without compiling it.
struct Nesting {
  static Nesting Of(const v1::TensorSpec& spec);

  // Whether Compile may take longer than the size of the message suggests.
  bool compiles_slowly() const;

  int depth = 1;  // Specs inside specs, the outermost included.
  // The specs and tensors that have no operands themselves.
  int64_t innermost = 1;
  // Whether Compile has to generate elements: the lengths of a ragged batch.
  bool generates_lengths = false;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_NESTING_H_
