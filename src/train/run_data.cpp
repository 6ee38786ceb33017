#include "train/run_data.h"

namespace mcr::train {
namespace {

data::SampleReader validation_reader(const RunSettings& settings, const data::SampleReader& training,
                                     int64_t multiple) {
  data::DataSettings data = settings.data;
  data.own_masks = false;  // the truth must not show the object
  data.captions = false;   // as a removal by default has none
  if (settings.validation.source.images.empty()) return {training.catalog(), data, multiple};
  data.source = settings.validation.source;
  return {data::open_catalog(data), data, multiple};
}

}  // namespace

RunData::RunData(const RunSettings& settings, int64_t multiple)
    : training(data::open_catalog(settings.data), settings.data, multiple),
      held_out(data::pick(training.catalog()->size(), settings.validation.hold_out, settings.random.fork("hold out"))),
      validation(validation_reader(settings, training, multiple)),
      // Without the seed, so that runs can be compared.
      validated(settings.validation.source.images.empty()
                    ? held_out
                    : data::pick(validation.catalog()->size(), settings.validation.count, Random(0))) {}

}  // namespace mcr::train
