#include "mcr/remover.h"

#include "bridge/model_folder.h"
#include "core/log.h"
#include "io/hub.h"
#include "io/mask_file.h"
#include "io/photo.h"
#include "remove/bridge_engine.h"
#include "remove/pipeline.h"
#include "remove/sdxl_engine.h"

namespace mcr {

struct Remover::Model {
  removal::Engine engine;
};

Remover::Remover(const ModelOptions& options) {
  const io::fs::path folder = io::find_model(options.model);
  const auto load = bridge::is_bridge(folder) ? removal::load_bridge_engine : removal::load_sdxl_engine;
  model_ = std::make_shared<Model>(load(folder, options));
}

cv::Mat Remover::remove(const cv::Mat& photo, const cv::Mat& mask, const RemovalOptions& options) const {
  return removal::remove_object(photo, mask, model_->engine, options);
}

void Remover::remove(const io::fs::path& photo, const io::fs::path& mask, const io::fs::path& result,
                     const RemovalOptions& options) const {
  for (const io::fs::path& input : {photo, mask}) {
    if (io::fs::weakly_canonical(input) == io::fs::weakly_canonical(result))
      refuse("{}: the result would overwrite this input", input.string());
  }
  const io::Photo original(photo);
  const cv::Mat hole = io::read_mask(mask, original.pixels().size());
  if (!cv::hasNonZero(hole)) {
    logger().warn("{}: marks nothing, so the photo is copied as it is", mask.string());
    io::write_file(result, io::read_file(photo));
    return;
  }
  cv::Mat edited;
  try {
    edited = remove(original.pixels(), hole, options);
  } catch (const std::exception& error) {
    fail("{}: {}", photo.string(), describe(error));
  }
  original.write_edited(result, edited);
}

}  // namespace mcr
