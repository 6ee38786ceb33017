#include "train/bridge_batch.h"

namespace mcr::train {
namespace {

/// A part that holds a random point of the hole, at a random place.
cv::Rect crop_of(const cv::Mat& hole, int side, Random random) {
  if (side == 0) return {{}, hole.size()};
  std::vector<cv::Point> points;
  cv::findNonZero(hole, points);
  const cv::Point point = points.empty() ? cv::Point(hole.size() / 2) : points[random.below(points.size())];
  const cv::Size size(std::min(side, hole.cols), std::min(side, hole.rows));
  const int x = std::clamp(point.x - random.below(size.width), 0, hole.cols - size.width);
  const int y = std::clamp(point.y - random.below(size.height), 0, hole.rows - size.height);
  return {{x, y}, size};
}

}  // namespace

BridgeBatch::BridgeBatch(const std::vector<data::Sample>& samples, const bridge::Network& network,
                         const Settings& settings, const Compute& compute)
    : network_(&network), compute_(compute) {
  const bool is_texture = network.config().channels == 3;
  std::vector<Tensor> offsets;
  std::vector<Tensor> ends;
  std::vector<Tensor> holes;
  std::vector<Tensor> truths;
  std::vector<Tensor> next_noises;
  std::vector<int64_t> timesteps;
  std::vector<int64_t> rehearsed;
  std::vector<float> progress;
  for (const data::Sample& sample : samples) {
    cv::Mat clean = sample.image.clone();
    sample.target.copyTo(clean, sample.hole);
    clean.convertTo(clean, CV_32F, 1.0 / 255);
    // From the whole picture, as in removal.
    const cv::Mat end = is_texture ? bridge::masked(clean, sample.hole, network.config().fill)
                                   : bridge::known_edges(clean, sample.hole);
    const cv::Rect crop = crop_of(sample.hole, settings.crop, sample.random.fork("crop"));
    const bool mirrored = settings.crop > 0 && sample.random.fork("mirror").chance(0.5);
    const auto part = [&](const cv::Mat& picture) {
      const Tensor tensor = to_tensor({picture(crop)});
      return mirrored ? tensor.flip(2) : tensor;
    };
    ends.push_back(part(end));
    holes.push_back((part(sample.hole) != 0).to(at::kFloat));
    truths.push_back(part(is_texture ? clean : bridge::gray(clean)) - ends.back());

    const int64_t choices = settings.last_timestep - settings.first_timestep + 1;
    Random chance = sample.random.fork("rehearsal");
    const bool rehearses = chance.chance(settings.rehearsal);
    const bool at_start = rehearses && chance.chance(0.5);
    timesteps.push_back(at_start ? settings.last_timestep
                                 : settings.first_timestep + sample.random.fork("timestep").below(choices));
    const bridge::Process::Normal marginal = network.process().marginal(timesteps.back());
    const auto noise = [&](const char* label) { return normal(sample.random.fork(label), ends.back().sizes()); };
    if (is_texture && rehearses) {
      if (!at_start) rehearsed.push_back(std::ssize(offsets));
      if (!at_start) progress.push_back(static_cast<float>(marginal.clean));
      offsets.push_back(at::zeros_like(ends.back()));
    } else {
      offsets.push_back(marginal.clean * truths.back() +
                        marginal.deviation * noise(is_texture ? "texture" : "structure"));
    }
    if (!is_texture) next_noises.push_back(noise("prior"));
  }
  const auto stage = [&](const std::vector<Tensor>& parts) { return compute.stage(at::cat(parts)); };
  staged_ = {stage(offsets), stage(ends), stage(holes), compute.stage(at::tensor(timesteps))};
  truth_ = stage(truths);
  if (!is_texture) next_noise_ = stage(next_noises);
  if (rehearsed.empty()) return;
  rehearsed_ = compute.stage(at::tensor(rehearsed));
  progress_ = compute.stage(at::tensor(progress).view({-1, 1, 1, 1}));
}

Tensors BridgeBatch::upload() const {
  const auto& [offset, end, hole, t] = staged_;
  bridge::State state{compute_.upload(offset), compute_.upload(end), compute_.upload(hole), compute_.upload(t)};
  if (rehearsed_.defined()) {
    const at::NoGradGuard no_gradients;
    const Tensor some = compute_.upload(rehearsed_);
    const Tensor first =
        (*network_)({state.offset.index_select(0, some), state.end.index_select(0, some),
                     state.hole.index_select(0, some), at::full_like(some, network_->last_timestep())});
    state.offset = state.offset.index_copy(0, some, first * compute_.upload(progress_));
  }
  Tensors inputs = state.named();
  inputs["truth"] = compute_.upload(truth_);
  return inputs;
}

}  // namespace mcr::train
