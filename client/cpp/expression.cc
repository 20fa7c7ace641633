#include "client/cpp/expression.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <unordered_map>

#include "absl/strings/str_cat.h"

namespace tensorwell::ops {

// A loop can chain more nodes than the stack has room for, so nothing here
// recurses.
struct Expr::Node {
  ~Node() {
    while (!args.empty()) {
      const Expr last = std::move(args.back());
      args.pop_back();
      if (last.node_.use_count() > 1) continue;
      std::ranges::move(std::exchange(last.node_->args, {}),
                        std::back_inserter(args));
    }
  }

  std::optional<v1::Operand> input;  // Otherwise it is an operator.
  v1::FormulaNode fields;
  std::vector<Expr> args;
};

Expr Expr::Constant(double value) {
  return Apply("constant", {}, {.value = value});
}

Expr Expr::Input(derived::Operand operand) {
  auto node = std::make_shared<Node>();
  node->input = std::move(operand).Release();
  return Expr(std::move(node));
}

Expr Apply(absl::string_view op, std::vector<Expr> args, const Fields& fields) {
  auto node = std::make_shared<Expr::Node>();
  node->fields = fields.ToNode(op);
  node->args = std::move(args);
  return Expr(std::move(node));
}

v1::Formula Expr::ToFormula(derived::Operand actual, bool flat) const {
  v1::Formula formula;
  const auto add_input = [&](std::string name, v1::Operand operand) {
    v1::Formula::Input& input = *formula.add_inputs();
    input.set_name(std::move(name));
    *input.mutable_operand() = std::move(operand);
    return input.name();
  };
  std::unordered_map<const Node*, std::string> names;
  const auto add = [&](const Node& node) {
    if (node.input) {
      return add_input(absl::StrCat("x", formula.inputs_size()), *node.input);
    }
    v1::FormulaNode& added = *formula.add_nodes() = node.fields;
    added.set_name(absl::StrCat(formula.nodes_size()));
    for (const Expr& arg : node.args) added.add_args(names[arg.node_.get()]);
    return added.name();
  };

  // Depth first. Each node on the path has the number of its next argument.
  std::vector<std::pair<const Node*, size_t>> path = {{node_.get(), 0}};
  while (!path.empty()) {
    const Node* const node = path.back().first;
    if (const size_t next = path.back().second++; next < node->args.size()) {
      const Node* const arg = node->args[next].node_.get();
      if (!names.contains(arg)) path.emplace_back(arg, 0);
    } else {
      names[node] = add(*node);
      path.pop_back();
    }
  }

  v1::Formula::Result& result = *formula.add_results();
  result.set_actual(add_input("actual", std::move(actual).Release()));
  result.set_expected(names[node_.get()]);
  result.set_flat(flat);
  return formula;
}

}  // namespace tensorwell::ops
