// How S3 spells keys, digests and times.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "base/units.hpp"

namespace tonnage::backend::s3 {

using Query = std::map<std::string, std::string>;

// Escapes everything but A-Z a-z 0-9 - _ . ~ and the slash.
std::string encode_path(std::string_view path);

// "a=1&b=2", escaped and in the order that a signature needs. Also the body of a form.
std::string encode_query(const Query& query);

// Undoes a listing's escapes, in which a plus sign is a space.
std::string decode_listed_key(std::string key);

// Digests are raw bytes, with the CRC in big-endian order.
std::string sha256(Bytes bytes);
std::string hmac_sha256(std::string_view key, std::string_view message);
std::string md5(Bytes bytes);
std::string crc32(Bytes bytes);

std::string base64(std::string_view raw);

// The unpadded, URL-safe alphabet of a JSON web token. Empty when `text` is anything else.
std::string decode_base64url(std::string_view text);

// "Sat, 02 Jan 2027 03:04:05 GMT".
std::optional<Timestamp> parse_http_time(const std::string& text);

}  // namespace tonnage::backend::s3
