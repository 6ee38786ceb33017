#include "remove/pipeline.h"

#include "masks/perturb.h"
#include "masks/smooth_fill.h"
#include "remove/engines.h"
#include "remove/model.h"
#include "remove/windows.h"

namespace mcr::removal {
namespace {

TEST(Pipeline, IgnoresWhatIsUnderTheMaskAndKeepsWhatIsBeyondIt) {
  for (int trial = 0; trial < 150; ++trial) {
    SCOPED_TRACE(trial);
    Random random(trial);
    const cv::Size size = random_size(random, 6, trial % 2 == 0 ? 40 : 300);
    const int type = CV_MAKETYPE(random.chance(0.5) ? CV_8U : CV_16U, (std::array{1, 3, 4}[random.below(3)]));
    const int grow = random.between(0, 4);
    const cv::Mat mask = random_discs(random.fork("mask"), size);
    const cv::Mat photo = random_pixels(random.fork("photo"), size, type);
    cv::Mat other = photo.clone();
    random_pixels(random.fork("object"), size, type).copyTo(other, mask);

    cv::Mat result = remove_object(photo, mask, sensitive_engine(), {.grow = grow});
    EXPECT_TRUE(same(result, remove_object(other, mask, sensitive_engine(), {.grow = grow})));
    EXPECT_FALSE(same(result, photo));
    photo.copyTo(result, masks::dilate(mask, grow + (grow + 1) / 2));
    EXPECT_TRUE(same(result, photo));
  }
}

TEST(Pipeline, MatchesTheColourAroundTheHoleAndFillsAlpha) {
  const Engine too_bright =
      engine_of([](const Canvas& canvas) -> cv::Mat { return canvas.image + cv::Scalar(0.2, 0.1, 0); });
  const cv::Mat background(150, 200, CV_8UC4, cv::Scalar(40, 90, 160, 200));
  for (int trial = 0; trial < 20; ++trial) {
    const cv::Mat mask = random_discs(Random(trial), background.size());
    const cv::Mat photo = background.clone().setTo(cv::Scalar(0, 0, 255, 255), mask);
    EXPECT_TRUE(same(remove_object(photo, mask, too_bright, {}), background)) << trial;
  }
}

TEST(Pipeline, ANonFiniteResultIsAnError) {
  for (const float value : {NAN, INFINITY}) {
    const Engine broken = engine_of([=](const Canvas& canvas) {
      cv::Mat painting = canvas.image.clone();
      painting.at<cv::Vec3f>(5, 7)[1] = value;
      return painting;
    });
    EXPECT_THAT([&] { remove_object(cv::Mat::zeros(32, 32, CV_8UC3), random_discs(Random(0), {32, 32}), broken, {}); },
                fails_with("not finite"));
  }
}

/// Small holes all over, some close enough to see each other.
cv::Mat specks(Random random, cv::Size size) {
  cv::Mat mask = cv::Mat::zeros(size, CV_8U);
  for (int count = random.between(1, 40); count > 0; --count)
    cv::circle(mask, {random.below(size.width), random.below(size.height)}, random.below(14), 255, cv::FILLED);
  return mask;
}

TEST(Pipeline, BatchesGiveWhatOneWindowAfterAnotherGives) {
  Engine engine = sensitive_engine();
  size_t largest = 0;
  engine.batch = 5;
  engine.paint = [&, paint = engine.paint](Canvases canvases) {
    largest = std::max(largest, canvases.size());
    return paint(canvases);
  };
  for (int trial = 0; trial < 30; ++trial) {
    Random random(trial);
    std::vector<Edit> together;
    std::vector<Edit> in_turn;
    for (int photo = 0; photo < 3; ++photo) {
      const cv::Mat pixels = random_pixels(random.fork(photo), random_size(random, 60, 300), CV_8UC3);
      const cv::Mat mask = specks(random.fork(photo), pixels.size());
      const RemovalOptions options{.grow = random.between(0, 12)};
      together.emplace_back(pixels.clone(), mask, engine, options);
      Edit& edit = in_turn.emplace_back(pixels, mask, engine, options);
      for (size_t window = 0, count = edit.rounds().size(); window < count; ++window) {
        if (const auto opened = edit.open(window)) edit.close(*opened, engine.paint({&opened->canvas, 1})[0]);
      }
    }
    EXPECT_THAT(fill_all(together, engine), testing::Each(nullptr));
    for (const auto& [a, b] : std::views::zip(together, in_turn)) EXPECT_TRUE(same(a.result(), b.result())) << trial;
  }
  EXPECT_EQ(largest, 5);
}

TEST(Pipeline, OnePhotosFailureSparesItsBatch) {
  Engine engine = engine_of([](const Canvas& canvas) {
    if (canvas.image.at<cv::Vec3f>(0, 0)[0] == 1) fail("too white");
    return canvas.image;
  });
  engine.batch = 3;
  std::vector<Edit> edits;
  const cv::Mat mask = cv::Mat::eye(32, 32, CV_8U);
  for (const int level : {50, 255, 100})
    edits.emplace_back(cv::Mat(32, 32, CV_8U, level), mask, engine, RemovalOptions());
  EXPECT_THAT(fill_all(edits, engine), testing::ElementsAre(nullptr, testing::Ne(nullptr), nullptr));
  EXPECT_TRUE(same(edits[2].result(), cv::Mat(32, 32, CV_8U, 100)));
}

TEST(Pipeline, ALackOfMemoryNamesASettingThatHelps) {
  const auto load = [](const std::string& device) {
    if (device == "full") throw std::bad_alloc();
    return engine_of([](const Canvas&) { return to_mat(at::empty({int64_t{1} << 50, 1, 3})); });
  };
  const Model model = with_memory_advice({.load = load});
  EXPECT_THAT([&] { model.load("full"); }, fails_with("out of memory", "--device"));
  const cv::Mat eye = cv::Mat::eye(32, 32, CV_8U);
  EXPECT_THAT([&] { remove_object(eye, eye, model.load("cpu"), {}); }, fails_with("out of memory at --size 32", "24"));
}

TEST(Windows, CoverEveryHoleFromInsideThePhoto) {
  for (int trial = 0; trial < 100; ++trial) {
    Random random(trial);
    const cv::Mat mask = random_discs(random.fork("mask"), random_size(random, 10, 600));
    cv::Mat covered = cv::Mat::zeros(mask.size(), CV_8U);
    for (const auto& [holes, context] : find_windows(mask, 64)) {
      EXPECT_EQ(holes & context & cv::Rect({}, mask.size()), holes);
      EXPECT_EQ(context & cv::Rect({}, mask.size()), context);
      covered(holes) = 255;
    }
    EXPECT_TRUE(contains(covered, mask)) << trial;
  }
}

TEST(Windows, SmallHolesInALargePhotoKeepTheirResolution) {
  cv::Mat mask = cv::Mat::zeros(4000, 6000, CV_8U);
  for (const cv::Point corner : {cv::Point(100, 100), cv::Point(300, 200), cv::Point(5000, 3000)})
    mask(cv::Rect(corner, cv::Size(50, 50))) = 255;
  const std::vector<Window> windows = find_windows(mask, 1024);
  ASSERT_EQ(windows.size(), 2);
  for (const Window& window : windows) EXPECT_EQ(window.context.size(), cv::Size(1024, 1024));
}

TEST(SmoothFill, ContinuesARamp) {
  cv::Mat_<float> ramp(100, 100);
  ramp.forEach([](float& value, const int* place) { value = static_cast<float>(place[1]) / 100; });
  cv::Mat hole = cv::Mat::zeros(ramp.size(), CV_8U);
  hole(cv::Rect(30, 30, 40, 40)) = 255;
  cv::Mat filled = ramp.clone().setTo(NAN, hole);
  masks::fill_smoothly(filled, hole);
  // A flat fill would be off by 0.1 on average.
  EXPECT_LT(cv::norm(filled, ramp, cv::NORM_L1) / cv::countNonZero(hole), 0.04);
}

}  // namespace
}  // namespace mcr::removal
