// remove_mat MODEL PHOTO MASK RESULT SECONDS: removes in memory, shows its progress, and gives up after SECONDS.
#include <mcr/mcr.h>

#include <future>
#include <iostream>
#include <opencv2/imgcodecs.hpp>

int main(int argc, char** argv) try {
  if (argc != 6) return 2;
  const mcr::Remover remover({.model = argv[1]});
  const cv::Mat photo = cv::imread(argv[2]);
  const cv::Mat mask = mcr::read_mask(argv[3], photo.size());

  std::stop_source stop;
  const mcr::RemovalOptions options{.on_progress = [](double share) { std::cout << share << '\n'; },
                                    .stop = stop.get_token()};
  auto result = std::async(std::launch::async, [&] { return remover.remove(photo, mask, options); });
  result.wait_for(std::chrono::seconds(std::stoi(argv[5])));
  stop.request_stop();
  return cv::imwrite(argv[4], result.get()) ? 0 : 1;
} catch (const mcr::Cancelled&) {
  std::cerr << "it took too long\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
