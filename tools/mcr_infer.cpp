#include "model_options.h"
#include "removal_batch.h"

using namespace mcr;

int main(int argc, char** argv) {
  CLI::App app("Remove objects from photos.");
  tools::RemovalBatch batch;
  const auto require = [&](const char* name, std::string& value, const char* help) {
    app.add_option(name, value, help)->required()->check(tools::not_empty);
  };
  require("--image", batch.photos, "A photo, or a folder of them");
  require("--mask", batch.masks, "A mask, or a folder of them named as the photos; white removes");
  require("--output", batch.output, "The folder for the results");
  app.add_flag("--invert", batch.options.invert, "In the masks, black removes");
  app.add_option("--grow", batch.options.grow, "Pixels added around the mask; by default 1/128 of the longer side")
      ->check(tools::within(0, 100000));
  app.add_option("--seed", batch.options.seed, "Chooses the noise")
      ->capture_default_str()
      ->check(tools::within(0, 0x1p64));
  app.add_flag("--redo", batch.redo, "Skip no photo, even if its result is up to date");
  app.add_option("--report", batch.report, "A JSON file that tells what became of each photo");
  tools::add_model_options(app, batch.model);
  return tools::run_program(app, argc, argv, [&] { return batch.run(); });
}
