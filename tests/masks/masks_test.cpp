#include "masks/perturb.h"
#include "masks/random_mask.h"
#include "support.h"

namespace mcr::masks {
namespace {

template <class Property>
void for_random_masks(const Property& property) {
  for (int trial = 0; trial < 100; ++trial) {
    SCOPED_TRACE(trial);
    Random random = Random(0).fork(trial);
    property(random_discs(random.fork("mask"), random_size(random, 1, 90)), random);
  }
}

TEST(Masks, DilationIsASquareOfOnes) {
  for_random_masks([](const cv::Mat& mask, Random& random) {
    const int radius = random.between(0, 40);
    cv::Mat expected;
    cv::dilate(mask, expected, cv::Mat::ones(2 * radius + 1, 2 * radius + 1, CV_8U));
    EXPECT_TRUE(same(dilate(mask, radius), expected));
  });
}

TEST(Masks, TheRectangleIsTheTightest) {
  for_random_masks([](const cv::Mat& mask, Random&) {
    const Tensor set = to_tensor({mask})[0].select(2, 0).nonzero();
    const auto range = [&](int axis) {
      return cv::Range(set.select(1, axis).min().item<int>(), set.select(1, axis).max().item<int>() + 1);
    };
    cv::Mat expected = cv::Mat::zeros(mask.size(), CV_8U);
    expected(range(0), range(1)) = 255;
    EXPECT_TRUE(same(rectangle(mask), expected));
  });
}

TEST(Masks, AnEmptyMaskStaysEmpty) {
  const cv::Mat empty = cv::Mat::zeros(5, 7, CV_8U);
  EXPECT_TRUE(same(rectangle(empty), empty));
  EXPECT_TRUE(same(dilate(empty, 3), empty));
}

TEST(Masks, ReshapingKeepsTheOriginalAndIsARectangleHalfOfTheTime) {
  int rectangles = 0;
  for_random_masks([&](const cv::Mat& mask, Random& random) {
    const cv::Mat reshaped = reshape(mask, "training", random);
    EXPECT_TRUE(contains(reshaped, mask));
    EXPECT_TRUE(same(reshaped, reshaped != 0));
    rectangles += same(reshaped, rectangle(mask)) ? 1 : 0;
  });
  EXPECT_NEAR(rectangles, 50, 15);
}

TEST(Masks, ResizingIsMaxPooling) {
  for_random_masks([](const cv::Mat& mask, Random& random) {
    const cv::Size size = random_size(random, 1, 120);
    const Tensor pooled =
        std::get<0>(at::adaptive_max_pool2d(to_nchw(to_tensor({mask})).to(at::kFloat), {size.height, size.width}));
    EXPECT_TRUE(same(resize(mask, size), to_mat(to_nhwc(pooled)[0]) != 0));
  });
}

// The figures were measured on LaMa's own generator, at 256 px.
TEST(Masks, PresetsCoverWhatLamasDoAtAnySize) {
  constexpr int kDraws = 1000;
  for (const auto& [preset, expected] :
       {std::pair{"training", 0.35}, {"thin", 0.29}, {"medium", 0.24}, {"thick", 0.40}}) {
    for (const cv::Size size : {cv::Size(256, 256), cv::Size(1024, 768)}) {
      double cover = 0;
      for (int draw = 0; draw < kDraws; ++draw)
        cover += cv::mean(random_mask(size, preset, Random(draw)))[0] / 255 / kDraws;
      EXPECT_NEAR(cover, expected, 0.025) << preset << " at " << size;
    }
  }
}

}  // namespace
}  // namespace mcr::masks
