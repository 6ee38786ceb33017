#include "nn/recompute.h"

#include <torch/csrc/autograd/autograd.h>

#include "support.h"

namespace mcr::nn {
namespace {

// One block runs three times, and its first input needs no gradient.
TEST(Recomputation, GivesTheSameGradientsAndKeepsNoActivations) {
  for (const Compute& compute : present_computes()) {
    const auto leaf = [&](int seed, at::IntArrayRef shape) { return compute.cast(normal(Random(seed), shape)); };
    const Tensor weight = leaf(0, {8, 8}).requires_grad_();
    const Tensor shift = leaf(1, {8}).requires_grad_();
    const Tensor input = leaf(2, {5, 8});
    std::vector<c10::weak_intrusive_ptr<c10::StorageImpl>> activations;
    const Block block = [&](const std::vector<Tensor>& inputs) {
      const Tensor hidden = inputs[0].mm(weight);
      activations.push_back(hidden.storage().getWeakStorageImpl());
      return inputs[1].defined() ? hidden.sin() * inputs[1] : hidden.sin();
    };
    const auto gradients = [&](bool on) {
      const Recomputation recomputation(on);
      activations.clear();
      Tensor x = recomputable(block, {input, {}});
      for (int i = 0; i < 2; ++i) x = recomputable(block, {x, shift * 2});
      for (const auto& activation : activations) EXPECT_EQ(activation.expired(), on);
      return torch::autograd::grad({x.square().sum()}, {weight, shift});
    };
    for (const auto& [again, plain] : std::views::zip(gradients(true), gradients(false)))
      EXPECT_TRUE(again.equal(plain)) << compute.describe();
  }
}

}  // namespace
}  // namespace mcr::nn
