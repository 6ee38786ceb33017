#include "core/error.h"
#include "core/log.h"
#include "mcr/remover.h"
#include "program.h"
#include "remove/jobs.h"

namespace {

using namespace mcr;

bool run_jobs(const std::vector<removal::Job>& jobs, const Remover& remover, const RemovalOptions& options) {
  size_t failed = 0;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const removal::Job& job = jobs[i];
    try {
      if (!job.problem.empty()) fail("{}", job.problem);
      remover.remove(job.photo, job.mask, job.result, options);
      logger().info("{}/{} {}", i + 1, jobs.size(), job.result.string());
    } catch (const std::exception& error) {
      logger().error("{}", describe(error));
      ++failed;
    }
  }
  if (failed > 0 && jobs.size() > 1) logger().error("{} of {} photos failed", failed, jobs.size());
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
  app.add_option("--steps", model.steps, "Denoising steps")->capture_default_str();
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
  app.add_option("--device", model.device, "auto, cpu, cuda or cuda:N")->capture_default_str();
  app.add_option("--precision", model.precision, "auto, fp32 or bf16")->capture_default_str();
  return tools::run_program(app, argc, argv, [&] {
    const std::vector<removal::Job> jobs = removal::plan_jobs(photos, masks, output);
    return run_jobs(jobs, Remover(model), options) ? 0 : 1;
  });
}
