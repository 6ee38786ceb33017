#include "train/run_data.h"

#include <ranges>

#include "core/error.h"
#include "core/log.h"

namespace mcr::train {
namespace {

data::SampleReader training_reader(const Plan& plan, int64_t multiple) {
  plan.settings.data.check(plan.config, multiple);
  return {data::open_catalog(plan.settings.data), plan.settings.data, multiple};
}

data::SampleReader validation_reader(const RunSettings& settings, const data::SampleReader& training,
                                     int64_t multiple) {
  data::DataSettings data = settings.data;
  data.own_masks = false;  // the truth must not show the object
  data.captions = false;   // as a removal by default has none
  data.source.section = "validation";
  if (settings.validation.source.images.empty()) return {training.catalog(), data, multiple};
  data.source = settings.validation.source;
  return {data::open_catalog(data), data, multiple};
}

/// Chosen by their keys, so that nearly the same ones stay when the set grows. In the order of the catalog.
std::vector<uint32_t> choose(const data::Catalog& catalog, size_t count, Random random) {
  std::vector<std::pair<uint64_t, uint32_t>> lots;
  for (size_t index = 0; count > 0 && index < catalog.size(); ++index)
    lots.emplace_back(random.fork(static_cast<int64_t>(catalog.key(index))).next(), index);
  std::ranges::sort(lots);
  auto chosen = lots | std::views::take(count) | std::views::values | std::ranges::to<std::vector>();
  std::ranges::sort(chosen);
  return chosen;
}

/// Only the layout folders can leave a folder out.
bool may_overlap(const data::SampleReader& training, const data::Source& validation) {
  const data::Source& source = training.settings().source;
  const io::fs::path way = io::fs::relative(validation.images, source.images);
  if (way.empty() || *way.begin() == ".." || validation.annotations != source.annotations) return false;
  return way == "." || training.catalog()->layout != "folders";
}

}  // namespace

RunData::RunData(const Plan& plan, int64_t multiple)
    : training(training_reader(plan, multiple)),
      validation(validation_reader(plan.settings, training, multiple)),
      identity(training.catalog()->identity()) {
  const RunSettings& settings = plan.settings;
  const ValidationSettings& wanted = settings.validation;
  const std::vector<uint32_t> held_out = choose(*training.catalog(), wanted.hold_out, settings.random.fork("hold out"));
  std::ranges::set_difference(std::views::iota(0U, static_cast<uint32_t>(training.catalog()->size())), held_out,
                              std::back_inserter(trained));
  if (trained.empty())
    refuse("{}: validation.hold_out leaves no photo to train on", settings.data.source.images.string());
  // A set of its own is sampled without the seed, so that runs can be compared.
  validated = wanted.source.images.empty() ? held_out : choose(*validation.catalog(), wanted.count, Random(0));
  if (!wanted.source.images.empty() && may_overlap(training, wanted.source))
    logger().warn("validation.images lies in data.images, so it may be trained on; validation.hold_out avoids that");
}

}  // namespace mcr::train
