#include <fcntl.h>
#include <openssl/evp.h>
#include <sys/file.h>
#include <unistd.h>

#include <regex>
#include <thread>

#include "core/error.h"
#include "io/hub/environment.h"
#include "io/hub/http.h"
#include "io/hub/repository.h"
#include "io/pieces.h"

namespace mcr::io::hub {
namespace {

constexpr size_t kMaxListingBytes = 1 << 26;
constexpr int kAttempts = 4;  // in a row that bring nothing

/// Repeats a request that may work next time, as long as it gets further. `done` tells how far it has got.
void insist(
    const std::string& what, const std::function<Reply()>& request,
    const std::function<int64_t()>& done = [] { return 0; }) {
  int64_t best = done();
  for (int failures = 1;; ++failures) {
    const Reply reply = request();
    if (reply.failure.empty() && reply.status / 100 == 2) return;
    if (reply.status == 401 || reply.status == 403 || reply.status == 404) {
      refuse("{}: no such file or folder, and the hub answers {}. If it is gated or private, get access and {}", what,
             reply.status, token().empty() ? "set HF_TOKEN" : "check HF_TOKEN");
    }
    if (done() > best) failures = 0;
    best = std::max(best, done());
    if (failures == kAttempts || (reply.status / 100 == 4 && reply.status != 429)) {
      fail("{}: cannot be downloaded: {}. The same command goes on from here", what,
           reply.failure.empty() ? fmt::format("the hub answers {}", reply.status) : reply.failure);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(250) * failures * failures);
  }
}

std::string sha256_of(const fs::path& file) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hasher(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_DigestInit_ex(hasher.get(), EVP_sha256(), nullptr);
  read_in_pieces(file, [&](std::string_view piece) { EVP_DigestUpdate(hasher.get(), piece.data(), piece.size()); });
  std::array<unsigned char, 32> hash{};
  EVP_DigestFinal_ex(hasher.get(), hash.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(hash, ""));
}

/// The name of the file's content in the cache. Some mirrors tell it only in answer to HEAD.
std::string blob_name(const std::string& url, const std::string& what) {
  std::string name;
  insist(what, [&] {
    const Reply reply = send({url, token(), 0, true});
    name = reply.etag;
    return name.empty() ? reply : Reply{200};  // the storage behind the hub need not answer HEAD
  });
  if (name.size() > 128 || !std::regex_match(name, std::regex(R"(\w[\w-]*)")))
    fail("{}: the hub gives {:?} as its ETag, which cannot name a file", what, name.substr(0, 60));
  return name;
}

/// Appends what `partial` still lacks.
void fill(const fs::path& partial, const std::string& url, const std::string& what, const OnDownload& on_download) {
  const Descriptor output(partial, O_WRONLY | O_CREAT | O_APPEND);
  auto done = static_cast<int64_t>(fs::file_size(partial));
  int64_t total = 0;
  const auto request = [&] {
    const int64_t offset = std::max<int64_t>(done - 1, 0);  // no server takes a range of no bytes
    const auto begin = [&](const Reply& reply) {
      done = reply.status == 206 ? offset : 0;
      fs::resize_file(partial, done);
      if (std::cmp_greater(reply.length, fs::space(partial).available))
        fail("{}: its {} MB do not fit in {}", what, reply.length / 1'000'000, cache_folder().string());
      total = reply.length < 0 ? 0 : done + reply.length;
    };
    return send({url, token(), offset}, begin, [&](std::string_view bytes) {
      output.append(bytes);
      done += std::ssize(bytes);
      if (on_download) on_download(what, done, total);
    });
  };
  insist(what, request, [&] { return done; });
  output.sync();
}

}  // namespace

Listing list(const Repository& repository) {
  const std::string url = fmt::format("{}/api/models/{}/revision/{}", endpoint(), repository.name, repository.revision);
  std::string body;
  const auto begin = [&](const Reply&) { body.clear(); };
  const auto append = [&](std::string_view bytes) {
    body += bytes;
    if (body.size() > kMaxListingBytes) fail("{}: the hub's list of files is too long", repository.name);
  };
  insist(repository.name, [&] { return send({url, token()}, begin, append); });
  try {
    return Listing::parse(body);
  } catch (const Error& error) {
    fail("{}: {}", repository.name, error.what());
  }
}

void download(const Repository& repository, const fs::path& file, const OnDownload& on_download) {
  const fs::path link = repository.snapshot() / file;
  const std::string what = repository.name + "/" + file.string();
  const std::string url =
      fmt::format("{}/{}/resolve/{}/{}", endpoint(), repository.name, repository.revision, escaped(file.string()));
  const std::string name = blob_name(url, what);
  const fs::path blob = repository.folder() / "blobs" / name;
  const fs::path lock_file = cache_folder() / ".locks" / repository.folder().filename() / (name + ".lock");
  for (const fs::path& path : {link, blob, lock_file}) fs::create_directories(path.parent_path());
  const Descriptor lock(lock_file, O_RDWR | O_CREAT);
  TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX));
  if (fs::exists(link)) return;

  if (!fs::exists(blob)) {
    const fs::path partial = blob.string() + ".incomplete";
    fill(partial, url, what, on_download);
    if (name.size() == 64 && sha256_of(partial) != name) {  // large files are named by their hash
      fs::remove(partial);
      fail("{}: arrived damaged; the same command downloads it again", what);
    }
    fs::rename(partial, blob);
  }
  fs::remove(link);  // whose blob may have been deleted
  fs::create_symlink(blob.lexically_relative(link.parent_path()), link);
}

}  // namespace mcr::io::hub
