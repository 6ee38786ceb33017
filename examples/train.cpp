// train CONFIG [key.path=value]...: trains a ControlNet, and prints each step's loss.
#include <mcr/training.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc < 2) return 2;
  const auto show = [](const mcr::TrainingProgress& progress) {
    std::cout << progress.step << '/' << progress.steps << ' ' << progress.loss << '\n';
  };
  const auto result = mcr::train_controlnet({.config = argv[1], .settings = {argv + 2, argv + argc}, .on_step = show});
  std::cout << result.model.string() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
