#include "remove/model.h"

#include "bridge/model_folder.h"
#include "remove/bridge_engine.h"
#include "remove/sdxl_engine.h"

namespace mcr::removal {
namespace {

auto advising(const std::string& advice, const auto& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    if (is_out_of_memory(error)) fail("out of memory {}", advice);
    throw;
  }
}

/// The device is left out, so that a batch can be finished on another.
std::string settings_in(const ModelOptions& options) {
  const auto text = [](const auto& value) { return value ? fmt::format("={}", *value) : ""; };
  return fmt::format(
      "{}", std::tuple(options.precision, text(options.steps), options.sampler, text(options.size),
                       text(options.prompt), options.negative_prompt, text(options.guidance),
                       text(options.control_scale), text(options.hole_value), options.fast, text(options.reuse)));
}

}  // namespace

Model with_memory_advice(Model model) {
  model.load = [load = std::move(model.load)](const std::string& device) {
    Engine engine = advising(
        "while loading the model; close other programs that hold some, lower --size, or choose another --device",
        [&] { return load(device); });
    const std::string advice =
        fmt::format("at --size {}; a smaller one helps, such as {}", engine.size, engine.size * 3 / 4);
    engine.paint = [advice, paint = std::move(engine.paint)](Canvases canvases) {
      return advising(advice, [&] { return paint(canvases); });
    };
    return engine;
  };
  return model;
}

Model open_model(const ModelOptions& options) {
  io::ModelFiles files(options.model, options.on_download);
  const bool is_bridge = !files.is_file() && bridge::is_bridge(files.settings("", {"config.json", "bridge.json"}));
  Model model = is_bridge ? open_bridge(files, options) : open_sdxl(files, options);
  model.identity += files.identity() + settings_in(options);
  return with_memory_advice(model);
}

}  // namespace mcr::removal
