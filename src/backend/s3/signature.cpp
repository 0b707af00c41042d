#include "backend/s3/signature.hpp"

#include <fmt/chrono.h>

#include "base/text.hpp"

namespace tonnage::backend::s3 {
namespace {

constexpr std::string_view signing_algorithm = "AWS4-HMAC-SHA256";

std::string collapse_spaces(std::string_view value) {
  std::string collapsed(trim(value));
  const auto surplus = std::ranges::unique(collapsed, [](char a, char b) { return a == ' ' && b == ' '; });
  collapsed.erase(surplus.begin(), surplus.end());
  return collapsed;
}

std::string header_names(const net::Headers& headers) {
  std::vector<std::string> names;
  for (const auto& header : headers) names.push_back(header.first);
  return join(names, ";");
}

std::string canonical_request(const SignedParts& request) {
  std::string headers;
  for (const auto& [name, value] : request.headers) {
    headers += fmt::format("{}:{}\n", name, collapse_spaces(value));
  }
  return join({request.method, request.path, encode_query(request.query), headers,
               header_names(request.headers), request.payload_hash},
              "\n");
}

}  // namespace

net::Headers sign(SignedParts request, const Credentials& credentials, const SigningScope& scope) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(scope.time).time_since_epoch().count();
  const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(seconds));
  request.headers["x-amz-date"] = time;
  if (!credentials.session_token.empty()) request.headers["x-amz-security-token"] = credentials.session_token;

  const std::vector<std::string> scope_parts{time.substr(0, 8), scope.region, scope.service, "aws4_request"};
  std::string key = "AWS4" + credentials.secret_key;
  for (const std::string& part : scope_parts) key = hmac_sha256(key, part);

  const std::string scope_path = join(scope_parts, "/");
  const std::string request_hash = hex(bytes_of(sha256(bytes_of(canonical_request(request)))));
  const std::string signature =
      hmac_sha256(key, fmt::format("{}\n{}\n{}\n{}", signing_algorithm, time, scope_path, request_hash));
  request.headers.emplace(
      "authorization", fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", signing_algorithm,
                                   credentials.access_key, scope_path, header_names(request.headers),
                                   hex(bytes_of(signature))));
  return std::move(request.headers);
}

std::optional<Timestamp::duration> clock_correction(const net::HttpResponse& refusal, Timestamp signed_at) {
  // S3 allows 15 minutes, and other services 5.
  constexpr std::chrono::minutes tolerated_skew(4);
  const auto server_time = parse_http_time(refusal.header("date"));
  if (!server_time || std::chrono::abs(*server_time - signed_at) < tolerated_skew) return std::nullopt;
  return *server_time - now();
}

}  // namespace tonnage::backend::s3
