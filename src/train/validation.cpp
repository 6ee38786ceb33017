#include "train/validation.h"

#include <opencv2/imgproc.hpp>

#include "core/error.h"
#include "eval/scores.h"
#include "eval/sheet.h"
#include "io/photo.h"
#include "remove/pipeline.h"

namespace mcr::train {
namespace {

constexpr int kSheetRows = 8;
constexpr int kMinTile = 128;
constexpr int kMaxTile = 384;
constexpr std::array kScores{"loss", "psnr_hole", "psnr", "ssim"};

}  // namespace

Painter painter_for(removal::Engine engine) {
  return [engine = std::move(engine)](const data::Sample& sample) {
    cv::Mat photo;
    cv::cvtColor(sample.image, photo, cv::COLOR_RGB2BGR);
    return io::to_rgb8(removal::remove_object(photo, sample.hole, engine, {}));
  };
}

Validation validate(Objective& objective, const RunData& data, ranks::Group& group) {
  const at::NoGradGuard no_gradients;
  const auto count = static_cast<int>(data.validated.size());
  eval::Sheet sheet({"input", "result", "truth"}, std::min(count, kSheetRows),
                    std::clamp(data.validation.settings().width, kMinTile, kMaxTile));
  const cv::Mat blank = sheet.page.clone();
  Tensor scores = at::full({count, std::ssize(kScores)}, NAN, at::kDouble);
  Validation validation;
  const Painter paint = objective.painter();
  const auto score = [&](int i) {
    const data::Sample sample =
        data.validation.read(data.validated[i], Random(data.validation.catalog()->key(data.validated[i])));
    scores[i][0] = objective.learn(objective.prepare({sample})(), [](const Tensor&, Pass) {}).at("loss").item<double>();
    if (!paint) return;
    const cv::Mat result = paint(sample);
    scores[i][1] = eval::psnr(result, sample.target, sample.hole);
    scores[i][2] = eval::psnr(result, sample.target);
    scores[i][3] = eval::ssim(result, sample.target).whole;
    for (int row = 0; const cv::Mat& picture : {eval::marked(sample.image, sample.hole), result, sample.target}) {
      if (i < kSheetRows) sheet.put(row++, i, picture);
    }
  };
  for (int i = group.rank(); i < count; i += group.size()) {
    try {
      group.on_device([&] { score(i); });
    } catch (const std::exception& error) {
      validation.failures.push_back(describe(error));
    }
  }

  const Tensor sums = group.sum(at::stack({scores.nansum(0), (~scores.isnan()).sum(0).to(at::kDouble)}));
  for (const auto [i, name] : std::views::enumerate(kScores)) {
    if (sums[1][i].item<double>() > 0) validation.scores[name] = (sums[0][i] / sums[1][i]).item<double>();
  }
  if (paint) {  // each rank has darkened its own tiles
    const Tensor ink = group.sum(to_tensor({blank - sheet.page}));
    validation.sheet = blank - cv::Mat(blank.size(), blank.type(), ink.data_ptr());
  }
  return validation;
}

}  // namespace mcr::train
