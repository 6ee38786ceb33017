// The block's weights are made inputs of its one node in the graph. So they get their gradients in the outer backward
// pass, once however often the block ran, and also when no other input needs one.
#include "nn/recompute.h"

#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/csrc/autograd/functions/accumulate_grad.h>

#include <unordered_set>

namespace mcr::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::Node;
using torch::autograd::variable_list;

thread_local bool recomputing = false;

/// The tensors with gradients that `output` was computed from.
variable_list leaves_of(const Tensor& output) {
  variable_list leaves;
  std::unordered_set<Node*> seen{nullptr};
  for (std::vector<Node*> open{output.grad_fn().get()}; !open.empty();) {
    Node* node = open.back();
    open.pop_back();
    if (!seen.insert(node).second) continue;
    if (const auto* leaf = dynamic_cast<torch::autograd::AccumulateGrad*>(node)) leaves.push_back(leaf->variable);
    for (const auto& edge : node->next_edges()) open.push_back(edge.function.get());
  }
  return leaves;
}

struct Rerun : torch::CustomClassHolder {
  Block block;
  variable_list inputs;  // cut off from the graph
  variable_list leaves;  // some of those, and the weights
  Tensor output;
};

struct Recompute : torch::autograd::Function<Recompute> {
  /// `sources` are the leaves, with the real inputs in place of those that were cut off.
  static Tensor forward(AutogradContext* context, at::TensorList /*sources*/, const c10::intrusive_ptr<Rerun>& rerun) {
    context->saved_data["rerun"] = c10::IValue::make_capsule(rerun);
    return std::exchange(rerun->output, {});
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const auto rerun = c10::static_intrusive_pointer_cast<Rerun>(context->saved_data.at("rerun").toCapsule());
    context->saved_data.clear();  // which frees the inputs
    const at::AutoGradMode with_gradients(true);
    variable_list result = torch::autograd::grad({rerun->block(rerun->inputs)}, rerun->leaves, gradients);
    result.emplace_back();
    return result;
  }
};

}  // namespace

Recomputation::Recomputation(bool on) : before_(std::exchange(recomputing, on)) {}
Recomputation::~Recomputation() { recomputing = before_; }
bool Recomputation::is_on() { return recomputing; }

Tensor recomputable(const Block& block, const std::vector<Tensor>& inputs) {
  if (!recomputing || !at::GradMode::is_enabled()) return block(inputs);
  const auto rerun = c10::make_intrusive<Rerun>();
  rerun->block = block;
  for (const Tensor& input : inputs)
    rerun->inputs.push_back(input.defined() ? input.detach().requires_grad_(input.requires_grad()) : input);
  {
    const Tensor output = block(rerun->inputs);
    rerun->leaves = leaves_of(output);
    rerun->output = output.detach();
  }
  if (rerun->leaves.empty()) return rerun->output;
  variable_list sources = rerun->leaves;
  for (const auto& [cut_off, input] : std::views::zip(rerun->inputs, inputs))
    std::ranges::replace_if(sources, [&](const Tensor& leaf) { return leaf.is_same(cut_off); }, input);
  return Recompute::apply(at::TensorList(sources), rerun);
}

}  // namespace mcr::nn
