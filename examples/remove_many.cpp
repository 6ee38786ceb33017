// remove_many MODEL MASK OUTPUT PHOTO...: one mask on many photos, which share the devices' batches.
#include <mcr/mcr.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc < 5) return 2;
  mcr::set_message_handler([](mcr::Severity, std::string_view text) { std::cout << "note: " << text << '\n'; });
  std::vector<mcr::Job> jobs;
  for (int i = 4; i < argc; ++i)
    jobs.push_back({argv[i], argv[2], argv[3] / std::filesystem::path(argv[i]).filename()});

  bool failed = false;
  mcr::Remover({.model = argv[1]}).remove_all(jobs, [&](const mcr::Job& job, const std::string& error) {
    std::cout << (error.empty() ? "done: " + job.result.string() : "failed: " + error) << '\n';
    failed |= !error.empty();
  });
  return failed ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
