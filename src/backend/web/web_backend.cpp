#include "backend/web/web_backend.hpp"

#include "backend/range_reader.hpp"
#include "base/secrets.hpp"
#include "net/retry.hpp"
#include "os/environment.hpp"

namespace tonnage::backend {
namespace {

struct Server {
  net::Url url;
  std::string token;
  Seconds stall_timeout = net::read_stall_timeout();
  net::HttpClient http{os::env("SSL_CERT_FILE")};
  std::atomic<bool> has_answered = false;
};

// One request, with its redirects and retries.
class WebCall {
public:
  WebCall(Server& server, const Key& key, const std::string& method)
      : server_(server), key_(key), request_{.method = method, .stall_timeout = server.stall_timeout} {}

  net::HttpRequest& request() { return request_; }

  // Returns nothing after a failure that is worth another attempt. A reply that is not a success says that
  // the object is absent, or ends before the range.
  std::optional<net::HttpResponse> attempt() {
    net::HttpResponse response = follow_redirects();
    if (const auto& fault = response.transport_error) {
      if (retry_.wait(retry_.retryability_of(*fault, server_.has_answered))) return std::nullopt;
      const bool is_untrusted = fault->kind == net::TransportError::Kind::untrusted;
      throw failure(ErrorKind::unreachable, fault->reason)
          .with_hint("{}", is_untrusted ? "name its certificate authority in SSL_CERT_FILE" : "");
    }
    if (response.ok() || response.status == net::range_not_satisfiable || means_absent(response))
      return response;
    if (retry_.wait(net::retryability_of_status(response.status))) return std::nullopt;
    const bool is_refusal = response.status == 401 || response.status == 403;
    const std::string_view remedy =
        server_.token.empty() ? "if it needs a token, set TONNAGE_TOKEN" : "check TONNAGE_TOKEN";
    throw failure(ErrorKind::unreachable, fmt::format("the server answered {}", response.status))
        .with_hint("{}", is_refusal ? remedy : "");
  }

  net::HttpResponse send() {
    while (true) {
      if (auto response = attempt()) return *std::move(response);
    }
  }

  void reject(std::string_view reason) {
    if (!retry_.wait(net::Retryability::transient)) throw failure(ErrorKind::unreachable, reason);
  }

  void reset_retries() { retry_ = net::Retry(net::usual_max_attempts); }

  [[nodiscard]] Error failure(ErrorKind kind, std::string_view reason) const {
    return {kind,
            "cannot read {}{}: {}{}",
            quote(first_url()),
            origin_ == server_.url.origin() ? "" : ", which is redirected to " + printable(origin_),
            reason,
            retry_.attempts_note()};
  }

private:
  [[nodiscard]] std::string first_url() const { return server_.url.text() + "/" + key_; }

  // A bucket that may not be listed denies access to an absent key. That denial is believed only below the
  // top of the store, where nothing is read until the format marker has been.
  [[nodiscard]] bool means_absent(const net::HttpResponse& response) const {
    if (response.status == 404 || response.status == 410) return true;
    return response.status == 403 && contains(key_, '/') &&
           response.body.find("<Code>AccessDenied</Code>") != std::string::npos;
  }

  net::HttpResponse follow_redirects() {
    constexpr int max_redirects = 10;
    constexpr std::array redirects = {301, 302, 303, 307, 308};
    request_.url = first_url();
    origin_ = server_.url.origin();
    for (int count = 0; count <= max_redirects; ++count) {
      request_.headers.erase("authorization");
      if (!server_.token.empty() && origin_ == server_.url.origin())
        request_.headers["authorization"] = "Bearer " + server_.token;
      net::HttpResponse response = server_.http.send(request_);
      if (response.status != 0) server_.has_answered = true;
      if (response.transport_error || !contains(redirects, response.status)) return response;
      const auto next = net::resolve_redirect(request_.url, response.header("location"));
      const bool is_safe = next && (next->starts_with("https://") ||
                                    (next->starts_with("http://") && origin_.starts_with("http://")));
      if (!is_safe) throw failure(ErrorKind::unreachable, "its redirect is not to a URL that is as secure");
      request_.url = *next;
      origin_ = net::Url::parse(*next).origin();
    }
    throw failure(ErrorKind::unreachable, "its redirects never end");
  }

  Server& server_;
  const Key& key_;
  net::HttpRequest request_;
  std::string origin_;  // of the last request
  net::Retry retry_{net::usual_max_attempts};
};

class WebBackend final : public Backend {
public:
  WebBackend(net::Url url, std::string token) : server_{std::move(url), std::move(token)} {}

  std::optional<ObjectInfo> stat(const Key& key) override {
    const net::HttpResponse response = WebCall(server_, key, "HEAD").send();
    if (!response.ok()) return std::nullopt;
    return ObjectInfo{key, parse_unsigned(response.header("content-length")).value_or(0)};
  }

  std::optional<Object> get(const Key& key) override {
    WebCall call(server_, key, "GET");
    // Whole objects, such as tags, are the ones that change.
    call.request().headers["cache-control"] = "no-cache";
    net::HttpResponse response = call.send();
    if (!response.ok()) return std::nullopt;
    return Object{std::move(response.body), response.header("etag")};
  }

  bool read(const Key& key, Range range, const Sink& sink) override {
    WebCall call(server_, key, "GET");
    RangeReader reader(call, range, sink);
    const bool is_there = reader.read();
    if (reader.was_range_ignored()) ignores_ranges_ = true;
    return is_there;
  }

  Delivery put(const Key& /*key*/, Bytes /*bytes*/, Durability /*durability*/) override {
    throw cannot_change();
  }

  ConditionalPut put_if(const Key& /*key*/, Bytes /*bytes*/,
                        const std::optional<Version>& /*expected*/) override {
    throw cannot_change();
  }

  std::unique_ptr<Upload> begin_upload(const Key& /*key*/, std::uint64_t /*size_hint*/) override {
    throw cannot_change();
  }

  void remove(const Key& /*key*/) override { throw cannot_change(); }

  void list(const std::string& /*prefix*/, const Visitor& /*visit*/,
            std::size_t /*expected_count*/) override {
    throw Error(ErrorKind::usage, "this needs a listing of {}, and a web server gives none",
                quote(server_.url.text()))
        .with_hint("name one artifact, by a tag or a digest; or use the bucket or directory behind the URL");
  }

  CredentialSource credential_source() override {
    return {server_.token.empty() ? "none; set TONNAGE_TOKEN if the server needs a token" : "TONNAGE_TOKEN"};
  }

  [[nodiscard]] Capabilities capabilities() const override {
    return {.concurrency = 32, .is_published = true, .ignores_ranges = ignores_ranges_};
  }

  [[nodiscard]] Traffic traffic() const override { return server_.http.traffic(); }

private:
  [[nodiscard]] Error cannot_change() const { return read_only(server_.url.text()); }

  Server server_;
  std::atomic<bool> ignores_ranges_ = false;
};

}  // namespace

std::unique_ptr<Backend> open_web_server(const std::string& url, const std::string& token) {
  if (const std::size_t end = url.find_first_of("?#"); end != std::string::npos) {
    throw Error(ErrorKind::usage, "{} is not a store: it has a query or a fragment",
                quote(url.substr(0, end + 1) + "..."))
        .with_hint("give the URL of the directory that holds tonnage.json, and any token in TONNAGE_TOKEN");
  }
  const std::string bare(trim(token));
  register_secret(bare);
  if (std::ranges::any_of(bare, [](unsigned char c) { return std::isgraph(c) == 0; }))
    throw Error(ErrorKind::usage, "TONNAGE_TOKEN must be the token alone, without spaces or line ends");
  return std::make_unique<WebBackend>(net::Url::parse(url), bare);
}

}  // namespace tonnage::backend
