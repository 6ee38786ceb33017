#include "io/event_file.h"

#include <crc32c/crc32c.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <bit>
#include <chrono>

#include "core/hash.h"
#include "io/photo.h"

// The file is a sequence of TFRecords, each an Event of TensorBoard's event.proto. The few fields that are needed are
// written directly, since a second protobuf library would clash with the ones inside LibTorch and OpenCV.
namespace mcr::io {
namespace {

std::string raw(auto value) { return std::string(bytes_at(&value, sizeof value)); }

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string integer_field(int number, int64_t value) { return varint(number << 3) + varint(value); }
std::string double_field(int number, double value) { return varint(number << 3 | 1) + raw(value); }
std::string float_field(int number, float value) { return varint(number << 3 | 5) + raw(value); }
std::string bytes_field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

/// An entry of Summary.value.
std::string tagged(const std::string& tag, const std::string& value) {
  return bytes_field(1, bytes_field(1, tag) + value);
}

std::string with_checksum(const std::string& bytes) {
  return bytes + raw(std::rotr(crc32c::Crc32c(bytes), 15) + 0xA282EAD8U);
}

double now() { return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count(); }

/// TensorBoard reads a folder's files in the order of their names.
fs::path next_file(const fs::path& folder) {
  fs::create_directories(folder);
  return folder / fmt::format("events.out.tfevents.{:.6f}.mcr", now());
}

// Event's fields
constexpr int kFileVersion = 3;
constexpr int kSummary = 5;
constexpr int kSessionLog = 7;

}  // namespace

EventFile::EventFile(const fs::path& folder, int64_t first_step)
    : file_(next_file(folder), O_WRONLY | O_CREAT | O_EXCL) {
  add_event(0, bytes_field(kFileVersion, "brain.Event:2"));
  add_event(first_step, bytes_field(kSessionLog, integer_field(1, 1)));  // status: START
}

void EventFile::add_event(int64_t step, const std::string& content) const {
  const std::string event = double_field(1, now()) + integer_field(2, step) + content;
  file_.append(with_checksum(raw(uint64_t{event.size()})) + with_checksum(event));
}

void EventFile::add_scalars(int64_t step, const std::string& prefix,
                            const std::map<std::string, double>& values) const {
  std::string summary;
  for (const auto& [name, value] : values) summary += tagged(prefix + name, float_field(2, static_cast<float>(value)));
  add_event(step, bytes_field(kSummary, summary));
}

void EventFile::add_picture(int64_t step, const std::string& tag, const cv::Mat& bgr) const {
  const std::string image = integer_field(1, bgr.rows) + integer_field(2, bgr.cols) + integer_field(3, bgr.channels()) +
                            bytes_field(4, encode_png(bgr));
  add_event(step, bytes_field(kSummary, tagged(tag, bytes_field(4, image))));
}

}  // namespace mcr::io
