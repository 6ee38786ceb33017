#include "train/gsg_recipe.h"
#include "training_program.h"

int main(int argc, char** argv) {
  CLI::App app("Train a diffusion bridge with structure guidance.");
  mcr::tools::TrainingProgram program(argv);
  program.add_options(app);
  return mcr::tools::run_program(app, argc, argv, [&] { return program.run(mcr::train::gsg_recipe); });
}
