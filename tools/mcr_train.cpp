#include "train/mcr_objective.h"
#include "training_program.h"

int main(int argc, char** argv) {
  CLI::App app("Train an SDXL ControlNet with Mask Consistency Regularization.");
  mcr::tools::TrainingProgram program(argv);
  program.add_options(app);
  return mcr::tools::run_program(app, argc, argv, [&] { return program.run(mcr::train::mcr_recipe); });
}
