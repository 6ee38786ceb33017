#include "bridge/inpainter.h"

namespace mcr::bridge {

Inpainter::Inpainter(Model model, const Compute& compute, const InpaintSettings& settings)
    : guidance_scale_(settings.guidance_scale),
      model_(std::move(model)),
      compute_(compute),
      sampler_(model_.texture->config().process, settings.sampler, settings.steps),
      structure_sampler_(model_.texture->config().process, "posterior", settings.steps),
      graphs_(settings.use_graphs ? 24 : 0) {}

Tensor Inpainter::estimate(const State& state, const std::optional<Priors>& priors) const {
  const auto work = [&](const Tensors& inputs) -> Tensors {
    const State own = State::from(inputs);
    if (priors) return {{"estimate", model_.guided(own, Priors::from(inputs), guidance_scale_)}};
    return {{"estimate", own.end.size(3) == 1 ? (*model_.structure)(own) : (*model_.texture)(own)}};
  };
  Tensors inputs = state.named();
  if (priors) inputs.merge(priors->named());
  return graphs_(work, inputs, priors ? 1 : 0).at("estimate");
}

std::vector<cv::Mat> Inpainter::operator()(Canvases canvases) const {
  const at::NoGradGuard no_gradients;
  const at::DeviceGuard on_device(compute_.device);
  const auto upload = [&](const auto& part_of) { return compute_.upload(compute_.stage(batch_of(canvases, part_of))); };
  const Tensor unknown = upload([](const Canvas& canvas) { return (to_tensor({canvas.hole}) != 0).to(at::kFloat); });
  const auto start_at = [&](const auto& end_of) {
    const Tensor end = upload([&](const Canvas& canvas) { return to_tensor({end_of(canvas.image, canvas.hole)}); });
    return State{at::zeros_like(end), end, unknown};
  };
  const NetworkConfig& config = model_.texture->config();
  State texture = start_at([&](const cv::Mat& image, const cv::Mat& hole) { return masked(image, hole, config.fill); });
  State structure = model_.structure ? start_at(known_edges) : State();

  const std::vector<int64_t>& timesteps = sampler_.timesteps();
  for (size_t i = 0; i + 1 < timesteps.size(); ++i) {
    report_progress(canvases, static_cast<double>(i) / static_cast<double>(timesteps.size() - 1));
    const auto noise_for = [&](const char* label, const State& state) {
      return upload([&](const Canvas& canvas) {
        return normal(canvas.random.fork(label).fork(timesteps[i]), state.end.narrow(0, 0, 1).sizes());
      });
    };
    texture.t = structure.t = at::full({std::ssize(canvases)}, timesteps[i], unknown.options().dtype(at::kLong));
    std::optional<Priors> priors;
    if (model_.guidance && timesteps[i] >= model_.guidance->config().first_timestep(config.process.timesteps))
      priors.emplace();
    if (priors && model_.structure) {
      const Tensor guess = estimate(structure);
      const Tensor noise = noise_for("structure", structure);
      priors = model_.priors(structure, guess, noise);
      structure.offset = structure_sampler_.step(i, structure.offset, guess, [&] { return Tensor(noise); });
    }
    texture.offset =
        sampler_.step(i, texture.offset, estimate(texture, priors), [&] { return noise_for("texture", texture); });
  }
  return to_mats(at::addcmul(texture.end, texture.offset, unknown));
}

}  // namespace mcr::bridge
