#include "remove/files.h"

#include <latch>

#include "io/photo.h"
#include "remove/engines.h"
#include "remove/jobs.h"
#include "remove/pipeline.h"

namespace mcr::removal {
namespace {

class Folder : public testing::Test {
 protected:
  Folder() {
    for (int i = 0; i < 20; ++i) {
      Random random(i);
      const cv::Size size = random_size(random, 30, 90);
      const auto file = [&](const char* kind) { return scratch / fmt::format("{}{}.png", kind, i); };
      const Job& job = jobs.emplace_back(file("photo"), file("mask"), file("result"));
      const cv::Mat photo = random_pixels(random, size, CV_8UC3);
      const cv::Mat mask = random_discs(random, size);
      io::write_png(job.photo, photo, io::Durability::Cache);
      io::write_png(job.mask, mask, io::Durability::Cache);
      expected.push_back(remove_object(photo, mask, sensitive_engine(), {}));
    }
  }

  Scratch scratch;
  std::vector<Job> jobs;
  std::vector<cv::Mat> expected;
};

TEST_F(Folder, UsesEveryDeviceThatLoadsAndGivesWhatEachPhotoGetsAlone) {
  std::latch all_paint(3);  // which only opens if three devices have work at once
  const EnginePool::Load load = [&] {
    Engine engine = sensitive_engine();
    engine.batch = 2;
    engine.paint = [&, paint = engine.paint, owner = std::this_thread::get_id(),
                    first = true](Canvases canvases) mutable {
      EXPECT_EQ(std::this_thread::get_id(), owner);
      if (std::exchange(first, false)) all_paint.arrive_and_wait();
      return paint(canvases);
    };
    return engine;
  };
  EnginePool pool({load, []() -> Engine { fail("the card is busy"); }, load, load});
  io::write_file(jobs[7].photo, "not a picture");
  std::map<io::fs::path, std::string> errors;
  remove_in_groups(jobs, pool, {}, [&](const Job& job, const std::string& error) { errors[job.photo] += error; });

  ASSERT_EQ(errors.size(), jobs.size());
  EXPECT_THAT(errors[jobs[7].photo], testing::HasSubstr("photo7.png"));
  for (const auto& [job, pixels] : std::views::zip(jobs, expected))
    EXPECT_TRUE(&job == &jobs[7] ? !io::fs::exists(job.result) : same(io::Photo(job.result).pixels(), pixels))
        << job.photo;
}

TEST_F(Folder, HoldsOneHugePhotoAtATime) {
  EnginePool pool({sensitive_engine});
  size_t done = 0;
  const OnDone spoil_next = [&](const Job& job, const std::string&) {
    EXPECT_EQ(job.photo, jobs[done].photo);
    if (++done < jobs.size()) io::fs::remove(jobs[done].mask);  // which a photo that had begun would not notice
  };
  remove_in_groups(jobs, pool, {}, spoil_next, 10);
  for (const Job& job : jobs) EXPECT_EQ(io::fs::exists(job.result), &job == jobs.data());
}

TEST_F(Folder, StopsWhenTheCallerThrows) {
  EnginePool pool({sensitive_engine});
  EXPECT_THAT([&] { remove_in_groups(jobs, pool, {}, [](const Job&, const std::string&) { fail("enough"); }); },
              fails_with("enough"));
  EXPECT_FALSE(io::fs::exists(jobs.back().result));
}

TEST_F(Folder, NoResultTakesThePlaceOfAnotherJobsFile) {
  jobs[3].result = jobs[9].mask;
  EXPECT_THAT([&] { refuse_overwriting(jobs, {}); }, fails_with<UsageError>("mask9.png", "overwrite"));
  jobs[3].result = jobs[9].result;
  EXPECT_THAT([&] { refuse_overwriting(jobs, {}); }, fails_with<UsageError>("result9.png", "two results"));
}

}  // namespace
}  // namespace mcr::removal
