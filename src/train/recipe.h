#pragma once

#include "mcr/download.h"
#include "train/objective.h"
#include "train/settings.h"

namespace mcr::train {

/// An objective's own settings, and what can be known from them before any weights load.
class Recipe {
 public:
  Recipe() = default;
  Recipe(const Recipe&) = delete;
  Recipe& operator=(const Recipe&) = delete;
  virtual ~Recipe() = default;

  /// Refuses settings that do not go together.
  virtual void check(const Config& /*config*/) const {}
  /// Downloads what the run will need from the hub. Ranks that waited for that later would seem to hang.
  virtual void fetch(const RunSettings& /*settings*/, const OnDownload& /*on_download*/) const {}
  /// What each side of a picture must be a multiple of.
  virtual int64_t multiple() const = 0;
  /// The masks that the model sees for this sample, with their names.
  using Masks = std::vector<std::pair<std::string, cv::Mat>>;
  virtual Masks masks(const data::Sample& sample, const data::DataSettings& /*data*/) const {
    return {{"original", sample.hole}};
  }

  virtual std::vector<Stage> stages() const { return {Stage()}; }
  /// Called on the leader when a stage's turn comes, with that stage's settings. Gives whether it is to be trained.
  virtual bool prepare(const RunSettings& /*settings*/, const Config& /*config*/) const { return true; }
  /// Called on the leader: a hash of the earlier stages' results that this one builds on, if it does. It has other
  /// checkpoints for each, so it starts again when they have changed.
  virtual std::string foundation(const RunSettings& /*settings*/) const { return ""; }
  /// The objective may keep the references.
  virtual std::unique_ptr<Objective> load(const RunSettings& settings, const Compute& compute,
                                          const data::Dataset& dataset, ranks::Group& group) const = 0;
};

/// Reads a recipe's keys, and does nothing else.
using ReadRecipe = std::unique_ptr<Recipe> (*)(Config& config);

/// A whole config, read and checked.
struct Plan {
  Plan(Config from, ReadRecipe read) : config(std::move(from)), recipe(read(config)), settings(config) {
    config.finish();
    recipe->check(config);
    settings.check(config);
  }

  Config config;
  std::unique_ptr<Recipe> recipe;
  RunSettings settings;
};

}  // namespace mcr::train
