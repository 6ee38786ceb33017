#include "io/safetensors.h"

#include <unistd.h>

#include <fstream>

#include "support.h"

namespace mcr::io {
namespace {

std::string with_header(const std::string& header, size_t data_bytes) {
  const uint64_t length = header.size();
  return std::string(bytes_at(&length, sizeof length)) + header + std::string(data_bytes, '\0');
}

TEST(Safetensors, ReadsWhatItWrote) {
  const Scratch scratch;
  const Tensors tensors{{"odd", normal(Random(0), {3}).to(at::kBFloat16)},
                        {"scalar", at::ones({})},
                        {"transposed", normal(Random(1), {4, 5}).t()}};
  write_safetensors(scratch / "a", tensors, {{"key", "value"}});
  const SafetensorsFile file(scratch / "a");
  for (const auto& [name, tensor] : tensors) EXPECT_TRUE(file.get(name).equal(tensor)) << name;
  EXPECT_EQ(file.metadata().at("key"), "value");
}

TEST(Safetensors, AViewThatHasEndedTakesNoMemory) {
  const Scratch scratch;
  constexpr int64_t kCount = 16 << 20;
  write_safetensors(scratch / "a", {{"large", at::ones({kCount})}}, {}, Durability::Cache);
  const SafetensorsFile file(scratch / "a");
  const auto resident = [] {
    int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * getpagesize();
  };
  for (int round = 0; round < 2; ++round) {
    Tensor view = file.get("large");
    EXPECT_EQ(view.sum().item<float>(), kCount);
    const int64_t with_view = resident();
    view.reset();
    EXPECT_GT(with_view - resident(), kCount * 3);
  }
}

TEST(Safetensors, AFileCutAnywhereIsAnError) {
  const Scratch scratch;
  write_safetensors(scratch / "whole", {{"weight", at::ones({6})}});
  for (size_t size = 0; size < fs::file_size(scratch / "whole"); ++size) {
    const fs::path cut = scratch.write("cut", read_file(scratch / "whole", size));
    EXPECT_THAT([&] { SafetensorsFile(cut).all(); }, fails_with(cut.string())) << size;
  }
}

TEST(Safetensors, AShapeMustFitItsBytes) {
  const Scratch scratch;
  for (const char* shape : {"[3]", "[-1,-2]", "[4611686018427387906]"}) {
    const std::string header = fmt::format(R"({{"w":{{"dtype":"F32","shape":{},"data_offsets":[0,8]}}}})", shape);
    EXPECT_THAT([&] { SafetensorsFile(scratch.write("a", with_header(header, 8))).get("w"); },
                fails_with("'w'", "does not match"));
  }
}

TEST(Files, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const Scratch scratch;
  const fs::path file = scratch.write("a", "old");
  const auto half = [](const Append& append) {
    append("ne");
    fail("no space left");
  };
  EXPECT_THAT([&] { write_atomically(file, half); }, fails_with(file.string(), "no space left"));
  EXPECT_EQ(read_file(file), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(file.parent_path()), {}), 1);
}

}  // namespace
}  // namespace mcr::io
