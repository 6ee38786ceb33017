#include "mcr/remover.h"

#include "core/gpu.h"
#include "remove/files.h"
#include "remove/jobs.h"
#include "remove/model.h"
#include "remove/pipeline.h"

namespace mcr {
namespace {

/// Runs `work` with an `on_progress` that throws Cancelled once a stop is requested, or the caller's own has thrown.
void watching(const RemovalOptions& options, const std::function<void(const RemovalOptions&)>& work) {
  std::exception_ptr thrown;
  RemovalOptions watched = options;
  watched.on_progress = [&](double share) {
    if (options.on_progress && !thrown) thrown = failure_of([&] { options.on_progress(share); });
    if (share < 1 && (thrown || options.stop.stop_requested())) throw Cancelled("the removal was cancelled");
  };
  const std::exception_ptr failure = failure_of([&] { work(watched); });
  if (thrown || failure) std::rethrow_exception(thrown ? thrown : failure);
}

}  // namespace

struct Remover::Model : removal::EnginePool {
  using EnginePool::EnginePool;
};

Remover::Remover(const ModelOptions& options) {
  const removal::Model model = removal::open_model(options);
  std::vector<Model::Load> loads{std::bind_front(model.load, options.device)};
  for (int index = 1; options.device == "auto" && index < gpu::count(); ++index)
    loads.emplace_back(std::bind_front(model.load, fmt::format("cuda:{}", index)));
  model_ = std::make_shared<Model>(loads);
}

cv::Mat Remover::remove(const cv::Mat& photo, const cv::Mat& mask, const RemovalOptions& options) const {
  cv::Mat result;
  watching(options, [&](const auto& own) { result = removal::remove_object(photo, mask, model_->engine(), own); });
  return result;
}

void Remover::remove(const io::fs::path& photo, const io::fs::path& mask, const io::fs::path& result,
                     const RemovalOptions& options) const {
  watching(options, [&](const RemovalOptions& own) {
    if (const auto failure = removal::remove_files(std::array{Job{photo, mask, result}}, model_->engine(), own)[0])
      std::rethrow_exception(failure);
    own.on_progress(1);
  });
}

void Remover::remove_all(const std::vector<Job>& jobs, const OnDone& on_done, const RemovalOptions& options) const {
  removal::refuse_overwriting(jobs, {});
  watching(options, [&](const RemovalOptions& own) { removal::remove_in_groups(jobs, *model_, own, on_done); });
}

}  // namespace mcr
