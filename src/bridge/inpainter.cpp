#include "bridge/inpainter.h"

namespace mcr::bridge {
namespace {

std::vector<Tensor> tensors_of(const State& state) { return {state.offset, state.end, state.hole, state.t}; }

}  // namespace

Inpainter::Inpainter(Model model, const Compute& compute, const InpaintSettings& settings)
    : guidance_scale_(settings.guidance_scale),
      model_(std::move(model)),
      compute_(compute),
      sampler_(model_.texture->config().process, settings.sampler, settings.steps),
      structure_sampler_(model_.texture->config().process, "posterior", settings.steps),
      estimate_([this](const std::vector<Tensor>& inputs) { return estimate(inputs); }) {
  if (settings.use_graphs) estimate_ = gpu::replayed(estimate_, model_.guidance ? 12 : 4);
}

Tensor Inpainter::estimate(const std::vector<Tensor>& inputs) const {
  const State state{inputs[0], inputs[1], inputs[2], inputs[3]};
  if (inputs.size() > 4) return model_.guided(state, {inputs[4], inputs[5]}, guidance_scale_);
  return state.end.size(3) == 1 ? (*model_.structure)(state) : (*model_.texture)(state);
}

cv::Mat Inpainter::operator()(const cv::Mat& image, const cv::Mat& hole, Random random) const {
  const at::NoGradGuard no_gradients;
  const at::DeviceGuard on_device(compute_.device);
  const auto upload = [&](const Tensor& x) { return compute_.upload(compute_.stage(x)); };
  const Tensor unknown = upload((to_tensor({hole}) != 0).to(at::kFloat));
  const auto start_at = [&](const cv::Mat& picture) {
    const Tensor end = upload(to_tensor({picture}));
    return State{at::zeros_like(end), end, unknown};
  };
  const NetworkConfig& config = model_.texture->config();
  State texture = start_at(masked(image, hole, config.fill));
  State structure = model_.structure ? start_at(known_edges(image, hole)) : State();

  const std::vector<int64_t>& timesteps = sampler_.timesteps();
  for (size_t i = 0; i + 1 < timesteps.size(); ++i) {
    const auto noise_for = [&](const char* label, const State& state) {
      return upload(normal(random.fork(label).fork(timesteps[i]), state.end.sizes()));
    };
    texture.t = structure.t = at::full({1}, timesteps[i], unknown.options().dtype(at::kLong));
    const bool is_guided =
        model_.guidance && timesteps[i] >= model_.guidance->config().first_timestep(config.process.timesteps);
    std::vector<Tensor> inputs = tensors_of(texture);
    if (is_guided && model_.structure) {
      const Tensor estimate = estimate_(tensors_of(structure));
      const Tensor noise = noise_for("structure", structure);
      const auto [global, consistent] = model_.priors(structure, estimate, noise);
      inputs.append_range(std::array{global, consistent});
      structure.offset = structure_sampler_.step(i, structure.offset, estimate, [&] { return Tensor(noise); });
    } else if (is_guided) {
      inputs.append_range(std::array{unknown, unknown});  // which it will not read
    }
    const Tensor estimate = estimate_(inputs);
    texture.offset = sampler_.step(i, texture.offset, estimate, [&] { return noise_for("texture", texture); });
  }
  return to_mat(at::addcmul(texture.end, texture.offset, unknown)[0]);
}

}  // namespace mcr::bridge
