#include "backend/s3/signature.hpp"

#include <array>
#include <memory>

#include <curl/curl.h>
#include <fmt/chrono.h>
#include <libdeflate.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tonnage::backend::s3 {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

std::string escape(std::string_view text) {
  if (text.empty()) return "";  // libcurl takes a length of zero to mean "up to the NUL"
  return CurlText(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free).get();
}

std::string digest_with(const char* algorithm, Bytes bytes) {
  std::array<std::uint8_t, EVP_MAX_MD_SIZE> digest;
  std::size_t size = 0;
  // MD5 only detects damage here, so it is fine on a machine that is held to FIPS.
  const char* properties = std::string_view(algorithm) == "MD5" ? "-fips" : nullptr;
  if (EVP_Q_digest(nullptr, algorithm, properties, bytes.data(), bytes.size(), digest.data(), &size) != 1) {
    throw Error(ErrorKind::failed, "this machine's OpenSSL does not offer {}", algorithm);
  }
  return std::string(text_of(Bytes(digest).first(size)));
}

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

std::string encode_path(std::string_view path) {
  std::vector<std::string> segments;
  for (const std::string_view segment : split(path, '/')) segments.push_back(escape(segment));
  return join(segments, "/");
}

std::string encode_query(const Query& query) {
  Query escaped;
  for (const auto& [name, value] : query) escaped.emplace(escape(name), escape(value));
  std::vector<std::string> pairs;
  for (const auto& [name, value] : escaped) pairs.push_back(fmt::format("{}={}", name, value));
  return join(pairs, "&");
}

std::string decode_listed_key(std::string key) {
  std::ranges::replace(key, '+', ' ');
  int size = 0;
  const CurlText decoded(curl_easy_unescape(nullptr, key.c_str(), 0, &size), curl_free);
  return {decoded.get(), static_cast<std::size_t>(size)};
}

std::string sha256(Bytes bytes) {
  return digest_with("SHA256", bytes);
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
  std::string code(32, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(message).data(), message.size(),
       mutable_bytes_of(code).data(), nullptr);
  return code;
}

std::string md5(Bytes bytes) {
  return digest_with("MD5", bytes);
}

// libdeflate is linked for its CRC alone, which is five times as fast as zlib's.
std::string crc32(Bytes bytes) {
  std::string digest(4, '\0');
  store_unaligned(libdeflate_crc32(0, bytes.data(), bytes.size()), mutable_bytes_of(digest).data());
  std::ranges::reverse(digest);
  return digest;
}

std::string base64(std::string_view raw) {
  std::string text((raw.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(
      EVP_EncodeBlock(mutable_bytes_of(text).data(), bytes_of(raw).data(), static_cast<int>(raw.size())));
  return text;
}

std::string decode_base64url(std::string_view text) {
  std::string padded(text);
  std::ranges::replace(padded, '-', '+');
  std::ranges::replace(padded, '_', '/');
  padded.resize((text.size() + 3) / 4 * 4, '=');
  std::string raw(padded.size(), '\0');
  const int size =
      EVP_DecodeBlock(mutable_bytes_of(raw).data(), bytes_of(padded).data(), static_cast<int>(padded.size()));
  raw.resize(size < 0 ? 0 : text.size() * 3 / 4);
  return raw;
}

std::optional<Timestamp> parse_http_time(const std::string& text) {
  const std::time_t time = curl_getdate(text.c_str(), nullptr);
  constexpr std::time_t year_10000 = 253'402'300'800;
  if (time < 0 || time >= year_10000) return std::nullopt;
  return Timestamp(std::chrono::seconds(time));
}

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

std::optional<Timestamp::duration> clock_correction(const net::HttpResponse& response, Timestamp signed_at) {
  // S3 allows 15 minutes, and other services 5.
  constexpr std::chrono::minutes tolerated_skew(4);
  const auto server_time = parse_http_time(response.header("date"));
  if (!server_time || std::chrono::abs(*server_time - signed_at) < tolerated_skew) return std::nullopt;
  return *server_time - now();
}

}  // namespace tonnage::backend::s3
