#include "remove/jobs.h"

#include <set>

#include "core/error.h"
#include "io/folders.h"

namespace mcr::removal {
namespace {

namespace fs = io::fs;

/// Both the file that a path leads to, and the link on the way, if it is one.
std::array<fs::path, 2> identities(const fs::path& file) {
  return {fs::weakly_canonical(fs::absolute(file)),
          fs::weakly_canonical(fs::absolute(file).parent_path()) / file.filename()};
}

bool is_same(const fs::path& a, const fs::path& b) { return identities(a)[0] == identities(b)[0]; }

bool is_below(const fs::path& inner, const fs::path& outer) {
  const fs::path way = identities(inner)[0].lexically_relative(identities(outer)[0]);
  return *way.begin() != ".." && *way.begin() != ".";
}

/// What a NAS or Windows keeps among the photos, without hiding it by a dot.
bool is_litter(const fs::path& name) {
  constexpr std::array kFolders{"@eaDir", "@Recycle", "#recycle", "$RECYCLE.BIN", "__MACOSX"};
  return std::ranges::find_first_of(name, kFolders) != name.end();
}

}  // namespace

void refuse_overwriting(const std::vector<Job>& jobs, std::vector<fs::path> others) {
  for (const Job& job : jobs) others.append_range(std::array{job.photo, job.mask});
  std::set<fs::path> inputs;
  for (const fs::path& input : std::set(std::from_range, others)) inputs.insert_range(identities(input));
  std::set<fs::path> results;
  for (const Job& job : jobs) {
    const std::array places = identities(job.result);
    for (const fs::path& place : places) {
      if (inputs.contains(place))
        refuse("{}: a result would overwrite this input; choose another --output", place.string());
    }
    if (!results.insert(places[1]).second) refuse("{}: two results would have this name", job.result.string());
  }
}

Plan plan_jobs(const fs::path& photos, const fs::path& masks, const fs::path& output) {
  for (const fs::path& input : {photos, masks}) {
    if (!fs::exists(input)) refuse("{}: no such file or folder", input.string());
  }
  if (fs::exists(output) && !fs::is_directory(output)) refuse("{}: --output must be a folder", output.string());
  // Among the photos, an earlier result could not be told from an original.
  if (fs::is_directory(photos) && is_below(output, photos))
    refuse("{}: --output must not be inside the folder of photos", output.string());
  const bool many = fs::is_directory(photos);
  const fs::path folder = many ? photos : photos.has_parent_path() ? photos.parent_path() : ".";
  std::vector<fs::path> names{photos.filename()};
  if (many) names.assign_range(io::list_pictures(photos).all());

  std::vector<fs::path> inputs{masks};
  for (const fs::path& name : names) inputs.push_back(folder / name);
  std::optional<io::Companions> companions;
  if (fs::is_directory(masks)) {
    companions.emplace(masks, folder, "mask");
    for (const std::string_view name : io::list_pictures(masks).all()) inputs.push_back(masks / name);
  }
  // The masks may lie among the photos, or in a folder under theirs.
  const bool masks_below = is_below(masks, folder);
  const auto is_mask = [&](const fs::path& name) {
    return (companions && companions->includes(name.string())) ||
           (masks_below && (is_below(folder / name, masks) || is_same(folder / name, masks)));
  };
  if (many) std::erase_if(names, [&](const fs::path& name) { return is_litter(name) || is_mask(name); });
  if (names.empty()) refuse("{}: holds no photos", photos.string());

  Plan plan;
  for (const fs::path& name : names) {
    const Job job{folder / name, masks, output / name};
    try {
      const std::vector<fs::path> own = companions ? companions->all_of(name.string()) : std::vector{masks};
      for (const fs::path& mask : own) {
        const fs::path variant = job.result.parent_path() / mask.stem() += name.extension();
        plan.jobs.emplace_back(job.photo, mask, own.size() > 1 ? variant : job.result);
      }
    } catch (const Error& error) {
      plan.problems.emplace_back(job, error.what());
    }
  }
  std::vector<Job> all = plan.jobs;  // also of the photos without a mask, whose clash shows that --output is wrong
  all.append_range(plan.problems | std::views::transform(&Plan::Problem::job));
  refuse_overwriting(all, inputs);
  return plan;
}

}  // namespace mcr::removal
