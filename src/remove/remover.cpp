#include "mcr/remover.h"

#include "bridge/model_folder.h"
#include "core/gpu.h"
#include "io/hub.h"
#include "remove/bridge_engine.h"
#include "remove/files.h"
#include "remove/jobs.h"
#include "remove/pipeline.h"
#include "remove/sdxl_engine.h"

namespace mcr {

struct Remover::Model : removal::EnginePool {
  using EnginePool::EnginePool;
};

Remover::Remover(const ModelOptions& options) {
  const io::fs::path folder = io::find_model(options.model);
  const auto load = bridge::is_bridge(folder) ? removal::load_bridge_engine : removal::load_sdxl_engine;
  std::vector<Model::Load> loads{std::bind_front(load, folder, options)};
  for (int index = 1; options.device == "auto" && index < gpu::count(); ++index) {
    ModelOptions own = options;
    own.device = fmt::format("cuda:{}", index);
    loads.emplace_back(std::bind_front(load, folder, own));
  }
  model_ = std::make_shared<Model>(loads);
}

cv::Mat Remover::remove(const cv::Mat& photo, const cv::Mat& mask, const RemovalOptions& options) const {
  return removal::remove_object(photo, mask, model_->engine(), options);
}

void Remover::remove(const io::fs::path& photo, const io::fs::path& mask, const io::fs::path& result,
                     const RemovalOptions& options) const {
  if (const auto failure = removal::remove_files(std::array{Job{photo, mask, result}}, model_->engine(), options)[0])
    std::rethrow_exception(failure);
}

void Remover::remove_all(const std::vector<Job>& jobs, const OnDone& on_done, const RemovalOptions& options) const {
  removal::refuse_overwriting(jobs, {});
  removal::remove_in_groups(jobs, *model_, options, on_done);
}

}  // namespace mcr
