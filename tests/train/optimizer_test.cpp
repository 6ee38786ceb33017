#include "train/optimizer.h"

#include <torch/nn/utils/clip_grad.h>
#include <torch/optim/adamw.h>

#include "support.h"

namespace mcr::train {
namespace {

/// A convolution's weight and a joined one, with an optimizer.
struct Model {
  Model(const Compute& compute, const AdamWSettings& settings) {
    const nn::Weights weights(nn::random_source(Random(0)), compute, parameters);
    tensors = {weights.get("conv", {5, 3, 3, 3}, {.bound = 1}), weights.joined({"q", "k"}, {2, 7}, {.bound = 1})};
    optimizer.emplace(parameters, settings);
  }
  std::vector<Tensor> masters() const {
    const Tensors named = optimizer->weights();
    return {named.at("conv").cpu().clone(), at::cat({named.at("q"), named.at("k")}).cpu()};
  }

  nn::Parameters parameters;
  std::vector<Tensor> tensors;
  std::optional<Optimizer> optimizer;
};

/// Linear, with slopes that bf16 holds exactly, so the gradients are the same in every precision.
Tensor loss_of(const std::vector<Tensor>& tensors, Random random) {
  const double scale = random.chance(0.5) ? 1 : 0.01;
  const auto term = [&](int i) {
    return (tensors[i] *
            (normal(random.fork(i), tensors[i].sizes()) * scale).to(at::kBFloat16).to(tensors[i].options()))
        .sum();
  };
  return term(0) + term(1);
}

TEST(Optimizer, IsLibTorchsAdamWWithClipping) {
  std::vector<Compute> computes = present_computes();
  computes.push_back({at::kCPU, at::kBFloat16});
  for (const Compute& compute : computes) {
    AdamWSettings settings;
    settings.weight_decay = 0.1;
    Model model(compute, settings);
    const std::vector<Tensor> plain = model.masters();
    for (const Tensor& tensor : plain) tensor.requires_grad_();
    torch::optim::AdamW oracle(plain, torch::optim::AdamWOptions(0.01).weight_decay(0.1));

    for (int step = 0; step < 12; ++step) {
      oracle.zero_grad();
      for (int part = 0; part <= step % 3; ++part) {
        loss_of(plain, Random(step).fork(part)).backward();
        model.optimizer->backward(loss_of(model.tensors, Random(step).fork(part)));
      }
      const auto norm = model.optimizer->gradient_norm().item<double>();
      EXPECT_NEAR(norm / torch::nn::utils::clip_grad_norm_(plain, 1), 1, 1e-5);
      oracle.step();
      model.optimizer->update(0.01, norm);
    }
    for (size_t i = 0; i < plain.size(); ++i) {
      EXPECT_LT(relative_error(model.masters()[i], plain[i]), 1e-5) << compute.describe();
      EXPECT_TRUE(model.tensors[i].cpu().equal(model.masters()[i].to(compute.dtype))) << compute.describe();
    }
  }
}

TEST(Optimizer, ANonFiniteStepLeavesNoTrace) {
  Model disturbed({}, {});
  Model calm({}, {});
  const auto step = [](Model& model, double factor) {
    model.optimizer->backward(loss_of(model.tensors, Random(0)) * factor);
    model.optimizer->update(0.01, model.optimizer->gradient_norm().item<double>());
  };
  step(disturbed, NAN);
  step(disturbed, 1);
  step(calm, 1);
  const Tensors expected = calm.optimizer->state();
  for (const auto& [name, tensor] : disturbed.optimizer->state()) EXPECT_TRUE(tensor.equal(expected.at(name))) << name;
}

}  // namespace
}  // namespace mcr::train
