#include "sdxl/inpainter.h"

#include "bench/census.h"
#include "bench/shapes.h"
#include "support.h"

namespace mcr::sdxl {
namespace {

/// With guidance, and with steps of both kinds.
Inpainter tiny_inpainter(const Compute& compute, bool use_graphs) {
  const bench::Models models = bench::Models::make("tiny");
  return {models.base,
          models.controlnet,
          compute,
          {.steps = 6, .prompt = models.text(true, 1, compute), .guidance = 3, .reuse = 1, .use_graphs = use_graphs}};
}

struct Pictures {
  explicit Pictures(Random random)
      : image(normal(random.fork("image"), {3, 40, 56, 3}).sigmoid()),
        hole(normal(random.fork("hole"), {3, 40, 56, 1}) > 2.3),
        noise(normal(random.fork("noise"), {3, 5, 7, 4})) {}

  Tensor image, hole, noise;
};

TEST(SdxlInpainter, GivesEachOfABatchWhatItGetsAloneWithoutGraphs) {
  const auto [image, hole, noise] = Pictures(Random(0));
  for (const Compute& compute : present_computes()) {
    const Tensor together = tiny_inpainter(compute, true)(image, hole, noise);
    const Inpainter plain = tiny_inpainter(compute, false);
    for (int64_t i = 0; i < 3; ++i) {
      const Tensor alone = plain(image.narrow(0, i, 1), hole.narrow(0, i, 1), noise.narrow(0, i, 1));
      EXPECT_LT(relative_error(together[i], alone[0]), compute.dtype == at::kFloat ? 1e-4 : 5e-2) << compute.describe();
    }
  }
}

TEST(SdxlInpainter, GivesTheSameWithItsWeightsOnTheHost) {
  const auto [image, hole, noise] = Pictures(Random(0));
  for (const Compute& compute : present_computes()) {
    Compute crowded = compute;
    crowded.spare = INT64_MAX;
    EXPECT_LT(relative_error(tiny_inpainter(crowded, true)(image, hole, noise),
                             tiny_inpainter(compute, false)(image, hole, noise)),
              compute.dtype == at::kFloat ? 1e-4 : 5e-2);
  }
}

TEST(Layers, KeepTheirMatricesOffACrowdedDevice) {
  // LibTorch's meta device stands in for a GPU: it too computes only with its own tensors.
  for (const int64_t spare : {int64_t{1}, INT64_MAX}) {
    const nn::Weights weights(nn::random_source(Random(0)), {.device = at::kMeta, .spare = spare});
    const nn::Linear layer(weights, 4, 6, false);
    EXPECT_EQ(layer.weight.is_cpu(), spare > 1);
    EXPECT_TRUE(layer(at::empty({3, 4}, at::kMeta)).is_meta());
    EXPECT_TRUE(nn::Linear(weights.as(nn::Role::Frozen), 4, 6).weight.is_meta());
  }
}

TEST(SdxlInpainter, HasFixedShapesAndReadsNoValueBack) {
  const Inpainter inpainter = tiny_inpainter({}, false);
  const auto census_of = [&](const Pictures& in) {
    return bench::take_census([&] { inpainter(in.image, in.hole, in.noise); });
  };
  EXPECT_EQ(census_of(Pictures(Random(0))).read_backs, 0);
  EXPECT_TRUE(census_of(Pictures(Random(1))).operations == census_of(Pictures(Random(2))).operations);
}

}  // namespace
}  // namespace mcr::sdxl
