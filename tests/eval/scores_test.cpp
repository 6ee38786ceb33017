#include "eval/scores.h"

#include "eval/distances.h"
#include "support.h"

namespace mcr::eval {
namespace {

TEST(Scores, AreSymmetricAndDoNotDependOnWhichWayIsUp) {
  for (int trial = 0; trial < 20; ++trial) {
    Random random = Random(1).fork(trial);
    const cv::Size size = random_size(random, 40, 260);
    const cv::Mat a = random_pixels(random.fork("a"), size, CV_8UC3);
    const cv::Mat b = a / 2 + random_pixels(random.fork("b"), size, CV_8UC3) / 2;
    cv::Mat hole = random_discs(random, size);
    hole.at<uchar>(20, 20) = 255;
    const Score score = ssim(a, b, hole);
    const Score turned = ssim(b.t(), a.t(), hole.t());
    EXPECT_NEAR(score.whole, turned.whole, 1e-12);
    EXPECT_NEAR(score.hole, turned.hole, 1e-12);
    EXPECT_NEAR(psnr(a, b, hole), psnr(b.t(), a.t(), hole.t()), 1e-9);
    EXPECT_NEAR(ssim(a, b, cv::Mat(size, CV_8U, 255)).hole, score.whole, 1e-12);
    EXPECT_NEAR(ssim(a, a).whole, 1, 1e-12);
  }
}

// A copy that is scaled by s about its mean and moved by m lies at |m|² + (1 - s)² times the sum of the variances.
TEST(FrechetDistance, HasItsClosedFormForSingularAndFullCovariances) {
  for (const int64_t count : {2, 9, 24, 25, 300, 5000}) {
    Random random = Random(2).fork(count);
    const Tensor a = normal(random.fork("a"), {count, 24}).matmul(normal(random.fork("mix"), {24, 24}));
    const Tensor move = normal(random.fork("move"), {24});
    const double scale = random.uniform(0.2, 3);
    const Tensor b = (a - a.mean(0)) * scale + a.mean(0) + move;
    const auto expected = (move.square().sum() + std::pow(1 - scale, 2) * a.var({0}, true).sum()).item<double>();
    EXPECT_NEAR(frechet_distance(a, b), expected, 1e-5 * expected);
    EXPECT_NEAR(frechet_distance(a, a.flip(0)), 0, 1e-9);
  }
  EXPECT_TRUE(std::isnan(frechet_distance(at::ones({1, 4}), at::ones({1, 4}))));
}

TEST(MeanDiscrepancy, OfTwoPointsDoesNotDependOnHowOftenEachIsRepeated) {
  const Tensor a = normal(Random(3), {1, 8});
  const Tensor b = normal(Random(4), {1, 8});
  const double expected = 2000 * (1 - std::exp(-(a - b).square().sum().item<double>() / 200));
  for (const int64_t count : {1, 30, 2100})
    EXPECT_NEAR(mean_discrepancy(a.repeat({count, 1}), b.repeat({7, 1})), expected, 1e-4);
}

}  // namespace
}  // namespace mcr::eval
