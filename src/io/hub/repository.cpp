#include "io/hub/repository.h"

#include "core/error.h"
#include "io/hub/environment.h"

namespace mcr::io::hub {

fs::path Repository::folder() const {
  return cache_folder() / ("models--" + std::string(name).replace(name.find('/'), 1, "--"));
}

bool is_commit(std::string_view text) {
  return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string Listing::text() const {
  nlohmann::json model = {{"sha", commit}, {"siblings", nlohmann::json::array()}};
  for (const fs::path& file : files) model["siblings"].push_back({{"rfilename", file}});
  return model.dump();
}

Listing Listing::parse(std::string_view reply) {
  try {
    const auto model = nlohmann::json::parse(reply);
    Listing listing{model.at("sha")};
    if (!is_commit(listing.commit)) fail("{:?} is not a commit", listing.commit.substr(0, 60));
    for (const auto& entry : model.at("siblings")) {
      const fs::path file = entry.at("rfilename").get<std::string>();
      if (file.is_relative() && !std::ranges::contains(file, fs::path("..")) && !file.native().contains('\0'))
        listing.files.push_back(file);
    }
    return listing;
  } catch (const std::exception& error) {
    fail("the hub's list of files is not valid: {}", error.what());
  }
}

}  // namespace mcr::io::hub
