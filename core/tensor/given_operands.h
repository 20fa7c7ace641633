#ifndef TENSORWELL_CORE_TENSOR_GIVEN_OPERANDS_H_
#define TENSORWELL_CORE_TENSOR_GIVEN_OPERANDS_H_

#include <google/protobuf/message.h>

#include <string>
#include <vector>

#include "tensorwell/v1/spec.pb.h"

namespace tensorwell {

// An operand that is a whole tensor, and no spec or window.
struct GivenOperand {
  std::string path;  // Such as "spec.product.a".
  v1::Tensor* tensor;
  // What holds it. Null for one in a field of its own, as in Bernoulli.
  v1::Operand* holder;
};

// Those of any message at any depth, in the order of field numbers.
std::vector<GivenOperand> GivenOperandsIn(google::protobuf::Message& message);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_GIVEN_OPERANDS_H_
