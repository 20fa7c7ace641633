// What the operators of a model ask of the values that reach them.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_INPUT_DEMANDS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_INPUT_DEMANDS_H_

#include "client/models/onnx/graph.h"

namespace tensorwell::onnx_graph {

struct Demands {
  explicit Demands(const Graph& graph);

  // The port with the strictest role among those that read a value's elements
  // unchanged: ids come first, then settings.
  Marks<Port> ports;

  // The ids that stay inside every table of known size that they reach, and the
  // numbers that stay inside the domain of every function. Both are followed
  // back through arithmetic with constants.
  Marks<Interval> ids;
  Marks<Interval> domains;

  // The least and the greatest constant that a value is tested to be equal to.
  Marks<Interval> equals;
  // Numbers on both sides of each constant that it is tested to be above or
  // below.
  Marks<Interval> thresholds;

  // A node whose setting, or whose choice of a branch, depends on a value.
  Marks<const Node*> steered;

  // For masks: whether it is 1, or else 0, that hides nothing.
  Marks<bool> open_masks;
};

// Given the ranges of inputs, those that certainly reach beyond the domain of a
// function or the end of a table, each with that node.
Marks<const Node*> InputsOutOfRange(const Graph& graph,
                                    const Marks<Interval>& inputs);

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_INPUT_DEMANDS_H_
