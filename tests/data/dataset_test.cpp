#include "data/dataset.h"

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

TEST(BatchOrder, AnEpochShowsEverySampleInBatchesOfOneBucket) {
  for (int trial = 0; trial < 30; ++trial) {
    Random random(trial);
    const int batch_size = random.between(1, 6);
    std::vector<cv::Size> buckets(random.between(1, 50));
    std::map<int, int> counts;
    for (cv::Size& bucket : buckets) ++counts[(bucket = {8, random.below(4)}).height];
    int64_t steps = 0;
    for (const auto& [height, count] : counts) steps += (count + batch_size - 1) / batch_size;

    const BatchOrder order(buckets, batch_size, random);
    std::set<size_t> seen;
    for (int64_t step = 3 * steps; step < 4 * steps; ++step) {
      const std::vector<size_t> batch = order.batch(step);
      EXPECT_EQ(batch, BatchOrder(buckets, batch_size, random).batch(step));
      EXPECT_THAT(batch, testing::SizeIs(batch_size));
      for (const size_t index : batch) EXPECT_EQ(buckets[index], buckets[batch[0]]);
      seen.insert(batch.begin(), batch.end());
    }
    EXPECT_EQ(seen.size(), buckets.size());
  }
}

TEST(Holes, KeepClearOfTheObject) {
  for (int trial = 0; trial < 200; ++trial) {
    const cv::Mat object = random_discs(Random(trial), {64, 48});
    const cv::Mat hole = hole_beside(object, "training", Random(trial).fork("hole"));
    EXPECT_TRUE(cv::hasNonZero(hole));
    EXPECT_FALSE(cv::hasNonZero(hole & object));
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
    return Dataset(DataSettings(config), 8, 4, Random(0)).load(slice);
  }

  static cv::Mat red_of(const cv::Mat& rgb) {
    cv::Mat red;
    cv::extractChannel(rgb, red, 0);
    return red > 0;
  }

  Scratch scratch;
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
