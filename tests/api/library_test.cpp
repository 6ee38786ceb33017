#include <future>

#include "io/photo.h"
#include "mcr/mcr.h"
#include "support.h"

namespace mcr {
namespace {

namespace fs = io::fs;

/// Photos and masks in files, and a bridge that has been trained on them for two steps.
class Library : public testing::Test {
 protected:
  Library() {
    for (int i = 0; i < 8; ++i) {
      const auto file = [&](const char* kind) { return scratch / fmt::format("{}/{}.png", kind, i); };
      const Job& job = jobs.emplace_back(file("photos"), file("masks"), file("results"));
      io::write_png(job.photo, photo, io::Durability::Cache);
      io::write_png(job.mask, mask, io::Durability::Cache);
    }
    training.config = scratch.write("config.yaml",
                                    "train: {steps: 2, batch_size: 1}\ndata: {width: 32}\n"
                                    "texture: {width: 8, depth: 2}\nstage: texture");
    training.settings = {"data.images=" + (scratch / "photos").string(), "output=" + (scratch / "run").string()};
  }

  Remover remover() const { return Remover({.model = train_bridge(training).model, .steps = 5, .size = 256}); }

  Scratch scratch;
  cv::Mat photo = random_pixels(Random(0), {48, 40}, CV_8UC3);
  cv::Mat mask = random_discs(Random(1), photo.size());
  std::vector<Job> jobs;
  TrainingOptions training;
};

TEST_F(Library, GivesEveryThreadWhatItGetsAlone) {
  const Remover shared = remover();
  const cv::Mat original = photo.clone();
  std::vector<std::future<cv::Mat>> results(6);
  for (uint64_t seed = 0; auto& result : results)
    result = std::async(std::launch::async, [&, own = seed++] { return shared.remove(photo, mask, {own}); });
  for (uint64_t seed = 0; auto& result : results) EXPECT_TRUE(same(result.get(), shared.remove(photo, mask, {seed++})));
  EXPECT_TRUE(same(shared.remove(photo, ~mask, {.invert = true}), shared.remove(photo, mask)));
  EXPECT_TRUE(same(photo, original));
}

TEST_F(Library, ProgressRisesToOneInEveryCall) {
  const Remover own = remover();
  io::write_file(jobs[3].photo, "not a picture");
  std::vector<double> shares;
  const RemovalOptions options{.on_progress = [&](double share) { shares.push_back(share); }};
  for (const auto& call :
       std::vector<std::function<void()>>{[&] { own.remove(photo, mask, options); },
                                          [&] { own.remove(jobs[0].photo, jobs[0].mask, jobs[0].result, options); },
                                          [&] { own.remove_all(jobs, {}, options); }}) {
    shares.clear();
    call();
    EXPECT_TRUE(std::ranges::is_sorted(shares));
    EXPECT_THAT(shares, testing::Contains(testing::AllOf(testing::Gt(0.3), testing::Lt(0.7))));
    EXPECT_EQ(shares.back(), 1);
  }
}

TEST_F(Library, StopsAfterThePresentStepAndTellsOfEveryResultThatItWrote) {
  const Remover own = remover();
  std::stop_source stop;
  double last = 0;
  RemovalOptions options{.stop = stop.get_token()};
  options.on_progress = [&](double share) {
    last = share;
    if (share > 0.5) stop.request_stop();
  };
  EXPECT_THROW(own.remove(photo, mask, options), Cancelled);
  EXPECT_NEAR(last, 0.6, 1e-3);

  options.stop = (stop = std::stop_source()).get_token();
  std::set<fs::path> told;
  const OnDone note = [&](const Job& job, const std::string& error) { told.insert(job.result / error); };
  EXPECT_THROW(own.remove_all(jobs, note, options), Cancelled);
  EXPECT_THAT(told.size(), testing::AllOf(testing::Gt(0), testing::Lt(jobs.size())));
  for (const Job& job : jobs) EXPECT_EQ(fs::exists(job.result), told.contains(job.result / ""));

  const RemovalOptions throwing{.on_progress = [](double) { throw std::range_error("mine"); }};
  EXPECT_THROW(own.remove_all(jobs, {}, throwing), std::range_error);
  EXPECT_FALSE(own.remove(photo, mask).empty());
}

TEST_F(Library, TrainingStopsSavedAndGoesOn) {
  training.settings.emplace_back("train.steps=6");
  std::stop_source stop;
  std::vector<int64_t> steps;
  training.stop = stop.get_token();
  training.on_step = [&](const TrainingProgress& progress) {
    steps.push_back(progress.step);
    if (progress.step == 1) stop.request_stop();
    if (progress.step == 3) throw std::range_error("mine");
  };
  EXPECT_FALSE(train_bridge(training).finished);
  training.stop = {};
  EXPECT_THROW(train_bridge(training), std::range_error);
  EXPECT_TRUE(train_bridge(training).finished);
  EXPECT_THAT(steps, testing::ElementsAre(1, 2, 3, 5, 6));  // step 4 was taken, and saved, after the exception
}

TEST_F(Library, TellsItsWarningsOnlyToTheHandler) {
  const Remover own = remover();
  io::write_png(jobs[0].mask, mask & 0);
  std::string heard;
  set_message_handler(
      [&](Severity severity, std::string_view text) { heard += severity == Severity::Warning ? text : ""; });
  own.remove(jobs[0].photo, jobs[0].mask, jobs[0].result);
  set_message_handler({});
  EXPECT_THAT(heard, testing::HasSubstr("0.png: marks nothing"));
}

TEST(LibraryMasks, ContainTheMaskWhateverItsValues) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const cv::Mat mask = random_discs(Random(seed), {64, 48});
    cv::Mat expected;
    cv::dilate(mask, expected, cv::Mat::ones(7, 7, CV_8U));
    EXPECT_TRUE(same(dilate_mask(mask & 2, 3), expected));
    EXPECT_TRUE(contains(reshape_mask(mask & 2, seed), mask));
  }
  EXPECT_THAT([] { random_mask({8, 8}, 0, "fat"); }, fails_with<UsageError>("fat", "thick"));
  EXPECT_THAT([] { dilate_mask(cv::Mat(8, 8, CV_8UC3), 1); }, fails_with<UsageError>("CV_8UC3"));
}

}  // namespace
}  // namespace mcr
