#include "eval/metrics.h"

#include "eval/distances.h"
#include "eval/lpips.h"
#include "io/hub.h"
#include "ops/self_check.h"

namespace mcr::eval {
namespace {

Score psnr_scores(const cv::Mat& result, const cv::Mat& truth, const cv::Mat& hole) {
  return {psnr(result, truth), hole.empty() ? NAN : psnr(result, truth, hole)};
}

auto for_each_result(Score (*score)(const cv::Mat&, const cv::Mat&, const cv::Mat&)) {
  return [score](const Pictures& pictures) {
    const auto of = [&](const cv::Mat& result) { return score(result, pictures.target, pictures.hole); };
    return pictures.results | std::views::transform(of) | std::ranges::to<std::vector>();
  };
}

nn::Component open_weights(const std::string& metric, const MetricOptions& options) {
  try {
    if (options.named.contains(metric))
      return nn::open_component(io::find_model(options.named.at(metric), options.on_download));
    const io::fs::path folder = options.weights / metric;
    if (!io::fs::is_directory(folder)) fail("{}: no such folder", folder.string());
    return nn::open_component(folder);
  } catch (const Error& error) {
    refuse(
        "{0} has no weights: {1}. Fetch them with `./run exec python tools/convert_metrics.py {0}`, or give a folder "
        "or a hub name with --{0}-weights",
        metric, error.what());
  }
}

}  // namespace

const std::vector<std::string>& metric_names() {
  static const std::vector<std::string> names{"psnr", "ssim", "lpips", "fid", "cmmd"};
  return names;
}

Metric load_metric(const std::string& name, const MetricOptions& options) {
  if (name == "psnr") return {.column = {name, 2, true}, .score = for_each_result(psnr_scores)};
  if (name == "ssim") return {.column = {name, 4, true}, .min_side = kSsimWindow, .score = for_each_result(ssim)};

  const nn::Component weights = open_weights(name, options);
  const Compute compute = ops::start(options.device, "fp32");
  if (name == "lpips") {
    const auto score = [lpips = Lpips({weights.source, compute})](const Pictures& pictures) {
      return lpips(pictures.results, pictures.target, pictures.hole);
    };
    return {.column = {name}, .min_side = Lpips::kMinSide, .score = score, .uses_network = true};
  }
  if (name == "fid") {
    return {.column = {.name = name, .decimals = 2, .of_sets = true},
            .embed = inception_embedder(weights, compute),
            .distance = frechet_distance};
  }
  return {.column = {.name = name, .of_sets = true},
          .embed = clip_embedder(weights, compute),
          .distance = mean_discrepancy};
}

}  // namespace mcr::eval
