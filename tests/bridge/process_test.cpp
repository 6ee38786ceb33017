#include "bridge/sampler.h"
#include "support.h"

namespace mcr::bridge {
namespace {

ProcessSettings random_process(Random& random) {
  return {random.between(3, 300), random.uniform(0.01, 1), random.uniform(1e-4, 0.3)};
}

TEST(Process, HasThePublishedPosterior) {
  const auto [state, clean, deviation] = Process().posterior(49, 50);
  EXPECT_NEAR(state, 0.932896, 1e-6);
  EXPECT_NEAR(clean, 0.0437331, 1e-7);
  EXPECT_NEAR(deviation, 0.036895, 1e-6);
}

// With t = T, this says that a marginal and a posterior give the earlier marginal.
TEST(Process, TwoJumpsAreOne) {
  Random random(0);
  for (int trial = 0; trial < 500; ++trial) {
    const Process process(random_process(random));
    const auto last = static_cast<int>(process.timesteps());
    const int t = random.chance(0.3) ? last : random.between(2, last);
    const int s = random.between(1, t - 1);
    const int r = random.below(s);
    const Process::Normal first = process.posterior(s, t);
    const Process::Normal second = process.posterior(r, s);
    const Process::Normal whole = t == last ? process.marginal(r) : process.posterior(r, t);
    EXPECT_NEAR(second.state * first.state, whole.state, 1e-12);
    EXPECT_NEAR(second.state * first.clean + second.clean, whole.clean, 1e-12);
    EXPECT_NEAR(std::hypot(second.state * first.deviation, second.deviation), whole.deviation, 1e-12);
  }
}

TEST(Sampler, RecoversThePictureFromAPerfectPredictor) {
  Random random(0);
  const Tensor truth = normal(random, {1, 8, 8, 3}) * 0.3;
  for (const auto& [name, steps] :
       {std::pair{"posterior", 100}, {"posterior", 7}, {"posterior", 1}, {"ode", 100}, {"ode", 20}, {"sde", 100}}) {
    const Sampler sampler({}, name, steps);
    Tensor offset = at::zeros_like(truth);
    for (int i = 0; i < steps; ++i)
      offset = sampler.step(i, offset, truth, [&] { return normal(random.fork(i), truth.sizes()); });
    // The SDE adds noise in its last step too.
    const double noise = std::string(name) == "sde" ? Process().diffusion(1) : 0;
    EXPECT_NEAR((offset - truth).square().mean().sqrt().item<double>(), noise, 1e-6 + 0.2 * noise) << name << steps;
  }
}

TEST(Sampler, FollowsTheMarginalsUnderAPerfectPredictor) {
  const Tensor truth = at::full({100'000}, 0.5);
  for (const auto& [name, steps, slack] :
       {std::tuple{"posterior", 5, 0.01}, {"posterior", 100, 0.01}, {"sde", 100, 0.06}}) {
    const Sampler sampler({}, name, steps);
    Tensor offset = at::zeros_like(truth);
    for (int i = 0; sampler.timesteps()[i] > 40; ++i)
      offset = sampler.step(i, offset, truth, [&] { return normal(Random(i), truth.sizes()); });
    const Process::Normal marginal = Process().marginal(40);
    EXPECT_NEAR(offset.mean().item<double>(), 0.5 * marginal.clean, 2e-3) << name;
    EXPECT_NEAR(offset.std().item<double>() / marginal.deviation, 1, slack) << name;
  }
}

TEST(Sampler, RefusesWhatItCannotDo) {
  EXPECT_THAT([] { Sampler({}, "sde", 20); }, fails_with<UsageError>("--steps 100"));
  EXPECT_THAT([] { Sampler({}, "", 101); }, fails_with<UsageError>("from 1 to 100"));
  EXPECT_THAT([] { Sampler({}, "euler", 20); }, fails_with<UsageError>("posterior, sde or ode"));
}

}  // namespace
}  // namespace mcr::bridge
