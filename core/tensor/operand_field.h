#ifndef TENSORWELL_CORE_TENSOR_OPERAND_FIELD_H_
#define TENSORWELL_CORE_TENSOR_OPERAND_FIELD_H_

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tensorwell/v1/spec.pb.h"

namespace tensorwell {

// Where a strategy's message holds an operand: a tensor that the strategy
// reads, which is either given or generated from a spec. The engine and the
// clients find operands this way, so none needs to know which strategy has any.
//
// The operand NAME is a field of type Operand, or else, as in Bernoulli, the
// pair of a Tensor NAME and a TensorSpec NAME_spec. With a field NAME_offset
// beside it, a given tensor may be sent a window at a time. A repeated field of
// type Operand is a list of operands.
class OperandField {
 public:
  using Message = google::protobuf::Message;

  // One per field, so a list counts once. Only Append works on a list.
  static std::vector<OperandField> AllOf(
      const google::protobuf::Descriptor& strategy);

  // The same, with each list replaced by the items that it has in `params`.
  static std::vector<OperandField> AllIn(const Message& params);

  // The operand of the spec's strategy that takes windows, if it has one.
  static std::optional<OperandField> WindowedIn(const v1::TensorSpec& spec);

  // "values", or for an item of a list "fields[1]".
  std::string name() const;
  // The name of the place that holds its spec.
  std::string spec_name() const;
  // With the strategy's name, for errors: "bernoulli: probabilities".
  std::string full_name() const;
  const google::protobuf::FieldDescriptor& descriptor() const {
    return *field_;
  }

  bool is_list() const { return field_->is_repeated() && item_ < 0; }
  // Adds an item to the list, and returns it.
  OperandField Append(Message& params) const;

  // `params` is the strategy's message. At most one of the two is not null.
  const v1::Tensor* tensor(const Message& params) const;
  const v1::TensorSpec* spec(const Message& params) const;

  // Each drops the other form.
  v1::Tensor& mutable_tensor(Message& params) const;
  v1::TensorSpec& mutable_spec(Message& params) const;

  // The index of the first element that the tensor holds, if it is a window.
  bool takes_windows() const { return offset_ != nullptr; }
  std::optional<int64_t> window_offset(const Message& params) const;
  void set_window_offset(Message& params, std::optional<int64_t> offset) const;

 private:
  explicit OperandField(const google::protobuf::FieldDescriptor& field);

  // For a field of type Operand. Null if it is absent.
  const v1::Operand* operand(const Message& params) const;
  v1::Operand& mutable_operand(Message& params) const;

  const google::protobuf::FieldDescriptor* field_;
  const google::protobuf::FieldDescriptor* spec_;  // Null beside an Operand.
  const google::protobuf::FieldDescriptor* offset_;
  int item_ = -1;  // Its place in a list.
};

// The message of the spec's strategy. Null if it has none.
const google::protobuf::Message* StrategyParams(const v1::TensorSpec& spec);
google::protobuf::Message* MutableStrategyParams(v1::TensorSpec& spec);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_OPERAND_FIELD_H_
