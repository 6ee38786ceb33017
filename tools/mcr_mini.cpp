#include "core/error.h"
#include "data/scenes.h"
#include "eval/scores.h"
#include "eval/sheet.h"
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
  constexpr int kShown = 10;
  const StringTable names = io::list_pictures(results);
  if (names.empty()) refuse("{}: holds no results", results.string());
  const auto count = static_cast<int>(names.size());
  eval::Sheet page({"input", "mask", "result", "truth"}, std::min(kShown, count), 2 * data::kSceneSize);
  double psnr = 0;
  for (int column = 0; column < count; ++column) {
    std::vector<cv::Mat> pictures;
    for (int row = 0; const fs::path& folder : {scenes / "images", scenes / "masks", results, scenes / "targets"}) {
      pictures.push_back(io::read_rgb8(folder / names[column]));
      if (column < kShown) page.put(row++, column, pictures.back());
    }
    cv::Mat hole;
    cv::extractChannel(pictures[1], hole, 0);
    psnr += eval::psnr(pictures[2], pictures[3], hole) / count;
  }
  io::write_png(sheet, page.page);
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

  tools::TrainingProgram training(argv);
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
    if (*vae || *unet) return training.run(*vae ? train::vae_recipe : train::unet_recipe);
    if (*scenes) write_scenes(folder, count, seed);
    if (*sheet) write_sheet(folder, results, file);
    return 0;
  });
}
