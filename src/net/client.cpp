#include "net/client.hpp"

#include <array>
#include <filesystem>

#include <curl/curl.h>
#include <openssl/ssl.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"
#include "os/signals.hpp"

namespace tonnage::net {

// The certificate authorities that a client trusts. They are parsed once, because that takes tens of
// milliseconds and libcurl would repeat it for each connection. Safe to call from many threads.
class CertificateAuthorities {
public:
  // Trusts the authorities in the file `bundle`, or else the system's.
  explicit CertificateAuthorities(std::optional<std::string> bundle) : bundle_(std::move(bundle)) {}

  // The bundle is read when a handle first needs it. This object must outlive `handle`.
  void install_in(CURL* handle) {
    curl_easy_setopt(handle, CURLOPT_SSL_CTX_FUNCTION, &on_tls_setup);
    curl_easy_setopt(handle, CURLOPT_SSL_CTX_DATA, this);
    for (const CURLoption option :
         {CURLOPT_CAINFO, CURLOPT_CAPATH, CURLOPT_PROXY_CAINFO, CURLOPT_PROXY_CAPATH}) {
      curl_easy_setopt(handle, option, static_cast<const char*>(nullptr));
    }
  }

private:
  static CURLcode on_tls_setup(CURL* handle, void* context, void* self) {
    auto& authorities = *static_cast<CertificateAuthorities*>(self);
    std::call_once(authorities.loaded_, &CertificateAuthorities::load, &authorities, handle);
    if (!authorities.store_) return CURLE_SSL_CACERT_BADFILE;
    SSL_CTX_set1_cert_store(static_cast<SSL_CTX*>(context), authorities.store_.get());
    return CURLE_OK;
  }

  // libcurl knows where its own distribution keeps the bundle, but a static binary runs on any.
  static const char* find_system_bundle(const char* built_in) {
    // The other paths are those of Red Hat and Amazon Linux, of SUSE, and of Alpine.
    for (const char* place :
         {built_in, "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
      if (std::error_code unreadable; place != nullptr && std::filesystem::exists(place, unreadable))
        return place;
    }
    return nullptr;
  }

  void load(CURL* handle) {
    const char* file = bundle_ ? bundle_->c_str() : nullptr;
    const char* directory = nullptr;
    if (!bundle_) {
      curl_easy_getinfo(handle, CURLINFO_CAINFO, &file);
      curl_easy_getinfo(handle, CURLINFO_CAPATH, &directory);
      file = find_system_bundle(file);
    }
    store_.reset(X509_STORE_new());
    // Like libcurl, trust an intermediate authority in the bundle without its root.
    X509_STORE_set_flags(store_.get(), X509_V_FLAG_PARTIAL_CHAIN);
    if (X509_STORE_load_locations(store_.get(), file, directory) != 1) store_.reset();
  }

  std::optional<std::string> bundle_;
  std::once_flag loaded_;
  std::unique_ptr<X509_STORE, decltype(&X509_STORE_free)> store_{nullptr, X509_STORE_free};
};

namespace {

constexpr long socket_buffer_size = 512 * kib;
constexpr int poll_milliseconds = 50;

TransportError::Kind transport_error_kind(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:  // libcurl times only the connecting
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL: return TransportError::Kind::connect_failed;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE: return TransportError::Kind::untrusted;
    default: return TransportError::Kind::disconnected;
  }
}

// One request and its reply. It drives libcurl step by step, so that a signal or a stall is noticed at
// once, and outside libcurl's callbacks.
class Exchange {
public:
  Exchange(CURLM* multi, const HttpRequest& request, TrafficMeter& meter)
      : multi_(multi), request_(request), meter_(meter) {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  // libcurl closes the connection of an unfinished exchange, so a retry gets a fresh one.
  ~Exchange() {
    long header_bytes = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_REQUEST_SIZE, &header_bytes);
    meter_.count_request(request_.price_class, header_bytes + sent_bytes_, received_bytes_);
    curl_multi_remove_handle(multi_, easy_.get());
  }

  HttpResponse perform(CertificateAuthorities& authorities) {
    set_route(authorities);
    set_message();
    set_callbacks();
    curl_multi_add_handle(multi_, easy_.get());
    for (int running = 1;; curl_multi_poll(multi_, nullptr, 0, poll_milliseconds, nullptr)) {
      os::check_interruption();
      curl_multi_perform(multi_, &running);
      if (sink_failure_) std::rethrow_exception(sink_failure_);
      if (running == 0) return finish();
      if (request_started_ && since_progress_.elapsed() > request_.stall_timeout) {
        return fail_with(TransportError::Kind::stalled,
                         "the transfer stalled for " + format_duration(request_.stall_timeout));
      }
    }
  }

private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  void set_route(CertificateAuthorities& authorities) {
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_PATH_AS_IS, 1L);
    // Bandwidth comes from many connections, which HTTP/2 would fold into one.
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(request_.connect_timeout.count() * 1000));
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // does not wait for a name lookup that has timed out
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    authorities.install_in(easy_.get());
    if (request_.bypass_proxy) {
      set(CURLOPT_PROXY, "");
    } else if (request_.url.starts_with("http:") && !os::env("http_proxy")) {
      // libcurl reads every other proxy variable itself.
      if (const auto proxy = os::env("HTTP_PROXY")) set(CURLOPT_PROXY, proxy->c_str());
    }
  }

  void set_message() {
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    set(CURLOPT_USERAGENT, "tonnage/" TONNAGE_VERSION);
    if (request_.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    if (request_.method == "PUT" || request_.method == "POST" || request_.method == "PATCH") {
      set(CURLOPT_UPLOAD, 1L);
      set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set(CURLOPT_UPLOAD_BUFFERSIZE, socket_buffer_size);
    }
    set(CURLOPT_BUFFERSIZE, socket_buffer_size);
    // An empty value removes libcurl's Expect header, which costs a round trip before each body.
    header_lines_.reset(curl_slist_append(nullptr, "Expect:"));
    for (const auto& [name, value] : request_.headers) {
      curl_slist_append(header_lines_.get(), fmt::format("{}: {}", name, value).c_str());
    }
    set(CURLOPT_HTTPHEADER, header_lines_.get());
  }

  void set_callbacks() {
    set(CURLOPT_ERRORBUFFER, error_text_.data());
    set(CURLOPT_PREREQFUNCTION, &on_connected);
    set(CURLOPT_READFUNCTION, &on_data<&Exchange::send_body>);
    set(CURLOPT_HEADERFUNCTION, &on_data<&Exchange::receive_header>);
    set(CURLOPT_WRITEFUNCTION, &on_data<&Exchange::receive_body>);
    for (const auto option : {CURLOPT_PREREQDATA, CURLOPT_READDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA}) {
      set(option, this);
    }
  }

  // When a reused connection dies, libcurl silently sends the request again. This callback aborts that,
  // because the caller must learn that a write may have been applied.
  static int on_connected(void* self, char* /*address*/, char* /*own_address*/, int /*port*/,
                          int /*own_port*/) {
    auto& exchange = *static_cast<Exchange*>(self);
    exchange.since_progress_ = {};
    return std::exchange(exchange.request_started_, true) ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
  }

  // Exceptions are stored for perform() to rethrow, because they must not cross libcurl's C frames.
  template <std::size_t (Exchange::*Handle)(MutableBytes)>
  static std::size_t on_data(char* data, std::size_t size, std::size_t count, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    try {
      const std::size_t handled = (exchange.*Handle)({reinterpret_cast<std::uint8_t*>(data), size * count});
      exchange.since_progress_ = {};  // reset after the call, since a slow sink is not a stall
      return handled;
    } catch (...) {
      exchange.sink_failure_ = std::current_exception();
      return CURL_WRITEFUNC_ERROR;
    }
  }

  std::size_t send_body(MutableBytes into) {
    const Bytes rest = request_.body.subspan(sent_bytes_);
    const std::size_t count = std::min(rest.size(), into.size());
    std::copy_n(rest.begin(), count, into.begin());
    sent_bytes_ += count;
    return count;
  }

  std::size_t receive_header(MutableBytes bytes) {
    received_bytes_ += bytes.size();
    const std::string_view line = text_of(bytes);
    if (line.starts_with("HTTP/")) {
      long status = 0;
      curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
      response_ = {.status = static_cast<int>(status)};
    } else {
      response_.add_header_line(line);
    }
    return bytes.size();
  }

  std::size_t receive_body(MutableBytes bytes) {
    received_bytes_ += bytes.size();
    if (request_.sink && response_.ok()) {
      request_.sink(response_, bytes);
      return bytes.size();
    }
    const std::uint64_t size = std::max<std::uint64_t>(
        parse_unsigned(response_.header("content-length")).value_or(0), response_.body.size() + bytes.size());
    if (size > max_collected_size) {
      // A query may hold a signature.
      throw Error(ErrorKind::damaged, "{} is far larger than tonnage writes it",
                  quote(split(request_.url, '?').front()));
    }
    response_.body.reserve(size);
    response_.body.append(text_of(bytes));
    return bytes.size();
  }

  HttpResponse finish() {
    int queued = 0;
    const CURLMsg* message = curl_multi_info_read(multi_, &queued);
    const CURLcode code = message != nullptr ? message->data.result : CURLE_FAILED_INIT;
    // A server may refuse an upload and hang up while its body is still being sent.
    if (code == CURLE_OK || (code == CURLE_SEND_ERROR && response_.status >= 300))
      return std::move(response_);
    if (code == CURLE_SSL_CACERT_BADFILE)
      return fail_with(TransportError::Kind::untrusted,
                       "the bundle of certificate authorities holds no PEM certificate");
    if (code == CURLE_SSL_CONNECT_ERROR &&
        std::string_view(error_text_.data()).ends_with("wrong version number")) {
      return fail_with(TransportError::Kind::connect_failed,
                       "it does not speak TLS, so its URL may need to start with http://");
    }
    if (code == CURLE_ABORTED_BY_CALLBACK || code == CURLE_SEND_FAIL_REWIND) {
      return fail_with(TransportError::Kind::disconnected, "the connection closed without a reply");
    }
    return fail_with(transport_error_kind(code),
                     error_text_[0] != '\0' ? error_text_.data() : curl_easy_strerror(code));
  }

  HttpResponse fail_with(TransportError::Kind kind, std::string reason) {
    response_.transport_error = {kind, std::move(reason), request_started_};
    return std::move(response_);
  }

  CURLM* multi_;
  const HttpRequest& request_;
  TrafficMeter& meter_;
  HttpResponse response_;
  Stopwatch since_progress_;
  bool request_started_ = false;
  std::uint64_t sent_bytes_ = 0;
  std::uint64_t received_bytes_ = 0;
  std::exception_ptr sink_failure_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> header_lines_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

// A multi handle keeps its socket between exchanges.
class HttpClient::Connection {
public:
  [[nodiscard]] CURLM* multi() const { return multi_.get(); }

private:
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(), curl_multi_cleanup};
};

Url Url::parse(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  const auto part = [&](CURLUPart which) {
    char* value = nullptr;
    if (curl_url_get(parsed.get(), which, &value, CURLU_NO_DEFAULT_PORT) != CURLUE_OK) return std::string();
    return std::string(std::unique_ptr<char, decltype(&curl_free)>(value, curl_free).get());
  };
  const bool valid = curl_url_set(parsed.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK;
  Url url{part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT), part(CURLUPART_PATH)};
  if (!valid || (url.scheme != "http" && url.scheme != "https")) {
    throw Error(ErrorKind::usage, "{} is not an http:// or https:// URL", quote(text));
  }
  while (url.path.ends_with('/')) url.path.pop_back();
  return url;
}

std::optional<std::string> resolve_redirect(const std::string& url, const std::string& location) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  char* whole = nullptr;
  if (location.empty() || curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      curl_url_set(parsed.get(), CURLUPART_URL, location.c_str(), 0) != CURLUE_OK ||
      curl_url_get(parsed.get(), CURLUPART_URL, &whole, 0) != CURLUE_OK)
    return std::nullopt;
  return std::unique_ptr<char, decltype(&curl_free)>(whole, curl_free).get();
}

Seconds read_stall_timeout() {
  const auto text = os::env("TONNAGE_STALL_TIMEOUT");
  if (!text) return HttpRequest().stall_timeout;
  try {
    const Seconds timeout = parse_duration(*text);
    if (timeout == Seconds(0)) throw Error(ErrorKind::usage, "{} leaves no time for a reply", quote(*text));
    return timeout;
  } catch (const Error& error) {
    throw error.within("TONNAGE_STALL_TIMEOUT");
  }
}

bool Url::has_numeric_host() const {
  return host.starts_with('[') || host.find_first_not_of("0123456789.") == std::string::npos;
}

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : "";
}

void HttpResponse::add_header_line(std::string_view line) {
  const std::size_t colon = line.find(':');
  if (colon != std::string_view::npos)
    headers[to_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
}

HttpClient::HttpClient(std::optional<std::string> ca_bundle)
    : authorities_(std::make_unique<CertificateAuthorities>(std::move(ca_bundle))) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) {
    throw Error(ErrorKind::failed, "cannot start libcurl: {}", curl_easy_strerror(started));
  }
}

HttpClient::~HttpClient() = default;

HttpResponse HttpClient::send(const HttpRequest& request) {
  std::unique_ptr<Connection> connection = take_connection();
  HttpResponse response = Exchange(connection->multi(), request, meter_).perform(*authorities_);
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(connection));
  return response;
}

std::unique_ptr<HttpClient::Connection> HttpClient::take_connection() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::make_unique<Connection>();
  std::unique_ptr<Connection> most_recent = std::move(idle_.back());
  idle_.pop_back();
  return most_recent;
}

}  // namespace tonnage::net
