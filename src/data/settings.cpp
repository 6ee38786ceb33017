#include "data/settings.h"

#include "core/error.h"
#include "masks/random_mask.h"

namespace mcr::data {

Source::Source(Config& config, std::string name, bool required)
    : section(std::move(name)),
      images(required ? config.required_path(section + ".images") : config.path(section + ".images")),
      masks(config.path(section + ".masks")),
      targets(config.path(section + ".targets")),
      annotations(config.path(section + ".annotations")),
      layout(config.choice(section + ".layout",
                           {"auto", "folders", "metadata", "coco", "brushbench", "brushdata", "rord"})) {}

void Source::check(const Config& config) const {
  const auto reject = [&](const char* key, const std::string& reason) { config.reject(section + key, reason); };
  for (const auto& [key, path] :
       {std::pair{".images", images}, {".masks", masks}, {".targets", targets}, {".annotations", annotations}}) {
    if (path.empty()) continue;
    if (images.empty()) reject(key, fmt::format("needs {}.images", section));
    if (!io::fs::exists(path)) reject(key, fmt::format("does not exist: {}", io::fs::absolute(path).string()));
  }
  if (!targets.empty() && masks.empty())
    reject(".targets", fmt::format("needs {}.masks, to tell where the objects are", section));
  if (!masks.empty() && (!annotations.empty() || (layout != "auto" && layout != "folders")))
    reject(".masks", "is only for the layout folders; the others bring their own masks");
  if (annotations.empty() ? layout == "coco" : layout != "coco" && layout != "auto")
    reject(".annotations", "names COCO's instances file, and is needed by the layout coco and no other");
}

DataSettings::DataSettings(Config& config)
    : source(config, "data", true),
      columns{config.text("data.image_column", "file_name"), config.text("data.mask_column", "mask_file_name"),
              config.text("data.target_column", "target_file_name"), config.text("data.caption_column", "text")},
      width(static_cast<int>(config.integer("data.width", 1024, {8, 4096}))),
      mask_preset(config.choice("data.mask_preset", masks::preset_names())),
      own_masks(config.flag("data.own_masks", false)),
      invert_masks(config.flag("data.invert_masks", false)),
      captions(config.flag("data.captions", false)),
      caption_dropout(config.number("data.caption_dropout", 0.1, {0, 1})) {}

void DataSettings::check(const Config& config, int64_t multiple) const {
  source.check(config);
  if (width % multiple != 0)
    config.reject("data.width", fmt::format("must be a multiple of {} for this base", multiple));
}

}  // namespace mcr::data
