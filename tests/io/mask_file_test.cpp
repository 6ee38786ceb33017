#include "io/mask_file.h"

#include <opencv2/imgcodecs.hpp>

#include "masks/perturb.h"
#include "support.h"

namespace mcr::io {
namespace {

class MaskFile : public testing::Test {
 protected:
  /// Two discs on a background.
  static cv::Mat drawn(const cv::Scalar& first, const cv::Scalar& second, const cv::Scalar& background = {},
                       int type = CV_8UC3, int second_x = 150) {
    cv::Mat picture(100, 200, type, background);
    cv::circle(picture, {second_x, 50}, 25, second, cv::FILLED);
    cv::circle(picture, {50, 50}, 25, first, cv::FILLED);
    return picture;
  }

  static cv::Mat softened(cv::Mat picture, double sigma) {
    cv::GaussianBlur(picture, picture, {}, sigma);
    return picture;
  }

  cv::Mat read(const cv::Mat& picture, const std::string& name = "a.png", bool invert = false, int quality = 90) const {
    cv::imwrite(scratch / name, picture,
                name == "a.jpg" ? std::vector<int>{cv::IMWRITE_JPEG_QUALITY, quality} : std::vector<int>());
    return read_mask(scratch / name, picture.size(), invert);
  }

  /// To within two pixels.
  bool is_both_discs(const cv::Mat& hole) const {
    return contains(masks::dilate(hole, 2), both) && contains(masks::dilate(both, 2), hole);
  }

  Scratch scratch;
  cv::Scalar white = cv::Scalar::all(255);
  cv::Mat both = drawn(white, white, {}, CV_8U);
};

TEST_F(MaskFile, KeepsADimObjectBesideABrightOneHoweverItIsSaved) {
  for (int trial = 0; trial < 40; ++trial) {
    Random random(trial);
    const cv::Mat hard = drawn(white, cv::Scalar::all(random.between(60, 255)), cv::Scalar::all(random.between(0, 5)));
    const cv::Mat soft = softened(hard.clone(), random.uniform(0.5, 5));
    for (const cv::Mat& picture : {hard, soft}) {
      EXPECT_TRUE(is_both_discs(read(picture))) << trial;
      EXPECT_TRUE(is_both_discs(read(picture, "a.jpg", false, random.between(40, 100)))) << trial;
      EXPECT_TRUE(is_both_discs(read(~picture, "a.png", true))) << trial;
    }
  }
  EXPECT_TRUE(is_both_discs(read(drawn(white, {0, 100, 0}), "a.jpg")));
  EXPECT_TRUE(is_both_discs(read(drawn({}, {0, 0, 255}, white), "a.png", true)));
}

TEST_F(MaskFile, IgnoresTheNoiseOfEarlierCompression) {
  for (int quality = 30; quality <= 100; quality += 5) {
    for (const auto& [format, key] :
         {std::pair{".jpg", cv::IMWRITE_JPEG_QUALITY}, {".webp", cv::IMWRITE_WEBP_QUALITY}}) {
      std::vector<uchar> bytes;
      cv::imencode(format, both, bytes, {key, quality});
      EXPECT_TRUE(is_both_discs(read(cv::imdecode(bytes, cv::IMREAD_COLOR)))) << format << quality;
    }
  }
}

TEST_F(MaskFile, KeepsSmallLabelsBesideLargeOnes) {
  EXPECT_TRUE(same(read(drawn(1, 255, {}, CV_8U)), both));
  cv::Mat outlined = drawn(1, 1, {}, CV_8U);  // as Pascal VOC has it
  outlined.setTo(255, both & masks::dilate(~both, 2));
  EXPECT_TRUE(same(read(outlined), both));
}

TEST_F(MaskFile, ExplainsWhatIsNotClear) {
  const cv::Mat joined = softened(drawn(white, cv::Scalar::all(80), {}, CV_8UC3, 90), 1.5);
  EXPECT_THAT([&] { read(joined); }, fails_with("a.png", "runs into"));
  EXPECT_THAT([&] { read(drawn(1, 1, {}, CV_8U), "a.jpg", false, 100); }, fails_with("a.jpg", "too faint"));

  cv::Mat sheet(100, 200, CV_8UC4, cv::Scalar(0, 0, 0, 255));
  sheet(cv::Rect(120, 50, 80, 50)) = cv::Scalar();
  EXPECT_THAT([&] { read(sheet); }, fails_with("cannot tell"));
  cv::Mat resized = drawn({0, 0, 0, 255}, {0, 0, 0, 255}, white, CV_8UC4);
  resized.row(0) = cv::Scalar();
  EXPECT_THAT([&] { read(resized, "a.png", true); }, fails_with("cannot tell"));
}

}  // namespace
}  // namespace mcr::io
