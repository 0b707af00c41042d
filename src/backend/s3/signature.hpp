// AWS Signature Version 4, and how S3 spells the keys, digests and times in a request. Debian's libcurl has a
// signer, but it gets queries, paths and tokens wrong.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "backend/s3/credentials/credentials.hpp"
#include "base/bytes.hpp"
#include "base/units.hpp"
#include "net/client.hpp"

namespace tonnage::backend::s3 {

using Query = std::map<std::string, std::string>;

// Escapes everything but A-Z a-z 0-9 - _ . ~ and the slash.
std::string encode_path(std::string_view path);

// Returns "a=1&b=2", escaped and in the order that a signature needs. It also serves as a form's body.
std::string encode_query(const Query& query);

// Undoes a listing's escapes, in which a plus sign is a space.
std::string decode_listed_key(std::string key);

// Digests are raw bytes, with the CRC in big-endian order.
std::string sha256(Bytes bytes);
std::string hmac_sha256(std::string_view key, std::string_view message);
std::string md5(Bytes bytes);
std::string crc32(Bytes bytes);

std::string base64(std::string_view raw);

// Decodes the unpadded, URL-safe alphabet of a JSON web token. Returns "" when `text` is anything else.
std::string decode_base64url(std::string_view text);

// Parses a time such as "Sat, 02 Jan 2027 03:04:05 GMT".
std::optional<Timestamp> parse_http_time(const std::string& text);

struct SignedParts {
  std::string method;
  std::string path;  // escaped, exactly as it is sent
  Query query;
  net::Headers headers;      // with "host"
  std::string payload_hash;  // SHA-256 in hexadecimal, or "UNSIGNED-PAYLOAD"
};

struct SigningScope {
  std::string service;
  std::string region;
  Timestamp time;
};

// Returns the request's headers, with the date, the session token and the signature added.
net::Headers sign(SignedParts request, const Credentials& credentials, const SigningScope& scope);

// A signature is good for minutes only, so a machine with a wrong clock signs by the server's. Returns
// how far ahead of this machine the server is, if `signed_at` was far enough off to explain a refusal.
std::optional<Timestamp::duration> clock_correction(const net::HttpResponse& response, Timestamp signed_at);

}  // namespace tonnage::backend::s3
