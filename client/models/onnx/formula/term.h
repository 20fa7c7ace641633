// A model's values as terms of a formula. docs/formulas.md has the operators.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_TERM_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_TERM_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cpp/node_fields.h"
#include "client/formats/tensor.h"
#include "tensorwell/v1/formula.pb.h"

namespace tensorwell::onnx_graph {

class Terms;

struct Term {
  // The same, with a shape for inference to take.
  Term Shaped(Shape known) const { return {terms, place, dtype, known}; }

  Terms* terms;
  size_t place;
  DType dtype;                                // Unspecified for a bare number.
  std::optional<Shape> shape = std::nullopt;  // Known for a node's inputs.
};

using ops::Fields;

// All terms of one model. It holds no tensor, but opens each when it is needed.
class Terms {
 public:
  using Opener = std::function<absl::StatusOr<TensorReader>()>;

  Term Input(const TensorInfo& info, Opener open);

  // The dtype is by default the first that an argument has.
  Term Apply(absl::string_view op, const std::vector<Term>& args,
             const Fields& fields);

  // An input that may be the rounding of what the runtime went on with.
  Term MayBeRounded(const Term& input);

  // The terms that follow stand for another node of the model.
  void StartNode() { ++nodes_; }

  // A formula's integers stay below 2^53, so larger ones are clamped. Exporters
  // write "to the end" as an end of int64's range, which moves leave as it is.
  enum Reach { kWithin, kEnds, kBeyond };

  struct Extract {
    v1::Formula formula;
    size_t nodes;  // How many of the model's it covers.
    Reach reach;   // Of the inputs.
  };

  // The formula by which the input `actual` should agree with `expected`.
  absl::StatusOr<Extract> FormulaOf(const Term& actual,
                                    const Term& expected) const;

 private:
  struct Step {
    Opener open = nullptr;  // Of an input.
    v1::FormulaNode node = {};
    std::vector<size_t> args = {};
    size_t origin = 0;  // The number of the model's node, from 1.
  };

  std::deque<Step> steps_;
  size_t nodes_ = 0;
};

// `args` is not empty.
inline Term Op(absl::string_view op, const std::vector<Term>& args,
               const Fields& fields = {}) {
  return args.at(0).terms->Apply(op, args, fields);
}

// A term, or a number that takes the dtype of the term that it meets.
struct TermOrNumber {
  // NOLINTBEGIN(google-explicit-constructor): the conversions are the point.
  TermOrNumber(const Term& term) : term(term) {}
  TermOrNumber(double number) : number(number) {}
  TermOrNumber(int64_t number) : number(static_cast<double>(number)) {}
  TermOrNumber(int number) : number(number) {}
  // NOLINTEND(google-explicit-constructor)

  Term Beside(const Term& other) const {
    return term ? *term : other.terms->Apply("constant", {}, {.value = number});
  }

  std::optional<Term> term;
  double number = 0;
};

// One of the two is a term.
Term Binary(absl::string_view op, const TermOrNumber& a, const TermOrNumber& b,
            DType dtype = v1::DTYPE_UNSPECIFIED);

Term operator+(const TermOrNumber& a, const TermOrNumber& b);
Term operator-(const TermOrNumber& a, const TermOrNumber& b);
Term operator*(const TermOrNumber& a, const TermOrNumber& b);
Term operator/(const TermOrNumber& a, const TermOrNumber& b);
Term Less(const TermOrNumber& a, const TermOrNumber& b);
Term Equal(const TermOrNumber& a, const TermOrNumber& b);
Term Clamp(const Term& x, const TermOrNumber& low, const TermOrNumber& high);
Term Where(const Term& condition, const TermOrNumber& a, const TermOrNumber& b);

Term CastTo(const Term& x, DType dtype);
Term Reshaped(const Term& x, const Shape& shape);
Term Broadcast(const Term& x, const Shape& shape);
Term Transposed(const Term& x, const Shape& axes);
Term Sliced(const Term& x, int64_t axis, int64_t start, int64_t stop);
Term Taken(const Term& x, int64_t axis, const Term& indices);

// A vector as one axis of a tensor of `rank`, for broadcasting.
Term AlongAxis(const Term& vector, int64_t axis, int64_t rank);

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_TERM_H_
