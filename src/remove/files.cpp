#include "remove/files.h"

#include "core/log.h"
#include "core/parallel.h"
#include "io/mask_file.h"
#include "io/photo.h"
#include "remove/pipeline.h"

namespace mcr::removal {
namespace {

constexpr size_t kGroupsPerDevice = 3;  // one being read, one painted and one written

constexpr double kSuspiciousCover = 0.75;

bool is_cancellation(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
    return false;
  } catch (const std::exception& error) {
    return dynamic_cast<const Cancelled*>(&error) != nullptr;
  }
}

/// The failure as an Error that names the photo.
std::exception_ptr naming(const Job& job, const std::exception_ptr& failure) {
  if (is_cancellation(failure)) return failure;
  return std::make_exception_ptr(Error(fmt::format("{}: {}", job.photo.string(), describe(failure))));
}

struct Original {
  io::Photo photo;
  Edit edit;
};

/// Nothing if the job is done by a copy.
std::optional<Original> read(const Job& job, const Engine& engine, const RemovalOptions& options) {
  for (const io::fs::path& input : {job.photo, job.mask}) {
    if (io::fs::weakly_canonical(input) == io::fs::weakly_canonical(job.result))
      refuse("{}: the result would overwrite this input", input.string());
  }
  options.on_progress(0);
  io::Photo photo(job.photo);
  const cv::Mat hole = io::read_mask(job.mask, photo.pixels().size(), options.invert);
  if (!cv::hasNonZero(hole)) {
    logger().warn("{}: marks nothing, so the photo is copied as it is", job.mask.string());
    io::write_file(job.result, io::read_file(job.photo));
    return std::nullopt;
  }
  try {
    Edit edit(photo.pixels(), hole, engine, options);
    if (const double cover = cv::mean(hole)[0] / 255; cover > kSuspiciousCover) {
      logger().warn("{}: removes {:.0f}% of the photo; if that is the wrong way round, {} --invert", job.mask.string(),
                    100 * cover, options.invert ? "leave out" : "add");
    }
    return Original{std::move(photo), std::move(edit)};
  } catch (...) {
    std::rethrow_exception(naming(job, std::current_exception()));
  }
}

struct Group {
  std::span<const Job> jobs;
  int64_t pixels = 0;
};

/// Takes the next group off the jobs.
Group next_group(std::span<const Job>& jobs, size_t most, int64_t enough_pixels) {
  size_t count = 0;
  int64_t pixels = 0;
  for (; count < std::min(most, jobs.size()) && pixels < enough_pixels; ++count)
    failure_of([&] { pixels += io::photo_size(jobs[count].photo).area(); });  // a bad file fails later, in its turn
  return {std::exchange(jobs, jobs.subspan(count)).first(count), pixels};
}

}  // namespace

std::vector<std::exception_ptr> remove_files(std::span<const Job> jobs, const Engine& engine,
                                             const RemovalOptions& options) {
  std::vector<std::exception_ptr> failures(jobs.size());
  std::vector<std::optional<Original>> originals(jobs.size());
  const ProgressSum progress(options.on_progress, jobs.size());
  for_each_index(jobs.size(), [&](size_t i) {
    RemovalOptions own = options;
    own.on_progress = progress.part();
    failures[i] = failure_of([&] { originals[i] = read(jobs[i], engine, own); });
  });
  std::vector<size_t> owners;
  std::vector<Edit> edits;
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (std::optional<Original>& original = originals[i]) {
      owners.push_back(i);
      edits.push_back(std::move(original->edit));
    }
  }
  const std::vector<std::exception_ptr> unfilled = fill_all(edits, engine);
  for_each_index(edits.size(), [&](size_t edit) {
    const size_t i = owners[edit];
    failures[i] = unfilled[edit]
                      ? naming(jobs[i], unfilled[edit])
                      : failure_of([&] { originals[i]->photo.write_edited(jobs[i].result, edits[edit].touched()); });
  });
  return failures;
}

void remove_in_groups(std::span<const Job> jobs, EnginePool& pool, const RemovalOptions& options, const OnDone& on_done,
                      int64_t group_pixels) {
  const size_t batch = pool.engine().batch;
  const size_t threads = std::min(jobs.size(), kGroupsPerDevice * pool.widen((jobs.size() + batch - 1) / batch));
  std::mutex mutex;
  std::condition_variable ended;
  int64_t room = group_pixels * static_cast<int64_t>(threads);  // so that huge photos go through one at a time
  const ProgressSum progress(options.on_progress, jobs.size());
  std::exception_ptr stopped;
  bool listens = on_done != nullptr;  // after a cancellation too, until it throws
  const auto take_groups = [&] {
    for (std::unique_lock lock(mutex);; ended.notify_all()) {
      ended.wait(lock, [&] { return room > 0 || stopped; });
      if (jobs.empty() || stopped) return;
      const Group group = next_group(jobs, batch, group_pixels);
      room -= group.pixels;
      lock.unlock();
      RemovalOptions own = options;
      own.on_progress = progress.part(group.jobs.size());
      const std::vector<std::exception_ptr> failures = remove_files(group.jobs, pool.engine(), own);
      lock.lock();
      room += group.pixels;
      for (const auto& [job, failure] : std::views::zip(group.jobs, failures)) {
        if (is_cancellation(failure)) {
          stopped = stopped ? stopped : failure;
        } else if (const auto thrown =
                       listens ? failure_of([&] { on_done(job, failure ? describe(failure) : ""); }) : nullptr) {
          stopped = thrown;
          listens = false;
        }
      }
      if (!stopped) own.on_progress(1);
    }
  };
  const auto work = [&] {
    const std::exception_ptr failure = failure_of(take_groups);
    const std::scoped_lock lock(mutex);
    if (failure) stopped = failure;
    ended.notify_all();
  };
  std::vector<std::future<void>> running(threads);
  for (std::future<void>& thread : running) thread = std::async(std::launch::async, work);
  for (std::future<void>& thread : running) thread.get();
  if (stopped) std::rethrow_exception(stopped);
}

}  // namespace mcr::removal
