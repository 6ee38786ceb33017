#include "remove/sdxl_engine.h"

#include "core/log.h"
#include "core/strings.h"
#include "io/hub/environment.h"
#include "ops/self_check.h"
#include "sdxl/model_card.h"
#include "sdxl/single_file.h"

namespace mcr::removal {
namespace {

/// What the weights of a public ControlNet cannot tell.
struct Known {
  std::string_view name;
  double hole_value;
  double control_scale;  // as its authors advise
};
constexpr auto kKnown = std::to_array<Known>(
    {{"alimama-creative/ecomxl_controlnet_inpaint", -1, 0.5}, {"destitech/controlnet-inpaint-dreamer-sdxl", 1, 1}});

/// Sets the base, size, prompt and hole value, where they are not given.
void fill_in(ModelOptions& options, io::ModelFiles& files) {
  const auto* known = std::ranges::find(kKnown, lower_case(files.hub_name()), &Known::name);
  if (known != kKnown.end()) {
    options.hole_value = options.hole_value.value_or(known->hole_value);
    options.control_scale = options.control_scale.value_or(known->control_scale);
  }
  // diffusers may have filled the cache, without the card.
  if (!options.hole_value && !files.is_file() && !io::hub::is_offline()) files.settings("", {"mcr.json"});
  const io::fs::path folder = sdxl::settings_folder(files.path());
  const auto stored = folder.empty() ? std::nullopt : sdxl::ModelCard::read(folder);
  if (!stored && !options.hole_value) {
    refuse(
        "{}: has no mcr.json, so give the --hole-value that it was trained with. Its example code shows it: "
        "often -1, 0 or 1, and -1 for this project's models",
        options.model);
  }
  const sdxl::ModelCard card = stored.value_or(sdxl::ModelCard{fmt::format("hf://{}", sdxl::kStockBase), 1024});
  if (options.base.empty() && card.base.starts_with('/') && !io::fs::exists(card.base))
    refuse("{}: its base is no longer at {}; give --base", folder.string(), card.base);
  if (options.base.empty()) options.base = card.base;
  options.size = checked_size(options.size ? *options.size : card.size, 1);
  options.hole_value = options.hole_value.value_or(card.hole_value);
  options.prompt = options.prompt.value_or(card.prompt);
}

/// The VAE's decoder needs the most: under seven tensors of the window's size and the VAE's first width.
int64_t working_bytes(int64_t size, const sdxl::Base& base, const Compute& compute) {
  constexpr int64_t kForLibraries = 1 << 30;  // their kernels and workspaces, and the allocator's fragments
  const auto element = static_cast<int64_t>(at::elementSize(compute.dtype));
  return 7 * size * size * sdxl::VaeConfig(base.vae.config).widths[0] * element + kForLibraries;
}

Engine load(sdxl::Base base, const nn::Component& controlnet, const std::vector<sdxl::Lora>& loras,
            const ModelOptions& options, const std::string& device) {
  Compute compute = ops::start(device, options.precision);
  const int size = options.size.value();
  if (compute.device.is_cuda()) compute.spare = working_bytes(size, base, compute);
  if (compute.is_crowded()) throw std::bad_alloc();  // it would load, and then fail at every window
  for (const sdxl::Lora& lora : loras) {
    base = base.with(lora, compute.device);
    if (lora.changes_text() && options.prompt->empty() && options.negative_prompt.empty())
      logger().warn("{}: its changes to the text encoders have no effect without a prompt", lora.origin());
  }
  const auto texts = base.embed({options.prompt.value(), options.negative_prompt}, compute);
  sdxl::InpaintSettings settings = sampling_for(options);
  settings.prompt = texts[0];
  settings.negative_prompt = texts[1];
  settings.hole_value = options.hole_value.value();
  Engine engine = sdxl_engine(std::make_shared<sdxl::Inpainter>(base, controlnet, compute, settings), size);
  engine.batch = compute.is_crowded() ? 1 : batch_for(size, compute.device);
  return engine;
}

}  // namespace

Engine sdxl_engine(const std::shared_ptr<const sdxl::Inpainter>& inpainter, int size) {
  const auto paint = [inpainter](Canvases canvases) {
    const auto noise = [&](const auto& stream_of) {
      return batch_of(canvases, [&](const Canvas& canvas) {
        return normal(stream_of(canvas.random),
                      inpainter->vae_config().latent_shape(canvas.image.rows, canvas.image.cols));
      });
    };
    return to_mats((*inpainter)(
        batch_of(canvases, [](const Canvas& canvas) { return to_tensor({canvas.image}); }),
        batch_of(canvases, [](const Canvas& canvas) { return to_tensor({canvas.hole}) != 0; }), noise(std::identity()),
        [&](int64_t step) { return noise([&](const Random& random) { return random.fork(step); }); },
        std::bind_front(report_progress, canvases)));
  };
  const auto factor = static_cast<int>(inpainter->vae_config().factor());
  // Sixteenths of the size, as in training's buckets.
  const int multiple = factor * std::max(1, size / 16 / factor);
  return {size, size % multiple == 0 ? multiple : factor, paint};
}

sdxl::InpaintSettings sampling_for(const ModelOptions& options) {
  const bool is_lcm = options.sampler == "lcm";  // its few steps have guidance built in, and none to spare
  const bool fast = options.fast && !is_lcm;
  return {.steps = options.steps.value_or(is_lcm ? 4
                                          : fast ? 19
                                                 : 20),
          .sampler = fast && options.sampler.empty() ? "dpmpp2m" : options.sampler,
          .guidance = options.guidance.value_or(is_lcm ? 1 : sdxl::kDefaultGuidance),
          .control_scale = options.control_scale.value_or(1),
          .reuse = options.reuse.value_or(fast ? 2 : 0)};
}

Model open_sdxl(io::ModelFiles& files, ModelOptions options) {
  if (!files.is_file() && !io::fs::exists(files.path() / "config.json") && !io::has_weights(files.weights(""), true))
    refuse("{}: not a model: it has no config.json. A run's model is in OUTPUT/model", options.model);
  fill_in(options, files);
  const nn::Component controlnet = sdxl::open_controlnet(files.weights(""));

  // A single file's settings lie beside it.
  std::string identity = fmt::format("{} {} {} {:?}", controlnet.config.json().dump(), *options.size,
                                     *options.hole_value, *options.prompt);
  const auto fetch = [&](const std::string& name) {
    io::ModelFiles part(name, options.on_download);
    identity += part.identity();
    return part.weights("");
  };
  std::vector<sdxl::Lora> loras;
  for (const auto& [name, scale] : options.loras) {
    loras.emplace_back(io::WeightFiles(fetch(name)), scale);
    identity += fmt::format(" times {} ", scale);
  }
  const auto vae = options.vae.empty() ? std::nullopt : std::optional(sdxl::open_vae(fetch(options.vae)));
  const sdxl::Base base = sdxl::Base::open(options.base, options.on_download, vae);
  identity += io::ModelFiles(options.base).identity() + base.vae.config.json().dump();

  checked_size(*options.size, base.latent_factor());
  if (!options.prompt->empty() || !options.negative_prompt.empty()) base.open_text();  // on the caller's thread
  if (base.scheduler.json().value("_class_name", nlohmann::json()) == "LCMScheduler" && options.sampler.empty())
    options.sampler = "lcm";
  return {identity, std::bind_front(load, base, controlnet, loras, options)};
}

}  // namespace mcr::removal
