#include "train/step.h"

#include "bench/bridge.h"
#include "bench/census.h"
#include "bench/shapes.h"
#include "nn/recompute.h"
#include "support.h"
#include "train/mcr_loss.h"

namespace mcr::train {
namespace {

/// The tiny shape, on batches of random values.
struct Training {
  Training(const Compute& compute, Branches branches, bool use_graphs)
      : compute(compute),
        loss(models.base.unet, models.controlnet, compute, sdxl::Text::Prompted, {.branches = branches}),
        optimizer(loss.parameters(), {}, alone),
        stepper(std::bind_front(&Training::learn, this), optimizer, alone, use_graphs) {}

  Tensors learn(const Tensors& inputs, const Backward& backward) {
    Question question = Question::from(inputs);
    question.conditioning.text = std::make_shared<sdxl::TextContext>(inputs.at("tokens"));
    return loss(question, inputs.at("hints"), backward).terms;
  }

  Metrics step(Random random, int64_t side) {
    const sdxl::TextEmbedding text = models.text(true, 1, compute);
    const auto draw = [&](at::IntArrayRef shape) { return normal(Random(random.next()), shape).to(compute.device); };
    const Batch batch = [&] {
      return Tensors{{"noisy_latent", compute.cast(draw({1, side, 8, 4}))},
                     {"noise", draw({1, side, 8, 4})},
                     {"timestep", draw({1}).abs() * 300},
                     {"time_ids", draw({1, 6})},
                     {"pooled", text.pooled},
                     {"tokens", text.tokens},
                     {"hints", compute.cast(draw({1, 3, 8 * side, 64, 3}))}};
    };
    return stepper([&] { return Batch(batch); }, {.batches = 2, .learning_rate = 1e-4}).metrics;
  }

  Compute compute;
  bench::Models models = bench::Models::make("tiny");
  McrLoss loss;
  ranks::Group alone;
  Optimizer optimizer;
  Stepper stepper;
};

TEST(Census, SeesShapesReadBacksAndProducts) {
  const Tensor x = at::ones({3, 5});
  const bench::Census census = bench::take_census([&] { x.mm(x.t()).sum().item<double>(); });
  EXPECT_THAT(census.operations, testing::ElementsAre("aten::mm [3, 5] [5, 3]", "aten::sum [3, 3]", "aten::item []"));
  EXPECT_EQ(census.read_backs, 1);
  EXPECT_EQ(census.flop, 2 * 3 * 5 * 3);
}

TEST(Step, HasFixedShapesAndReadsNoValueBack) {
  for (const Branches branches : {Branches::Together, Branches::InTurn, Branches::Recompute}) {
    const nn::Recomputation recomputation(branches == Branches::Recompute);
    Training training({}, branches, false);
    const bench::Census first = bench::take_census([&] { training.step(Random(0), 8); });
    EXPECT_EQ(first.read_backs, 0);
    EXPECT_TRUE(first.operations == bench::take_census([&] { training.step(Random(1), 8); }).operations);
  }
}

TEST(Step, OfABridgeReadsNoValueBack) {
  for (const bool guided : {false, true}) {
    const auto [train, sample] = bench::bridge_work({"tiny", 32, 4, 4, guided}, {});
    EXPECT_EQ(bench::take_census(train).read_backs, 0);
    EXPECT_EQ(bench::take_census(sample).read_backs, 0);
  }
}

TEST(Step, IsTheSameAsAGraph) {
  if (gpu::count() == 0) GTEST_SKIP() << gpu::availability();
  for (const Branches branches : {Branches::Together, Branches::Recompute}) {
    const nn::Recomputation recomputation(branches == Branches::Recompute);
    Training plain(choose_compute("cuda", "fp32"), branches, false);
    Training replayed(plain.compute, branches, true);
    for (int step = 0; step < 12; ++step) {
      const int64_t side = step < 4 || step % 2 == 0 ? 8 : 12;
      const Metrics expected = plain.step(Random(step), side);
      for (const auto& [name, value] : replayed.step(Random(step), side))
        EXPECT_NEAR(value / expected.at(name), 1, 1e-2) << name << " in step " << step;
    }
  }
}

}  // namespace
}  // namespace mcr::train
