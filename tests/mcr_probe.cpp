// Passes tensors through the code that training and removal run, for comparison with diffusers.
// reference/parity.py defines the tensors. In the files they are in PyTorch's order of dimensions.
#include "bridge/inpainter.h"
#include "bridge/model_folder.h"
#include "io/safetensors.h"
#include "nn/recompute.h"
#include "ops/self_check.h"
#include "program.h"
#include "sdxl/inpainter.h"
#include "sdxl/single_file.h"
#include "train/mcr_loss.h"
#include "train/optimizer.h"

namespace {

using namespace mcr;

struct Probe {
  Tensor picture(const std::string& name) const { return to_nhwc(inputs.at(name)).contiguous().to(compute.device); }
  Tensor floats(const std::string& name) const { return inputs.at(name).to(compute.device, at::kFloat); }

  Tensors text() const {
    const sdxl::TextEmbedding embedding = base->embed({prompt}, compute)[0];
    return {{"text", embedding.tokens}, {"pooled", embedding.pooled}};
  }

  Tensors vae() const {
    const sdxl::VaeConfig config(base->vae.config);
    const nn::Weights weights(base->vae.source, compute);
    return {{"latent", to_nchw(sdxl::VaeEncoder(weights, config)(compute.cast(picture("image"))))},
            {"image", to_nchw(sdxl::VaeDecoder(weights, config)(picture("latent")))}};
  }

  Tensors step() const {
    const bool prompted = inputs.at("text").any().item<bool>();
    train::McrLoss loss(base->unet, nn::open_component(model), compute,
                        prompted ? sdxl::Text::Prompted : sdxl::Text::Zero, loss_settings);
    ranks::Group alone;
    train::Optimizer optimizer(loss.parameters(), {}, alone);
    const nn::Recomputation recomputation(recompute);
    const train::Question question{
        compute.cast(picture("noisy_latent")),
        picture("noise"),
        {floats("timestep"), compute.cast(inputs.at("pooled")), floats("time_ids"),
         std::make_shared<sdxl::TextContext>(prompted ? compute.cast(inputs.at("text")) : Tensor())}};
    std::vector<std::string> names;
    std::vector<Tensor> hints;
    for (const std::string name : {"original", "dilated", "reshaped"}) {
      if (!inputs.contains("hint_" + name)) continue;
      names.push_back(name);
      hints.push_back(picture("hint_" + name));
    }
    auto [outputs, predictions] =
        loss(question, compute.cast(at::stack(hints, 1)), std::bind_front(&train::Optimizer::backward, &optimizer));
    for (size_t i = 0; i < names.size(); ++i) outputs["eps_" + names[i]] = to_nchw(predictions[i]);
    for (const auto& [name, gradient] : optimizer.gradients()) outputs["grad." + name] = gradient;
    return outputs;
  }

  Tensors remove() const {
    const auto texts = base->embed({prompt, negative_prompt}, compute);
    const sdxl::Inpainter inpainter(
        *base, sdxl::open_controlnet(model), compute,
        {steps, sampler, texts[0], texts[1], guidance, control_scale, sdxl::kHoleValue, reuse});
    const auto draw = [&](int64_t step) { return picture(fmt::format("noise_{}", step)); };
    return {{"image", to_nchw(inpainter(picture("image"), picture("mask") != 0, picture("noise"), draw)).clamp(0, 1)}};
  }

  /// The mean-ODE over every timestep from `image`, whose pixels that are white are the hole.
  Tensors bridge() const {
    const Tensor image = picture("image")[0];
    const cv::Mat hole = to_mat((image == 1).all(-1, true)) > 0;
    const bridge::Inpainter inpainter(bridge::load_model(model, compute, true), compute, {100, "ode"});
    return {{"image", to_nchw(to_tensor(inpainter(std::array{Canvas{to_mat(image), hole, Random(0)}})))}};
  }

  Tensors edges() const {
    return {{"edges",
             to_nchw(to_tensor({bridge::known_edges(to_mat(picture("image")[0]), to_mat(picture("mask")[0]) > 0)}))}};
  }

  std::optional<sdxl::Base> base;
  std::string model;
  Compute compute;
  Tensors inputs;
  std::string prompt;
  std::string negative_prompt;
  std::string sampler;
  bool recompute = false;
  int steps = 20;
  int reuse = 0;
  double guidance = 1;
  double control_scale = 1;
  train::McrLossSettings loss_settings;
};

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, Tensors (Probe::*)() const> jobs{{"text", &Probe::text},     {"vae", &Probe::vae},
                                                               {"step", &Probe::step},     {"remove", &Probe::remove},
                                                               {"bridge", &Probe::bridge}, {"edges", &Probe::edges}};
  CLI::App app("Pass tensors through the networks.");
  Probe probe;
  std::map<std::string, std::string> text{{"device", "cpu"}, {"precision", "fp32"}, {"branches", "auto"}};
  app.add_option("job", text["job"])->required()->check(CLI::IsMember(jobs));
  app.add_option("--out", text["out"])->required();
  for (const std::string name : {"base", "vae", "lora", "in", "device", "precision"})
    app.add_option("--" + name, text[name]);
  app.add_option("--branches", text["branches"])->check(CLI::IsMember(train::branches_names()));
  app.add_flag("--detach-original", probe.loss_settings.detach_original);
  app.add_flag("--recompute", probe.recompute);
  app.add_option("--model", probe.model);
  app.add_option("--prompt", probe.prompt);
  app.add_option("--negative-prompt", probe.negative_prompt);
  app.add_option("--sampler", probe.sampler);
  app.add_option("--steps", probe.steps);
  app.add_option("--reuse", probe.reuse);
  app.add_option("--guidance", probe.guidance);
  app.add_option("--control-scale", probe.control_scale);
  return tools::run_program(app, argc, argv, [&] {
    probe.compute = ops::start(text["device"], text["precision"]);
    const auto vae = text["vae"].empty() ? std::nullopt : std::optional(sdxl::open_vae(io::find_model(text["vae"])));
    if (text["job"] != "bridge" && text["job"] != "edges") probe.base = sdxl::Base::open(text["base"], {}, vae);
    if (!text["lora"].empty()) probe.base = probe.base->with({io::WeightFiles(text["lora"]), 1}, probe.compute.device);
    probe.loss_settings.branches = train::branches_named(text["branches"]);
    if (text["job"] != "text") probe.inputs = io::SafetensorsFile(text["in"]).all();
    Tensors outputs = (probe.*jobs.at(text["job"]))();
    for (Tensor& output : std::views::values(outputs)) output = output.to(at::kFloat);
    io::write_safetensors(text["out"], outputs, {}, io::Durability::Cache);
    return 0;
  });
}
