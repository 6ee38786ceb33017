#include "eval/prepare.h"

#include <opencv2/imgproc.hpp>

#include "core/error.h"
#include "eval/embedder.h"
#include "io/photo.h"
#include "masks/perturb.h"

namespace mcr::eval {
namespace {

constexpr int kTries = 2000;

void bring_to_square(Pictures& pictures, int side) {
  const cv::Rect square = central_square(pictures.target.size());
  for (cv::Mat* picture : {&pictures.target, &pictures.image}) {
    cv::Mat resized;
    cv::resize((*picture)(square), resized, {side, side}, 0, 0, side < square.width ? cv::INTER_AREA : cv::INTER_CUBIC);
    *picture = resized;
  }
  if (!pictures.hole.empty()) pictures.hole = masks::resize(pictures.hole(square), {side, side});
}

void draw_hole(Pictures& pictures, const Case& item, const PrepareOptions& options) {
  const auto [low, high] = options.cover;
  const Random random = Random(options.seed).fork(item.name);
  for (int attempt = 0; attempt < kTries; ++attempt) {
    pictures.hole = masks::random_mask(pictures.target.size(), "mixed", random.fork(attempt));
    if (const double ratio = pictures.ratio(); ratio > 0 && ratio >= low / 100 && ratio < high / 100) return;
  }
  fail("{}: none of {} random masks covers {} to {}%", item.target.string(), kTries, low, high);
}

void write_case(const Case& item, const PrepareOptions& options, const io::fs::path& output) {
  const io::fs::path name = io::fs::path(item.name).replace_extension(".png");
  if (io::fs::exists(output / "masks" / name))
    fail("{}: another picture is written as {} already", item.target.string(), name.string());
  Pictures pictures = item.read();
  if (options.size) bring_to_square(pictures, *options.size);
  if (pictures.hole.empty()) draw_hole(pictures, item, options);
  for (const auto& [part, rgb] : {std::pair{"images", pictures.image}, {"targets", pictures.target}}) {
    cv::Mat bgr;
    cv::cvtColor(rgb, bgr, cv::COLOR_RGB2BGR);
    io::write_png(output / part / name, bgr, io::Durability::Cache);
  }
  io::write_png(output / "masks" / name, pictures.hole, io::Durability::Cache);
}

}  // namespace

std::vector<std::string> prepare(const TestSet& set, const PrepareOptions& options, const io::fs::path& output,
                                 const OnProgress& on_progress) {
  std::vector<std::string> problems = set.problems;
  for (size_t done = 0; const Case& item : set.cases) {
    try {
      write_case(item, options, output);
    } catch (const Error& error) {
      problems.emplace_back(error.what());
    }
    on_progress(++done, set.cases.size());
  }
  return problems;
}

}  // namespace mcr::eval
