#include <mcr/remover.h>

#include <iostream>

// remove_file MODEL PHOTO MASK RESULT
int main(int argc, char** argv) try {
  if (argc != 5) return 2;
  const mcr::Remover remover({.model = argv[1]});
  remover.remove(argv[2], argv[3], argv[4]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
