// Writes out what a data set's layout yields, for comparison with other readers: a line of JSON for each record, and
// its objects' masks as FOLDER/RECORD-OBJECT.png.
#include "core/error.h"
#include "data/catalog.h"
#include "io/photo.h"
#include "program.h"

namespace {

using namespace mcr;

nlohmann::json write_record(const data::Record& record, const std::string& prefix) {
  const cv::Size size = io::Photo(record.image).pixels().size();
  const data::Objects objects = record.objects();
  std::vector<std::string> masks;
  for (size_t i = 0; i < objects.count; ++i) {
    masks.push_back(fmt::format("{}-{}.png", prefix, i));
    io::write_png(masks.back(), objects.draw(i, i + 1, size), io::Durability::Cache);
  }
  return {{"image", record.image.name()},
          {"target", record.target ? record.target->name() : ""},
          {"caption", record.caption()},
          {"masks", masks}};
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Write out a data set's records.");
  std::string file;
  std::string folder;
  app.add_option("config", file, "With a data section only")->required();
  app.add_option("folder", folder)->required();
  return tools::run_program(app, argc, argv, [&] {
    Config config(file, {});
    const data::DataSettings settings(config);
    config.finish();
    settings.check(config, 1);
    const auto catalog = data::open_catalog(settings);
    for (size_t index = 0; index < catalog->size(); ++index) {
      nlohmann::json line;
      try {
        line = write_record(catalog->record(index), fmt::format("{}/{}", folder, index));
      } catch (const Error& error) {
        line = {{"error", error.what()}};
      }
      fmt::println("{}", line.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
    }
    return 0;
  });
}
