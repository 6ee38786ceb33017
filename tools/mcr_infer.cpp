#include "core/error.h"
#include "core/log.h"
#include "mcr/remover.h"
#include "program.h"
#include "remove/jobs.h"

namespace {

using namespace mcr;

bool run_jobs(const removal::Plan& plan, const Remover& remover, const RemovalOptions& options) {
  const size_t count = plan.jobs.size() + plan.problems.size();
  size_t ended = 0;
  size_t failed = 0;
  const OnDone report = [&](const Job& job, const std::string& error) {
    ++ended;
    if (error.empty()) return logger().info("{}/{} {}", ended, count, job.result.string());
    logger().error("{}", error);
    ++failed;
  };
  for (const std::string& problem : plan.problems) report({}, problem);
  remover.remove_all(plan.jobs, report, options);
  if (failed > 0 && count > 1) logger().error("{} of {} photos failed", failed, count);
  return failed == 0;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Remove objects from photos.");
  ModelOptions model;
  RemovalOptions options;
  std::string photos;
  std::string masks;
  std::string output;
  const auto not_empty = [](const std::string& text) { return std::string(text.empty() ? "must not be empty" : ""); };
  app.add_option("--model", model.model, "A ControlNet's or a bridge's folder, such as a run's OUTPUT/model")
      ->required()
      ->check(not_empty);
  app.add_option("--base", model.base, "SDXL's folder; by default the one that the model was trained on");
  app.add_option("--image", photos, "A photo, or a folder of them")->required()->check(not_empty);
  app.add_option("--mask", masks, "A mask, or a folder of them named as the photos; white removes")
      ->required()
      ->check(not_empty);
  app.add_option("--output", output, "The folder for the results")->required()->check(not_empty);
  app.add_option("--steps", model.steps, "Denoising steps; 20 by default");
  app.add_flag("--fast", model.fast, "About twice as fast, for a little quality: dpmpp2m in 19 steps, with --reuse 2");
  app.add_option("--reuse", model.reuse, "After each step through all of SDXL, how many reuse its inner features")
      ->check(tools::within(0, 1000));
  app.add_option("--seed", options.seed, "Chooses the noise")->capture_default_str()->check(tools::within(0, 0x1p64));
  app.add_option("--size", model.size, "The working size; by default the model's, or 1024");
  app.add_option("--grow", options.grow, "Pixels added around the mask; by default 1/128 of the longer side")
      ->check(tools::within(0, 100000));
  app.add_option("--prompt", model.prompt, "What should be there instead; by default the one trained with, or none");
  app.add_option("--negative-prompt", model.negative_prompt, "What should not be there");
  app.add_option("--guidance", model.guidance, "Classifier-free guidance; 5 with a prompt, and 1 turns it off")
      ->check(tools::within(0, 100));
  app.add_option("--sampler", model.sampler,
                 "euler, ddim or dpmpp2m; by default the base's. For a bridge: posterior, sde or ode");
  app.add_option("--control-scale", model.control_scale, "The strength of the ControlNet, or of a bridge's guidance")
      ->capture_default_str()
      ->check(tools::within(0, 100));
  app.add_option("--hole-value", model.hole_value, "What marks the hole for a ControlNet trained elsewhere")
      ->check(tools::within(-100, 100));
  app.add_option("--device", model.device, "auto for all GPUs, cpu, cuda or cuda:N")->capture_default_str();
  app.add_option("--precision", model.precision, "auto, fp32, bf16 or fp8")->capture_default_str();
  return tools::run_program(app, argc, argv, [&] {
    const removal::Plan plan = removal::plan_jobs(photos, masks, output);
    return run_jobs(plan, Remover(model), options) ? 0 : 1;
  });
}
