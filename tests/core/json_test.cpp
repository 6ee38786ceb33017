#include "core/json.h"

#include <gmock/gmock.h>

namespace mcr {
namespace {

template <class T>
T parsed(const char* text) {
  return nlohmann::json::parse(text).get<T>();
}

TEST(Json, AWholeNumberThatFitsIsAnIntegerHoweverItIsWritten) {
  EXPECT_THAT(parsed<std::vector<int>>("[640, 640.0, 6.4e2, -0.0, -2147483648, 2147483647.0]"),
              testing::ElementsAre(640, 640, 640, 0, INT32_MIN, INT32_MAX));
  EXPECT_EQ(parsed<int64_t>("9223372036854775807"), INT64_MAX);
  EXPECT_EQ(parsed<int64_t>("-9.223372036854775808e18"), INT64_MIN);
  EXPECT_EQ(parsed<uint64_t>("18446744073709551615"), UINT64_MAX);
}

TEST(Json, NoOtherNumberIsAnInteger) {
  using Refused = nlohmann::json::out_of_range;
  for (const char* text : {"1.5", "1e83", "-1e83", "9223372036854775808", "9.223372036854775808e18"})
    EXPECT_THROW(parsed<int64_t>(text), Refused) << text;
  for (const char* text : {"2147483648", "-2147483649", "4294967297", "3e9"})
    EXPECT_THROW(parsed<int>(text), Refused) << text;
  for (const char* text : {"[-1]", "[-1.0]", "[18446744073709551616]"})
    EXPECT_THROW(parsed<std::vector<size_t>>(text), Refused) << text;
}

}  // namespace
}  // namespace mcr
