#include "backend/s3/bucket.hpp"

#include "base/text.hpp"

namespace tonnage::backend::s3 {
namespace {

// This allows one correction each of the region, clock and credentials. Servers that disagree would loop.
constexpr int max_corrections = 3;
constexpr int slow_request_timeout_factor = 15;

std::string_view verb_of(const Request& request) {
  if (request.key.empty()) return "list";
  if (request.method == "DELETE") return "delete";
  return request.method == "GET" || request.method == "HEAD" ? "read" : "write";
}

}  // namespace

Bucket::Bucket(std::string name, const Settings& settings)
    : name_(std::move(name)),
      settings_(settings),
      http_(settings.ca_bundle),
      credentials_(settings),
      region_(settings.region) {}

net::HttpResponse Bucket::send(Request request) {
  return Call(*this, std::move(request)).send();
}

std::string Bucket::region() const {
  const std::scoped_lock lock(region_mutex_);
  return region_;
}

void Bucket::set_region(std::string region) {
  const std::scoped_lock lock(region_mutex_);
  region_ = std::move(region);
}

Call::Call(Bucket& bucket, Request request)
    : bucket_(bucket), request_(std::move(request)), retry_(bucket.settings_.max_attempts) {}

std::optional<net::HttpResponse> Call::attempt() {
  const Signer signer{bucket_.credentials(), bucket_.region(), now() + bucket_.clock_offset_.load()};
  net::HttpResponse response = bucket_.http_.send(prepare(signer));
  if (response.status != 0) bucket_.has_answered_ = true;
  if (response.transport_error) {
    recover(*response.transport_error, signer);
    return std::nullopt;
  }
  // Any reply but an object's own contents may be an error, whatever its status.
  const bool is_object = response.ok() && request_.method == "GET" && !request_.key.empty();
  const ErrorReply error_reply = is_object ? ErrorReply() : ErrorReply::of(response);
  const bool succeeded = response.ok() && error_reply.code.empty();
  if (succeeded || error_reply.code == "NoSuchKey") bucket_.known_to_exist_ = true;
  if (succeeded) return response;
  if (correct_signer(error_reply, response, signer)) return std::nullopt;
  if (!response.ok() && request_.expects(error_reply)) return response;
  recover(error_reply, signer);
  return std::nullopt;
}

net::HttpResponse Call::send() {
  while (true) {
    if (auto response = attempt()) return std::move(*response);
  }
}

void Call::reject(std::string_view reason) {
  in_doubt_ = true;
  if (retry_.wait(net::Retryability::transient)) return;
  throw failure(ErrorKind::unreachable, reason);
}

void Call::reset_retries() {
  retry_ = net::Retry(bucket_.settings_.max_attempts);
  corrections_ = 0;
}

Error Call::failure(ErrorKind kind, std::string_view reason) const {
  const auto listed = request_.query.find("prefix");
  const std::string& key = listed != request_.query.end() ? listed->second : request_.key;
  return {
      kind,   "cannot {} {}: {}{}",  verb_of(request_), quote(fmt::format("s3://{}/{}", bucket_.name_, key)),
      reason, retry_.attempts_note()};
}

net::HttpRequest Call::prepare(const Signer& signer) const {
  net::Url url = bucket_.settings_.bucket_url(bucket_.name_, signer.region);
  if (!request_.key.empty() || url.path.empty()) url.path += "/" + encode_path(request_.key);
  net::HttpRequest http{
      .method = request_.method,
      .url = url.text() + (request_.query.empty() ? "" : "?" + encode_query(request_.query)),
      .headers = request_.headers,
      .body = request_.body,
      .sink = request_.sink,
      .stall_timeout = bucket_.settings_.stall_timeout * (request_.slow ? slow_request_timeout_factor : 1),
      .price_class = request_.key.empty() || verb_of(request_) == "write" ? net::PriceClass::write
                                                                          : net::PriceClass::read};
  if (signer.credentials.anonymous()) return http;
  const std::string payload_hash =
      request_.body.size() <= largest_signed_body ? hex(bytes_of(sha256(request_.body))) : "UNSIGNED-PAYLOAD";
  http.headers["host"] = url.authority();
  http.headers["x-amz-content-sha256"] = payload_hash;
  http.headers = sign({http.method, url.path, request_.query, http.headers, payload_hash}, signer.credentials,
                      {"s3", signer.region, signer.time});
  return http;
}

// Corrects the region, clock or credentials if the reply shows them to be wrong, and returns whether it did.
// A correction does not count as a failed attempt, because the store is not at fault.
bool Call::correct_signer(const ErrorReply& error_reply, const net::HttpResponse& response,
                          const Signer& signer) {
  const bool misdirected =
      error_reply.status == 301 || error_reply.status == 307 || error_reply.status == 400;
  if (corrections_ >= max_corrections || (!misdirected && error_reply.status != 403)) return false;
  if (misdirected && is_region_name(error_reply.region) && error_reply.region != signer.region) {
    bucket_.set_region(error_reply.region);
  } else if (const auto offset = clock_correction(response, signer.time)) {
    bucket_.clock_offset_ = *offset;
  } else if (!error_reply.is_credential_error() || !bucket_.credentials_.replace(signer.credentials)) {
    return false;
  }
  ++corrections_;
  return true;
}

void Call::recover(const net::TransportError& transport_error, const Signer& signer) {
  in_doubt_ |= transport_error.request_started;
  if (retry_.wait(retry_.retryability_of(transport_error, bucket_.has_answered_))) return;
  const std::string origin = bucket_.settings_.bucket_url(bucket_.name_, signer.region).origin();
  throw failure(ErrorKind::unreachable, fmt::format("{}: {}", origin, transport_error.reason))
      .with_hint("{}", hint_for(transport_error));
}

void Call::recover(const ErrorReply& error_reply, const Signer& signer) {
  // A gateway may answer 5xx for a request that it has already passed on.
  in_doubt_ |= error_reply.status >= 500;
  if (!retry_.wait(error_reply.retryability())) throw explain(error_reply, signer.credentials);
}

Error Call::explain(const ErrorReply& error_reply, const Credentials& credentials) const {
  if (error_reply.code == "NoSuchBucket") {
    return Error(ErrorKind::not_found, "no such store: the bucket {} does not exist at {}",
                 quote(bucket_.name_), bucket_.settings_.bucket_url(bucket_.name_, bucket_.region()).origin())
        .with_hint("check its name and AWS_ENDPOINT_URL; tonnage does not create buckets");
  }
  const bool denied = error_reply.status == 401 || error_reply.status == 403;
  const Error error = failure(ErrorKind::unreachable, error_reply.describe());
  if (denied && credentials.anonymous()) {
    return failure(ErrorKind::unreachable, error_reply.describe() + ", and no credentials were found")
        .with_hint("{}", credentials.source);
  }
  if (error_reply.token_expired()) {
    return error.with_hint(
        "the credentials from {} have expired, and no newer ones are there; give tonnage a role to assume, "
        "and it renews them itself",
        credentials.source);
  }
  if (error_reply.is_credential_error())
    return error.with_hint("check the credentials from {}", credentials.source);
  if (denied) {
    return error.with_hint("check the rights of the credentials from {}; readers need s3:ListBucket too",
                           credentials.source);
  }
  if (error_reply.retryability() == net::Retryability::transient)
    return error.with_hint("the store is failing; try again later");
  return error.with_hint("check AWS_ENDPOINT_URL and AWS_REGION");
}

}  // namespace tonnage::backend::s3
