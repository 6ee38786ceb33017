#include "data/dataset.h"

#include <opencv2/imgcodecs.hpp>

#include "data/buckets.h"
#include "data/holes.h"
#include "io/photo.h"
#include "support.h"

namespace mcr::data {
namespace {

TEST(Buckets, FitThePhotosShape) {
  EXPECT_EQ(bucket_for({4000, 3000}, 1024, 8), cv::Size(1024, 768));
  EXPECT_EQ(bucket_for({500, 500}, 1024, 8), cv::Size(1024, 1024));
  EXPECT_EQ(bucket_for({9000, 1000}, 1024, 8), cv::Size(1024, 512));
  Random random(0);
  for (int trial = 0; trial < 500; ++trial) {
    const cv::Size photo = random_size(random, 100, 1500);
    const cv::Size bucket = bucket_for(photo, 8 * random.between(4, 160), 8);
    const Framing framing(photo, bucket);
    EXPECT_EQ(bucket.height % 8, 0);
    EXPECT_EQ((framing.crop & cv::Rect({}, framing.scaled)).size(), bucket);
    EXPECT_NEAR(framing.scaled.aspectRatio() / photo.aspectRatio(), 1, 0.04);
  }
}

TEST(Holes, KeepClearOfTheObject) {
  for (int trial = 0; trial < 200; ++trial) {
    const cv::Mat object = random_discs(Random(trial), {64, 48});
    const cv::Mat all = object | random_discs(Random(trial).fork("others"), object.size());
    const cv::Mat hole = hole_beside(object, all, "training", Random(trial).fork("hole"));
    EXPECT_TRUE(cv::hasNonZero(hole));
    EXPECT_FALSE(cv::hasNonZero(hole & all));
  }
}

/// Four blue 128x72 photos, each with a red object, its mask and its target.
class DatasetTest : public testing::Test {
 protected:
  void SetUp() override {
    cv::Mat mask = cv::Mat::zeros(72, 128, CV_8U);
    mask(cv::Rect(20, 20, 40, 20)) = 255;
    for (int i = 0; i < 4; ++i) {
      cv::Mat picture(mask.size(), CV_8UC3, cv::Scalar(200 + i, 0, 0));
      io::write_png(scratch / fmt::format("targets/{}.png", i), picture);
      io::write_png(scratch / fmt::format("images/{}.png", i), picture.setTo(cv::Scalar(0, 0, 255), mask));
      io::write_png(scratch / fmt::format("masks/{}_mask.png", i), mask);
    }
  }

  std::vector<Sample> load(const std::vector<std::string>& folders, const Slice& slice,
                           std::vector<std::string> settings = {}) {
    for (const std::string& folder : folders)
      settings.push_back(fmt::format("data.{}={}", folder, (scratch / folder).string()));
    Config config(scratch.write("run.yaml", "data: {width: 64}"), settings);
    const DataSettings data(config);
    const auto catalog = open_catalog(data);
    std::erase_if(records, [&](size_t index) { return index >= catalog->size(); });
    return Dataset({catalog, data, 8}, records, 4, Random(0)).load(slice);
  }

  static cv::Mat red_of(const cv::Mat& rgb) {
    cv::Mat red;
    cv::extractChannel(rgb, red, 0);
    return red > 0;
  }

  Scratch scratch;
  std::vector<uint32_t> records{0, 1, 2, 3};
};

TEST_F(DatasetTest, WithTargetsTheHoleIsTheObjectAndTheTargetLacksIt) {
  const Sample sample = load({"images", "masks", "targets"}, {0, 0, 1})[0];
  EXPECT_TRUE(same(sample.hole, red_of(sample.image)));
  EXPECT_FALSE(cv::hasNonZero(red_of(sample.target)));
  // Scaled to 64x36, and cut to 64x32 about the centre.
  EXPECT_THAT(sample.time_ids, testing::ElementsAre(72, 128, 2, 0, 32, 64));
}

TEST_F(DatasetTest, WithoutTargetsTheHoleAvoidsTheObjectUnlessAsked) {
  for (const Sample& sample : load({"images", "masks"}, {0, 0, 4}))
    EXPECT_FALSE(cv::hasNonZero(sample.hole & red_of(sample.target)));
  const Sample own = load({"images", "masks"}, {0, 0, 1}, {"data.own_masks=true"})[0];
  EXPECT_TRUE(same(own.hole, red_of(own.target)));
}

TEST_F(DatasetTest, ASampleDependsOnItsStepAndPlaceAlone) {
  const Sample among = load({"images"}, {7, 0, 4})[2];
  const Sample alone = load({"images"}, {7, 2, 1})[0];
  EXPECT_TRUE(same(among.image, alone.image) && same(among.hole, alone.hole));
  EXPECT_FALSE(same(among.hole, load({"images"}, {8, 2, 1})[0].hole));
}

TEST_F(DatasetTest, HeldOutPhotosAreNeverShownEvenAsSubstitutes) {
  records = {0, 1, 3};
  scratch.write("images/1.png", io::read_file(scratch / "images/1.png", 60));
  for (int step = 0; step < 8; ++step) {
    for (const Sample& sample : load({"images"}, {step, 0, 4}))
      EXPECT_THAT(sample.image.at<cv::Vec3b>(0, 0)[2], testing::AnyOf(200, 203));
  }
}

TEST_F(DatasetTest, SeveralMasksAreObjectsOfOnePhoto) {
  for (int i = 0; i < 4; ++i) {
    cv::Mat other = cv::Mat::zeros(72, 128, CV_8U);
    other(cv::Rect(80, 20, 20, 20)) = 255;
    io::write_png(scratch / fmt::format("masks/{}_mask001.png", i), other);
  }
  std::set<int> areas;
  for (int step = 0; step < 4; ++step) {
    for (const Sample& sample : load({"images", "masks"}, {step, 0, 4}, {"data.own_masks=true"}))
      areas.insert(cv::countNonZero(sample.hole));
  }
  EXPECT_THAT(areas, testing::ElementsAre(100, 200));
  EXPECT_EQ(cv::countNonZero(load({"images", "masks", "targets"}, {0, 0, 1})[0].hole), 300);
}

TEST_F(DatasetTest, CaptionsAreDroppedAtTheGivenRate) {
  for (int i = 0; i < 4; ++i) scratch.write(fmt::format("images/{}.txt", i), "blue");
  int captioned = 0;
  for (int step = 0; step < 50; ++step) {
    const auto samples = load({"images"}, {step, 0, 4}, {"data.captions=true", "data.caption_dropout=0.25"});
    captioned += std::ranges::count(samples, "blue", &Sample::caption);
  }
  EXPECT_NEAR(captioned, 150, 20);
  EXPECT_EQ(load({"images"}, {0, 0, 1}, {"data.caption_dropout=0"})[0].caption, "");
}

TEST_F(DatasetTest, ALargeJpegIsFramedAsItsPngIs) {
  cv::Mat photo;
  cv::resize(random_pixels(Random(0), {6, 4}, CV_8UC3), photo, {803, 601}, 0, 0, cv::INTER_CUBIC);
  io::write_png(scratch / "png/a.png", photo);
  std::vector<uchar> jpeg;
  cv::imencode(".jpg", photo, jpeg);
  scratch.write("jpeg/a.jpg", bytes_at(jpeg.data(), jpeg.size()));
  const auto only = [&](const char* folder) {
    return load({}, {0, 0, 1}, {"data.images=" + (scratch / folder).string()})[0];
  };
  EXPECT_GT(cv::PSNR(only("jpeg").image, only("png").image), 33);
  EXPECT_EQ(only("jpeg").time_ids, only("png").time_ids);
}

TEST_F(DatasetTest, SkipsABrokenPhotoButNotMostOfThem) {
  const auto cut_off = [&](const std::string& name) { scratch.write(name, io::read_file(scratch / name, 60)); };
  cut_off("images/1.png");
  EXPECT_THAT(load({"images"}, {0, 0, 4}), testing::SizeIs(4));
  cut_off("images/2.png");
  cut_off("images/3.png");
  EXPECT_THAT([&] { load({"images"}, {0, 0, 4}); }, fails_with("more than half"));
}

}  // namespace
}  // namespace mcr::data
