#include "ranks/placement.h"

#include <c10/util/ScopeExit.h>

#include "support.h"

namespace mcr::ranks {
namespace {

std::optional<Placement> given(const std::vector<std::string>& settings) {
  const auto name_of = [](const std::string& setting) { return setting.substr(0, setting.find('=')); };
  for (const std::string& setting : settings)
    setenv(name_of(setting).c_str(), setting.substr(setting.find('=') + 1).c_str(), 1);
  const auto restore = c10::make_scope_exit([&] {
    for (const std::string& setting : settings) unsetenv(name_of(setting).c_str());
  });
  return Placement::from_environment();
}

TEST(Placement, FindsTheFirstHostOfASlurmList) {
  EXPECT_EQ(first_host("alone"), "alone");
  EXPECT_EQ(first_host("a7,b8"), "a7");
  EXPECT_EQ(first_host("gpu[03-05,9],other[1-2]"), "gpu03");
  EXPECT_EQ(first_host("rack[2,4]-n[008-011]"), "rack2-n008");
}

TEST(Placement, ABatchScriptIsNoRank) { EXPECT_FALSE(given({"SLURM_JOB_ID=7", "SLURM_PROCID=0", "SLURM_NTASKS=8"})); }

TEST(Placement, FromSrun) {
  const auto task = [](int nodes, int tasks) {
    return *given({"SLURM_JOB_ID=7", "SLURM_PROCID=1", "SLURM_STEP_NODELIST=gpu[4-5]",
                   fmt::format("SLURM_STEP_NUM_NODES={}", nodes), fmt::format("SLURM_STEP_NUM_TASKS={}", tasks)});
  };
  EXPECT_EQ(task(2, 16).host, "gpu4");
  EXPECT_EQ(task(2, 16).local_size, 8);
  EXPECT_FALSE(task(2, 16).has_node);
  EXPECT_TRUE(task(2, 2).has_node);
  EXPECT_EQ(task(1, 8).host, "127.0.0.1");
}

TEST(Placement, RefusesAnEnvironmentThatMakesNoSense) {
  EXPECT_THAT([] { given({"RANK=2", "WORLD_SIZE=2"}); }, fails_with<UsageError>("RANK", "0 to 1"));
  EXPECT_THAT([] { given({"RANK=0", "WORLD_SIZE=2"}); }, fails_with<UsageError>("MASTER_ADDR"));
}

}  // namespace
}  // namespace mcr::ranks
