#include <opencv2/imgproc.hpp>

#include "core/error.h"
#include "data/scenes.h"
#include "io/folders.h"
#include "io/photo.h"
#include "train/mini_objectives.h"
#include "training_program.h"

namespace {

using namespace mcr;
namespace fs = io::fs;

void write_scenes(const fs::path& folder, int count, uint64_t seed) {
  for (int i = 0; i < count; ++i) {
    const data::Scene scene = data::make_scene(Random(seed).fork(i));
    for (const auto& [part, pixels] :
         {std::pair{"images", scene.image}, {"masks", scene.mask}, {"targets", scene.target}}) {
      io::write_png(folder / part / fmt::format("{:05}.png", i), pixels, io::Durability::Cache);
    }
  }
}

/// Writes rows of input, mask, result and truth for the first scenes, and prints the mean PSNR in the holes of all.
void write_sheet(const fs::path& scenes, const fs::path& results, const fs::path& sheet) {
  constexpr size_t kShown = 10;
  const std::vector<fs::path> names = io::list_pictures(results);
  if (names.empty()) refuse("{}: holds no results", results.string());
  const std::vector<std::pair<std::string, fs::path>> rows{
      {"input", scenes / "images"}, {"mask", scenes / "masks"}, {"result", results}, {"truth", scenes / "targets"}};
  const int side = 2 * data::kSceneSize;
  const int pitch = side + 4;
  cv::Mat page(4 * pitch, pitch * static_cast<int>(std::min(kShown, names.size())) + side / 2, CV_8UC3,
               cv::Scalar::all(255));
  double psnr = 0;
  for (int column = 0; column < std::ssize(names); ++column) {
    std::vector<cv::Mat> pictures;
    for (int row = 0; const auto& [label, folder] : rows) {
      const cv::Mat& picture = pictures.emplace_back(io::to_rgb8(io::Photo(folder / names[column]).pixels()));
      const cv::Point corner(side / 2 + column * pitch, row++ * pitch + 2);
      if (column == 0)
        cv::putText(page, label, {4, corner.y + side / 2}, cv::FONT_HERSHEY_SIMPLEX, 0.55, {}, 1, cv::LINE_AA);
      if (corner.x < page.cols)
        cv::resize(picture, page(cv::Rect(corner, cv::Size(side, side))), {side, side}, 0, 0, cv::INTER_NEAREST);
    }
    const cv::Mat hole = pictures[1].reshape(1);
    const double error =
        cv::norm(pictures[2].reshape(1), pictures[3].reshape(1), cv::NORM_L2SQR, hole) / cv::countNonZero(hole);
    psnr += 10 * std::log10(255 * 255 / error) / static_cast<double>(names.size());
  }
  cv::cvtColor(page, page, cv::COLOR_RGB2BGR);
  io::write_png(sheet, page);
  fmt::println("PSNR in the holes of {} scenes: {:.1f} dB", names.size(), psnr);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("The mini model's scenes, networks and sheet of results.");
  app.require_subcommand(1);
  std::string folder;
  int count = 1000;
  uint64_t seed = 0;
  CLI::App* scenes = app.add_subcommand("scenes", "Generate images/, masks/ and targets/");
  scenes->add_option("folder", folder)->required();
  scenes->add_option("--count", count)->capture_default_str();
  scenes->add_option("--seed", seed)->capture_default_str();

  tools::TrainingProgram training;
  CLI::App* vae = app.add_subcommand("vae", "Train the mini base's VAE");
  CLI::App* unet = app.add_subcommand("unet", "Train the mini base's U-Net");
  for (CLI::App* command : {vae, unet}) training.add_options(*command);

  std::string results;
  std::string file;
  CLI::App* sheet = app.add_subcommand("sheet", "Show input, mask, result and truth, and score the results");
  sheet->add_option("scenes", folder)->required();
  sheet->add_option("results", results)->required();
  sheet->add_option("sheet", file, "The PNG file to write")->required();

  return tools::run_program(app, argc, argv, [&] {
    if (*vae || *unet) return training.run(*vae ? train::train_vae : train::train_unet);
    if (*scenes) write_scenes(folder, count, seed);
    if (*sheet) write_sheet(folder, results, file);
    return true;
  });
}
