#include "remove/files.h"

#include "core/log.h"
#include "core/parallel.h"
#include "io/mask_file.h"
#include "io/photo.h"
#include "remove/pipeline.h"

namespace mcr::removal {
namespace {

constexpr int64_t kGroupPixels = 32'000'000;  // a group takes no more photos once it has this many
constexpr size_t kGroupsPerDevice = 3;        // one being read, one painted and one written

/// The failure as an Error that names the photo.
std::exception_ptr naming(const Job& job, const std::exception_ptr& failure) {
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
  io::Photo photo(job.photo);
  const cv::Mat hole = io::read_mask(job.mask, photo.pixels().size());
  if (!cv::hasNonZero(hole)) {
    logger().warn("{}: marks nothing, so the photo is copied as it is", job.mask.string());
    io::write_file(job.result, io::read_file(job.photo));
    return std::nullopt;
  }
  try {
    Edit edit(photo.pixels(), hole, engine, options);
    return Original{std::move(photo), std::move(edit)};
  } catch (...) {
    std::rethrow_exception(naming(job, std::current_exception()));
  }
}

/// Takes the next group off the jobs.
std::span<const Job> next_group(std::span<const Job>& jobs, size_t most) {
  size_t count = 0;
  for (int64_t pixels = 0; count < std::min(most, jobs.size()) && pixels < kGroupPixels; ++count) {
    // A bad file fails later, in its turn.
    failure_of([&] { pixels += most > 1 ? io::photo_size(jobs[count].photo).area() : 0; });
  }
  return std::exchange(jobs, jobs.subspan(count)).first(count);
}

}  // namespace

std::vector<std::exception_ptr> remove_files(std::span<const Job> jobs, const Engine& engine,
                                             const RemovalOptions& options) {
  std::vector<std::exception_ptr> failures(jobs.size());
  std::vector<std::optional<Original>> originals(jobs.size());
  for_each_index(jobs.size(),
                 [&](size_t i) { failures[i] = failure_of([&] { originals[i] = read(jobs[i], engine, options); }); });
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
                      : failure_of([&] { originals[i]->photo.write_edited(jobs[i].result, edits[edit].result()); });
  });
  return failures;
}

void remove_in_groups(std::span<const Job> jobs, EnginePool& pool, const RemovalOptions& options,
                      const OnDone& on_done) {
  const size_t batch = pool.engine().batch;
  const size_t devices = pool.widen((jobs.size() + batch - 1) / batch);
  const size_t threads = std::min(jobs.size(), kGroupsPerDevice * devices);
  std::mutex mutex;
  std::exception_ptr stopped;  // by `on_done`
  const auto work = [&] {
    for (std::unique_lock lock(mutex); !jobs.empty() && !stopped;) {
      const std::span<const Job> group = next_group(jobs, batch);
      lock.unlock();
      const std::vector<std::exception_ptr> failures = remove_files(group, pool.engine(), options);
      lock.lock();
      for (size_t i = 0; i < group.size() && !stopped; ++i)
        stopped = failure_of([&] { on_done(group[i], failures[i] ? describe(failures[i]) : ""); });
    }
  };
  std::vector<std::future<void>> running(threads);
  for (std::future<void>& thread : running) thread = std::async(std::launch::async, work);
  for (std::future<void>& thread : running) thread.get();
  if (stopped) std::rethrow_exception(stopped);
}

}  // namespace mcr::removal
