// The table of operators. Each file of this folder has the rows of one family,
// beside the code that gives their shapes, values and errors.
#ifndef TENSORWELL_CORE_FORMULA_OPERATORS_OPERATOR_H_
#define TENSORWELL_CORE_FORMULA_OPERATORS_OPERATOR_H_

#include <functional>
#include <limits>
#include <map>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/formula/graph.h"
#include "tensorwell/v1/formula.pb.h"

namespace tensorwell::formula {

// A node of a formula, with its arguments looked up.
struct Call {
  const Expr& operator[](size_t k) const { return args[k]; }

  // The node's one axis, or its several, as indices into those of args[0].
  int axis() const;
  std::vector<int> axes() const;

  Graph& graph;
  const v1::FormulaNode& node;
  std::vector<Expr> args;
};

struct Operator {
  static constexpr int kAny = std::numeric_limits<int>::max();

  struct Arity {
    int least;
    int most = least;
  };

  absl::string_view name;
  Arity arity;
  // The fields of FormulaNode that it takes beside `dtype`, between spaces.
  absl::string_view fields;
  std::function<Expr(const Call&)> build;
  // Its elements are those of its arguments, in other places.
  bool only_moves = false;
};

const std::map<absl::string_view, Operator>& AllOperators();

// Refuses a name that no row has.
const Operator& FindOperator(absl::string_view name);

std::vector<Operator> ElementwiseOperators();
std::vector<Operator> MoveOperators();
std::vector<Operator> IndexingOperators();
std::vector<Operator> ReductionOperators();
std::vector<Operator> SortingOperators();
std::vector<Operator> ProductOperators();
std::vector<Operator> WindowOperators();
std::vector<Operator> LayerOperators();
std::vector<Operator> EinsumOperators();
std::vector<Operator> DeterminantOperators();
std::vector<Operator> InterpolationOperators();
std::vector<Operator> DrawOperators();

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_OPERATORS_OPERATOR_H_
