#include "bridge/inpainter.h"
#include "support.h"

namespace mcr::bridge {
namespace {

cv::Mat random_picture(Random random, cv::Size size) {
  cv::Mat picture;
  cv::resize(random_pixels(random, {6, 5}, CV_8UC3), picture, size, 0, 0, cv::INTER_NEAREST);
  picture.convertTo(picture, CV_32F, 1.0 / 255);
  return picture;
}

std::shared_ptr<const Network> small_network(int64_t channels, const Compute& compute) {
  NetworkConfig config;
  config.channels = channels;
  config.width = 8;
  config.depth = 2;
  return std::make_shared<Network>(nn::Weights(nn::random_source(Random(channels)), compute), config, compute.device);
}

/// With `trained`, the convolutions that start at zero are random too.
Model model_with(const GuidanceConfig& config, bool trained, const Compute& compute = {}) {
  const nn::Source fresh = guidance_from(nn::random_source(Random(3)), Random(0));
  const nn::Source source{[&](const std::string& name, const nn::Shape& shape, nn::Init init) {
    return trained && init.bound == 0 && init.mean == 0 ? nn::random_source(Random(0)).get(name, shape, {.bound = 0.3})
                                                        : fresh.get(name, shape, init);
  }};
  Model model{small_network(3, compute), config.uses_priors() ? small_network(1, compute) : nullptr};
  model.guidance =
      std::make_shared<Guidance>(nn::Weights(source, compute), config, model.texture->config(), compute.device);
  return model;
}

GuidanceConfig small_guidance(const nlohmann::json& changes = nlohmann::json::object()) {
  nlohmann::json values{{"block_width", 16}};
  values.update(changes);
  return GuidanceConfig(io::ModelConfig(values, "guidance"));
}

cv::Mat paint(const Inpainter& inpainter, const cv::Mat& image, const cv::Mat& hole) {
  return inpainter(std::array{Canvas{image, hole, Random(0)}})[0];
}

cv::Mat paint(const Model& model, const Compute& compute = {}, const InpaintSettings& settings = {.steps = 10}) {
  return paint(Inpainter(model, compute, settings), random_picture(Random(0), {30, 21}),
               random_discs(Random(2), {30, 21}));
}

TEST(Guidance, HasTheDescribedWeights) {
  EXPECT_NEAR(consistent_weight(1), 0, 1e-12);
  EXPECT_NEAR(consistent_weight(0), 1, 1e-12);
  EXPECT_NEAR(consistent_weight(0.6), 0.0457, 1e-4);
  EXPECT_NEAR(global_weight(1), 0, 1e-12);
  EXPECT_NEAR(global_weight(0.9), 0.39, 5e-3);
  EXPECT_NEAR(global_weight(0.6), 0.87, 5e-3);
}

TEST(Guidance, ChangesNothingUntilItIsTrained) {
  for (const Compute& compute : present_computes()) {
    const cv::Mat alone = paint({small_network(3, compute)}, compute);
    for (const bool concatenate : {false, true})
      EXPECT_TRUE(
          same(paint(model_with(small_guidance({{"concatenate", concatenate}}), false, compute), compute), alone));
    EXPECT_FALSE(same(paint(model_with(small_guidance(), true, compute), compute), alone));
  }
}

TEST(Guidance, EachAblationHasItsOwnEffect) {
  std::vector results{paint(model_with(small_guidance(), true))};
  for (const nlohmann::json& change :
       R"([{"global_prior": false}, {"consistent_prior": false}, {"global_weight": false},
      {"global_prior": false, "consistent_prior": false}, {"consistent_weight": false}, {"concatenate": true},
      {"alpha": 0.7}])"_json) {
    const cv::Mat result = paint(model_with(small_guidance(change), true));
    for (const cv::Mat& other : results) EXPECT_FALSE(same(result, other)) << change;
    results.push_back(result);
  }
  // Of ten steps, the last that is guided is at 60.
  EXPECT_TRUE(same(paint(model_with(small_guidance({{"alpha", 0.51}}), true)), results[0]));
}

TEST(Inpainter, IgnoresTheHolesPixelsAndKeepsTheRestAtAnySize) {
  for (const Compute& compute : present_computes()) {
    const Inpainter inpainter(model_with(small_guidance(), true, compute), compute, {.steps = 3});
    for (int trial = 0; trial < 12; ++trial) {
      Random random(trial);
      const cv::Size size = random_size(random, 1, trial < 4 ? 4 : 40);
      const cv::Mat hole = random_discs(random, size);
      const cv::Mat image = random_picture(random, size);
      const cv::Mat result = paint(inpainter, image.clone().setTo(NAN, hole), hole);
      EXPECT_TRUE(cv::checkRange(result)) << size;
      EXPECT_LT(cv::norm(result, paint(inpainter, image, hole), cv::NORM_INF), compute.device.is_cpu() ? 1e-30 : 1e-2);
      EXPECT_EQ(cv::norm(result, image, cv::NORM_INF, ~hole), 0);
    }
  }
}

TEST(Inpainter, GivesEachOfABatchWhatItGetsAlone) {
  const Inpainter inpainter(model_with(small_guidance(), true), {}, {.steps = 4});
  std::vector<Canvas> canvases;
  for (const int i : {0, 1, 2})
    canvases.emplace_back(random_picture(Random(i), {30, 21}), random_discs(Random(i), {30, 21}), Random(i));
  for (const auto& [canvas, result] : std::views::zip(canvases, inpainter(canvases)))
    EXPECT_LT(cv::norm(result, inpainter({&canvas, 1})[0], cv::NORM_INF), 1e-4);
}

TEST(Edges, DoNotTraceTheHole) {
  for (int trial = 0; trial < 20; ++trial) {
    const cv::Mat hole = random_discs(Random(trial), {64, 48});
    cv::Mat picture(hole.size(), CV_32FC3, cv::Scalar::all(0.9));
    EXPECT_FALSE(cv::hasNonZero(known_edges(picture.clone().setTo(0, hole), hole)));
    picture.colRange(0, 32) = cv::Scalar::all(0.1);
    const cv::Mat edges = known_edges(picture, hole) > 0;
    EXPECT_FALSE(cv::hasNonZero(edges & hole));
    EXPECT_GT(cv::countNonZero(edges.colRange(30, 34)), 0.8 * cv::countNonZero(edges));
  }
}

TEST(Masked, ContinuesARampThroughANarrowHole) {
  cv::Mat ramp(40, 40, CV_32FC3);
  for (int x = 0; x < ramp.cols; ++x) ramp.col(x) = cv::Scalar::all(x / 40.0);
  cv::Mat hole = cv::Mat::zeros(ramp.size(), CV_8U);
  hole.colRange(10, 20) = 255;
  EXPECT_LT(cv::norm(masked(ramp, hole, Fill::Smooth), ramp, cv::NORM_INF), 1e-3);
  EXPECT_EQ(masked(ramp, hole, Fill::White).at<cv::Vec3f>(5, 15), cv::Vec3f(1, 1, 1));
  EXPECT_EQ(masked(ramp, hole, Fill::Black).at<cv::Vec3f>(5, 15), cv::Vec3f(0, 0, 0));
}

}  // namespace
}  // namespace mcr::bridge
