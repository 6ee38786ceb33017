#include "core/config.h"

#include "support.h"

namespace mcr {
namespace {

nlohmann::ordered_json read(const std::string& text, const std::vector<std::string>& overrides = {}) {
  const Scratch scratch;
  Config config(scratch.write("run.yaml", text), overrides);
  config.required_path("output");
  config.integer("train.steps", 10, {1});
  config.number("train.learning_rate", 0.5);
  config.flag("mcr.dilate", true);
  config.choice("train.schedule", {"constant", "cosine"});
  config.finish();
  return config.resolved();
}

TEST(Config, ReadsTheSameHoweverItIsTyped) {
  const nlohmann::ordered_json expected = {{"output", "a b"},
                                           {"train.steps", 20000},
                                           {"train.learning_rate", 5e-5},
                                           {"mcr.dilate", false},
                                           {"train.schedule", "constant"}};
  for (const char* text :
       {"output: a b\ntrain:\n  steps: 20000\n  learning_rate: 5.0e-5\nmcr:\n  dilate: false\n",
        "\xEF\xBB\xBFoutput: 'a b'\r\ntrain: {steps: 2e4, learning_rate: 5e-5}\r\nmcr: {dilate: no}",
        "---\noutput: a b  # here\ntrain.steps: 20_000\ntrain.learning_rate: \"0.00005\"\nmcr.dilate: False\n"}) {
    EXPECT_EQ(read(text), expected) << text;
  }
  EXPECT_EQ(
      read("train: {steps: 3}", {"output=a b", "train.steps=20000", "train.learning_rate=5e-5", "mcr.dilate=off"}),
      expected);
}

TEST(Config, NamesTheLineAndTheNearestKey) {
  for (const auto& [typed, nearest] :
       {std::pair{"setps", "train.steps"}, {"lr", "train.learning_rate"}, {"dilate", "mcr.dilate"}}) {
    EXPECT_THAT([&] { read(fmt::format("output: a\ntrain:\n  {}: 1\n", typed)); },
                fails_with<UsageError>("run.yaml:3", typed, nearest));
  }
}

TEST(Config, RefusesWrongValues) {
  for (const auto& [line, reason] : {std::pair{"train.steps: 0", "at least 1"},
                                     {"train.steps: 2.5", "whole number"},
                                     {"train.steps: 20.000", "whole number"},
                                     {"train.steps: [1]", "not a list"},
                                     {"train.steps:", "must be a number"},
                                     {"train.learning_rate: 0,5", "must be a number"},
                                     {"train.learning_rate: nan", "must be a number"},
                                     {"mcr.dilate: 2", "true or false"},
                                     {"train.schedule: step", "constant, cosine"},
                                     {"train: 4", "is a section"},
                                     {"output: b", "already set"},
                                     {"\tsteps: 1", "line 2 has a tab"},
                                     {"\u00A0\u00A0steps: a: 1", "line 2 has a no-break space"},
                                     {"train: ]", "not valid YAML"}}) {
    EXPECT_THAT([&] { read(fmt::format("output: a\n{}\n", line)); }, fails_with<UsageError>("run.yaml:2", reason))
        << line;
  }
  EXPECT_THAT([] { read("{output: a}\n,\n"); }, fails_with<UsageError>("run.yaml:2", "stray comma"));
  EXPECT_THAT([] { read(""); }, fails_with<UsageError>("output is required"));
}

}  // namespace
}  // namespace mcr
