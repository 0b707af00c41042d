// AWS Signature Version 4. Debian's libcurl has a signer, but it gets queries, paths and tokens wrong.
#pragma once

#include "backend/s3/credentials/credentials.hpp"
#include "backend/s3/encoding.hpp"
#include "net/client.hpp"

namespace tonnage::backend::s3 {

// What a signature covers.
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

// The request's headers, with the date, the session token and the signature added.
net::Headers sign(SignedParts request, const Credentials& credentials, const SigningScope& scope);

// A signature is good for minutes only, so a machine with a wrong clock signs by the server's. Returns
// how far ahead of this machine the server is, if `signed_at` was far enough off to explain a refusal.
std::optional<Timestamp::duration> clock_correction(const net::HttpResponse& refusal, Timestamp signed_at);

}  // namespace tonnage::backend::s3
