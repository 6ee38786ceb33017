#include <torch/nn/utils/clip_grad.h>
#include <torch/optim/adamw.h>

#include "ranks/backends.h"
#include "support.h"
#include "train/step.h"

namespace mcr::train {
namespace {

/// A convolution's weight, a joined one and one more, with an optimizer that has a bucket for each.
struct Model {
  Model(const Compute& compute, OptimizerSettings settings, ranks::Group& group) {
    const nn::Weights weights(nn::random_source(Random(0)), compute, parameters);
    tensors = {weights.get("conv", {5, 3, 3, 3}, {.bound = 1}), weights.joined({"q", "k"}, {2, 7}, {.bound = 1}),
               weights.get("wide", {300}, {.bound = 1})};
    settings.bucket_mb = 0;
    optimizer.emplace(parameters, settings, group);
  }
  std::vector<Tensor> saved() {
    const Tensors named = optimizer->weights();
    return {named.at("conv").cpu().clone(), at::cat({named.at("q"), named.at("k")}).cpu(),
            named.at("wide").cpu().clone()};
  }
  Tensors state() {
    Tensors tensors;
    for (const io::LazyTensor& tensor : optimizer->state()) tensors[tensor.name] = tensor.get().cpu().clone();
    return tensors;
  }

  nn::Parameters parameters;
  std::vector<Tensor> tensors;
  std::optional<Optimizer> optimizer;
};

/// Linear, with slopes that bf16 holds exactly, so the gradients are the same in every precision.
Tensor loss_of(const std::vector<Tensor>& tensors, Random random) {
  const double scale = random.chance(0.5) ? 1 : 0.01;
  Tensor loss = at::zeros({}, tensors[0].device());
  for (const auto [i, tensor] : std::views::enumerate(tensors))
    loss =
        loss + (tensor * (normal(random.fork(i), tensor.sizes()) * scale).to(at::kBFloat16).to(tensor.options())).sum();
  return loss;
}

/// Calls `body` on a thread for each rank.
void on_ranks(int size, at::Device device, const std::function<void(ranks::Group&)>& body) {
  ranks::Placement placement{.size = size, .local_size = size};
  const auto server = ranks::serve_store(placement);
  placement.port = server->getPort();
  std::vector<std::future<void>> running;
  for (; placement.rank < size; ++placement.rank) {
    running.push_back(std::async(std::launch::async, [=, &body] {
      ranks::Group group(placement, device, nullptr);
      body(group);
    }));
  }
  for (std::future<void>& rank : running) rank.get();
}

/// Each rank has its own losses, and works out the whole update with LibTorch's optimizer.
void expect_plain_adamw(const Compute& compute, ranks::Group& group) {
  OptimizerSettings settings;
  settings.weight_decay = 0.1;
  Model model(compute, settings, group);
  const std::vector<Tensor> plain = model.saved();
  for (const Tensor& tensor : plain) tensor.requires_grad_();
  torch::optim::AdamW oracle(plain, torch::optim::AdamWOptions(0.01).weight_decay(0.1));

  for (int step = 0; step < 12; ++step) {
    oracle.zero_grad();
    for (int part = 0; part <= step % 3; ++part) {
      for (int rank = 0; rank < group.size(); ++rank) loss_of(plain, Random(step).fork(part).fork(rank)).backward();
      model.optimizer->backward(loss_of(model.tensors, Random(step).fork(part).fork(group.rank())),
                                part == step % 3 ? Pass::Last : Pass::More);
    }
    const double norm = std::sqrt(group.sum(model.optimizer->squared_norm()).item<double>());
    EXPECT_NEAR(norm / torch::nn::utils::clip_grad_norm_(plain, 1), 1, 1e-5);
    oracle.step();
    model.optimizer->update(0.01, at::full({}, norm, compute.options().dtype(at::kDouble)));
  }
  for (const auto& [saved, working, expected] : std::views::zip(model.saved(), model.tensors, plain)) {
    EXPECT_LT(relative_error(saved, expected), 1e-5) << compute.describe();
    EXPECT_TRUE(working.cpu().equal(saved.to(compute.dtype))) << compute.describe();
  }
}

TEST(Optimizer, IsLibTorchsAdamWWithClipping) {
  std::vector<Compute> computes = present_computes();
  computes.push_back({at::kCPU, at::kBFloat16});
  ranks::Group alone;
  for (const Compute& compute : computes) expect_plain_adamw(compute, alone);
}

TEST(Optimizer, IsTheSameWhenShardedOverRanks) {
  for (const int size : {2, 3}) {
    for (const auto dtype : {at::kFloat, at::kBFloat16})
      on_ranks(size, at::kCPU, [&](ranks::Group& group) { expect_plain_adamw({at::kCPU, dtype}, group); });
  }
}

TEST(Optimizer, IsTheSameThroughNccl) {
  if (gpu::count() == 0) GTEST_SKIP() << gpu::availability();
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  const Compute compute = present_computes().back();
  on_ranks(1, compute.device, [&](ranks::Group& group) {
    expect_plain_adamw(compute, group);
    EXPECT_EQ(group.share("text"), "text");
  });
}

TEST(Optimizer, SendsEachBucketOnceAStepWhileTheBackwardPassRuns) {
  ranks::Group alone;
  Model model({}, {}, alone);
  const int64_t before = alone.collectives();
  std::vector<int64_t> sent;  // when each pass reaches the first layer
  for (const Pass pass : {Pass::More, Pass::More, Pass::Last}) {
    const Tensor first = model.tensors[0].sum();
    first.register_hook([&](const Tensor&) { sent.push_back(alone.collectives() - before); });
    model.optimizer->backward((model.tensors[2] * (model.tensors[1] * first).sum()).sum(), pass);
  }
  EXPECT_THAT(sent, testing::ElementsAre(0, 0, 2));
  EXPECT_EQ(alone.collectives() - before, 3);
}

TEST(Optimizer, AWeightOutsideTheLossHasNoGradient) {
  ranks::Group alone;
  Model model({}, {}, alone);
  model.optimizer->backward(loss_of(model.tensors, Random(0)), Pass::Last);
  model.optimizer->backward(model.tensors[0].sum(), Pass::Last);
  EXPECT_NEAR(model.optimizer->squared_norm().item<double>(), 5 * 3 * 3 * 3, 1e-3);
}

StepResult step_with(Model& model, ranks::Group& group, double factor, bool stop = false) {
  const Learn learn = [&](const Tensors&, const Backward& backward) {
    const Tensor loss = loss_of(model.tensors, Random(group.rank())) * factor;
    backward(loss, Pass::Last);
    return Tensors{{"loss", loss}};
  };
  return Stepper(learn, *model.optimizer, group)([] { return Batch([] { return Tensors(); }); },
                                                 {1, 0.01, [=] { return stop; }});
}

TEST(Step, ThatIsNotFiniteOnOneRankLeavesNoTraceOnAny) {
  on_ranks(3, at::kCPU, [](ranks::Group& group) {
    OptimizerSettings settings;
    settings.ema_decay = 0.9;
    Model disturbed({}, settings, group);
    Model calm({}, settings, group);
    EXPECT_TRUE(step_with(disturbed, group, group.rank() == 1 ? NAN : 1).skipped);
    EXPECT_FALSE(step_with(disturbed, group, 1).skipped);
    step_with(calm, group, 1);
    const Tensors expected = calm.state();
    for (const auto& [name, tensor] : disturbed.state()) EXPECT_TRUE(tensor.equal(expected.at(name))) << name;
  });
}

TEST(Step, TellsEveryRankWhenOneWantsToStop) {
  on_ranks(2, at::kCPU, [](ranks::Group& group) {
    Model model({}, {}, group);
    EXPECT_FALSE(step_with(model, group, 1).stop);
    EXPECT_TRUE(step_with(model, group, 1, group.rank() == 1).stop);
  });
}

}  // namespace
}  // namespace mcr::train
