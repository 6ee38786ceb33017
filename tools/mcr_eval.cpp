#include <set>

#include "core/error.h"
#include "core/log.h"
#include "eval/prepare.h"
#include "eval/report.h"
#include "eval/sensitivity.h"
#include "io/folders.h"
#include "model_options.h"
#include "progress.h"

namespace {

using namespace mcr;
namespace fs = io::fs;

CLI::Option* add_path(CLI::App& app, const std::string& name, auto& path, const std::string& help) {
  return app.add_option(name, path, help)->check(tools::not_empty)->type_name("PATH");
}

/// What the commands share.
struct Common {
  void add_masks(CLI::App& app) {
    CLI::Option* masks = add_path(app, "--masks", folders.masks, "The masks, or one for all; white is the hole");
    app.add_flag("--invert", folders.invert, "In the masks, black is the hole")->needs(masks);
  }

  void add_set(CLI::App& app) {
    add_path(app, "--targets", folders.targets, "The truth, or BrushBench's folder");
    add_masks(app);
    add_path(app, "--images", folders.images, "The inputs, if they differ from the truth");
  }

  void add_summary(CLI::App& app) {
    add_path(app, "--json", json, "Write every score to this file");
    app.add_option("--bands", bands, "Group the scores at these mask ratios, in percent")
        ->delimiter(',')
        ->check(tools::within(0, 100))
        ->capture_default_str();
  }

  eval::TestSet open_set() const {
    if (folders.targets.empty()) refuse("--targets is required");
    return eval::TestSet(folders);
  }

  eval::OnProgress on_progress() { return std::bind_front(&tools::ProgressDisplay::show_count, &progress, "pictures"); }

  int finish(const eval::Summary& summary) const {
    fmt::print("{}", summary.text());
    if (!json.empty()) io::write_file(json, summary.json());
    return status_of(summary.problems);
  }

  static int status_of(const std::vector<std::string>& problems) {
    for (const std::string& problem : problems) logger().error("{}", problem);
    return problems.empty() ? 0 : 1;
  }

  eval::Folders folders;
  fs::path json;
  fs::path output;
  std::vector<double> bands{20, 40, 60};
  tools::ProgressDisplay progress;
};

/// Refuses to write where an input is: a picture, the set's manifest, or a model's file.
void check_output(const fs::path& file, const eval::TestSet& set) {
  if (file.empty()) return;
  if (fs::is_directory(file) || !file.has_filename()) refuse("{}: is a folder; give a file's name", file.string());
  std::error_code absent;
  const bool is_model_file = fs::exists(file) && (file.filename() == "config.json" || file.filename() == "mcr.json" ||
                                                  file.filename().string().contains(".safetensors"));
  if (io::is_picture(file.string()) || fs::equivalent(file, set.manifest, absent) || is_model_file)
    refuse("{}: could overwrite an input; choose another name", file.string());
}

struct Scoring {
  explicit Scoring(CLI::App& app, Common& common) {
    add_path(app, "--results", common.folders.results, "A folder of results, or several to compare");
    common.add_set(app);
    app.add_option("--metrics", metrics)
        ->delimiter(',')
        ->check(CLI::IsMember(eval::metric_names()))
        ->capture_default_str();
    app.add_flag("--telea", telea, "Also score OpenCV's Telea inpainting, as a baseline");
    common.add_summary(app);
    add_path(app, "--report", report, "Write the scores and the pictures to this HTML file");
    app.add_option("--shown", shown, "How many of the worst pictures the report shows")
        ->check(tools::within(0, 1e9))
        ->capture_default_str();
    add_path(app, "--weights", options.weights, "Where tools/convert_metrics.py wrote")->capture_default_str();
    for (const std::string name : {"lpips", "fid", "cmmd"}) {
      const auto take = [this, name](const std::string& weights) { options.named[name] = weights; };
      app.add_option_function<std::string>("--" + name + "-weights", take, "A folder or a hub name to take instead");
    }
    app.add_option("--device", options.device, "For the networks: auto, cpu, cuda or cuda:N")->capture_default_str();
  }

  int run(Common& common) const {
    if (common.folders.results.empty() && !telea) refuse("--results is required");
    const eval::TestSet set = common.open_set();
    if (telea && !set.has_masks) refuse("--telea needs --masks");
    for (const fs::path& file : {common.json, report}) check_output(file, set);
    if (!report.empty() && !common.json.empty() &&
        fs::weakly_canonical(fs::absolute(report)) == fs::weakly_canonical(fs::absolute(common.json)))
      refuse("{}: --json and --report need a file each", report.string());

    std::vector<eval::Metric> loaded;
    for (std::set<std::string> seen; const std::string& name : metrics) {
      if (seen.insert(name).second) loaded.push_back(eval::load_metric(name, options));
    }
    const eval::Methods methods{common.folders.results, telea};
    const eval::Summary summary = eval::evaluate(set, methods, loaded, common.bands, common.on_progress());
    const int status = common.finish(summary);
    if (!report.empty()) eval::write_report(report, set, methods, summary, shown);
    return status;
  }

  std::vector<std::string> metrics{"psnr", "ssim"};
  eval::MetricOptions options{.on_download = tools::download_display()};
  bool telea = false;
  fs::path report;
  size_t shown = 50;
};

struct Sensitivity {
  explicit Sensitivity(CLI::App& app, Common& common) {
    add_path(app, "--images", common.folders.targets, "The photos, or BrushBench's folder")->required();
    common.add_masks(app);
    add_path(app, "--output", common.output, "A new folder for the masks and results")->required();
    common.add_summary(app);
    app.add_option("--dilate", options.radius, "The dilation's radius in pixels; by default 1/32 of the width")
        ->check(tools::within(0, 100000));
    app.add_option("--seed", options.removal.seed)->check(tools::within(0, 0x1p64))->capture_default_str();
    app.add_option("--grow", options.removal.grow, "0 by default")->check(tools::within(0, 100000));
    tools::add_model_options(app, model);
  }

  int run(Common& common) const {
    const eval::TestSet set = common.open_set();
    if (!set.has_masks) refuse("--masks is required");
    check_output(common.json, set);
    eval::require_new_folder(common.output);
    eval::Summary summary =
        eval::measure_sensitivity(set, Remover(model), options, common.output, common.on_progress());
    summary.group(common.bands);
    return common.finish(summary);
  }

  ModelOptions model;
  eval::SensitivityOptions options;
};

struct Preparation {
  explicit Preparation(CLI::App& app, Common& common) {
    common.add_set(app);
    add_path(app, "--output", common.output, "A new folder for images/, masks/ and targets/")->required();
    app.add_option("--size", options.size, "Take the central square, at this side")->check(tools::within(1, 16384));
    cover = app.add_option("--cover", options.cover, "Without masks, draw ones that cover LOW,HIGH percent")
                ->delimiter(',')
                ->check(tools::within(0, 100));
    app.add_option("--seed", options.seed, "Chooses the masks")->check(tools::within(0, 0x1p64))->capture_default_str();
  }

  int run(Common& common) const {
    const eval::TestSet set = common.open_set();
    if (set.has_masks && !cover->empty()) refuse("--cover is for a set without masks");
    if (options.cover.first >= options.cover.second) refuse("--cover takes the lower percentage first");
    eval::require_new_folder(common.output);
    return Common::status_of(eval::prepare(set, options, common.output, common.on_progress()));
  }

  eval::PrepareOptions options;
  CLI::Option* cover;
};

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Score results against the truth.");
  app.require_subcommand(0, 1);
  Common common;
  Scoring scoring(app, common);
  CLI::App* measures = app.add_subcommand("sensitivity", "Measure how much a model's results change with the mask");
  Sensitivity sensitivity(*measures, common);
  CLI::App* prepares = app.add_subcommand("prepare", "Write a test set as PNG files, for any model to run on");
  Preparation preparation(*prepares, common);
  for (CLI::Option* option : app.get_options()) {
    for (CLI::App* command : {measures, prepares}) command->excludes(option);
  }
  return tools::run_program(app, argc, argv, [&] {
    std::ranges::sort(common.bands);
    return *measures ? sensitivity.run(common) : *prepares ? preparation.run(common) : scoring.run(common);
  });
}
