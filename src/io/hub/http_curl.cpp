#include <curl/curl.h>

#include <array>

#include "core/error.h"
#include "io/hub/environment.h"
#include "io/hub/http.h"

namespace mcr::io::hub {
namespace {

constexpr long kMaxRedirects = 10;
constexpr long kPatienceSeconds = 30;

struct Transfer {
  /// The header in the reply to this one of the requests, or in the last.
  std::string header(const char* name, int request) const {
    curl_header* found = nullptr;
    return curl_easy_header(curl, name, 0, CURLH_HEADER, request, &found) == CURLHE_OK ? found->value : "";
  }

  Reply reply() const {
    Reply reply;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
    curl_easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &reply.length);
    for (int i = 0; i <= kMaxRedirects && reply.etag.empty(); ++i) reply.etag = header("X-Linked-Etag", i);
    if (reply.etag.empty() && reply.status / 100 == 2) reply.etag = header("ETag", -1);
    if (reply.etag.starts_with("W/")) reply.etag.erase(0, 2);
    std::erase(reply.etag, '"');
    return reply;
  }

  bool wants_body() {
    if (wanted) return *wanted;
    wanted = reply().status / 100 == 2;
    if (*wanted) begin(reply());
    return *wanted;
  }

  static size_t receive(char* data, size_t, size_t size, Transfer* self) {
    self->failure = failure_of([&] {
      if (self->wants_body()) self->append({data, size});
    });
    return self->failure || self->wanted != true ? CURL_WRITEFUNC_ERROR : size;
  }

  CURL* curl;
  const std::function<void(const Reply&)>& begin;
  const Append& append;
  std::optional<bool> wanted;
  std::exception_ptr failure;
};

}  // namespace

Reply send(const Request& request, const std::function<void(const Reply&)>& begin, const Append& append) {
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  if (!curl) throw std::bad_alloc();
  Transfer transfer{curl.get(), begin, append};
  std::array<char, CURL_ERROR_SIZE> message{};
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(curl.get(), option, value); };
  const auto set_text = [&](CURLoption option, const std::string& text) {
    if (!text.empty()) set(option, text.c_str());
  };
  set_text(CURLOPT_URL, request.url);
  set_text(CURLOPT_PROTOCOLS_STR, request.url.starts_with("https:") ? "https" : "http,https");
  set_text(CURLOPT_CAINFO, variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}));
  set_text(CURLOPT_RANGE, request.offset > 0 ? fmt::format("{}-", request.offset) : "");
  set_text(CURLOPT_USERAGENT, "mcr");
  set_text(CURLOPT_XOAUTH2_BEARER, request.token);
  if (!request.token.empty()) set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
  set(CURLOPT_NOBODY, request.head_only ? 1L : 0L);
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, kMaxRedirects);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, kPatienceSeconds);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME,
      std::max(kPatienceSeconds, std::strtol(variable({"HF_HUB_DOWNLOAD_TIMEOUT"}).c_str(), nullptr, 10)));
  set(CURLOPT_BUFFERSIZE, 1L << 20);
  set(CURLOPT_ERRORBUFFER, message.data());
  set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
  set(CURLOPT_WRITEDATA, &transfer);

  const CURLcode code = curl_easy_perform(curl.get());
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  if (code == CURLE_OK) transfer.wants_body();  // which may have been empty
  Reply reply = transfer.reply();
  if (code != CURLE_OK && transfer.wanted != false)
    reply.failure = message[0] != '\0' ? message.data() : curl_easy_strerror(code);
  return reply;
}

std::string escaped(std::string_view path) {
  std::vector<std::string> parts;
  for (const fs::path& part : fs::path(path)) {
    const std::unique_ptr<char, void (*)(void*)> text(curl_easy_escape(nullptr, part.c_str(), 0), curl_free);
    parts.emplace_back(text.get());
  }
  return fmt::to_string(fmt::join(parts, "/"));
}

}  // namespace mcr::io::hub
