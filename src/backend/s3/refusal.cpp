#include "backend/s3/refusal.hpp"

#include <array>

#include <fmt/core.h>
#include <pugixml.hpp>

#include "base/secrets.hpp"
#include "base/text.hpp"

namespace tonnage::backend::s3 {
namespace {

// Sent with a 4xx, yet worth another attempt.
constexpr auto passing_codes = std::to_array<std::string_view>({
    // The body was damaged on its way.
    "BadDigest",
    "IncompleteBody",
    "XAmzContentChecksumMismatch",
    "XAmzContentSHA256Mismatch",
    // Another write to the key was under way.
    "ConditionalRequestConflict",
    "OperationAborted",
    // The service is busy, or its name has yet to reach every DNS server.
    "IDPCommunicationError",
    "RequestLimitExceeded",
    "RequestTimeout",
    "SlowDown",
    "TemporaryRedirect",
    "Throttling",
    "ThrottlingException",
});

// Usually final, but also what damage to a request's headers, or STS's trouble with an issuer, looks like.
constexpr auto doubtful_codes = std::to_array<std::string_view>({
    "InvalidDigest",
    "InvalidIdentityToken",
    "SignatureDoesNotMatch",
});

}  // namespace

Refusal Refusal::of(const net::HttpResponse& response) {
  pugi::xml_document document;
  const bool parsed = document.load_buffer(response.body.data(), response.body.size());
  // STS wraps the element that S3 sends bare.
  const pugi::xml_node root = parsed ? document.document_element() : pugi::xml_node();
  const pugi::xml_node error = std::string_view(root.name()) == "Error" ? root : root.child("Error");
  Refusal refusal{.status = response.status,
                  .code = error.child_value("Code"),
                  .message = error.child_value("Message"),
                  .region = response.header("x-amz-bucket-region")};
  if (refusal.region.empty()) refusal.region = error.child_value("Region");
  refusal.foreign = refusal.code.empty() && !trim(response.body).empty();
  if (response.ok() && !refusal.code.empty()) refusal.status = refusal.code == "AccessDenied" ? 403 : 500;
  return refusal;
}

bool Refusal::token_expired() const {
  return code == "ExpiredToken" || code == "TokenRefreshRequired";
}

bool Refusal::blames_credentials() const {
  return token_expired() || code == "InvalidAccessKeyId" || code == "InvalidToken" ||
         code == "InvalidTokenId" || code == "SignatureDoesNotMatch";
}

net::Retryability Refusal::retryability() const {
  if (contains(passing_codes, code) || net::retryability_of_status(status) == net::Retryability::transient)
    return net::Retryability::transient;
  // Whatever rotates an expired token may be just about to.
  return contains(doubtful_codes, code) || token_expired() || foreign ? net::Retryability::doubtful
                                                                      : net::Retryability::permanent;
}

std::string Refusal::describe() const {
  if (code.empty()) return fmt::format("HTTP {}{}", status, foreign ? ", and not in the words of S3" : "");
  // Some services quote the token that they refuse.
  const std::string said = mask_secrets(message.empty() ? code : fmt::format("{}: {}", code, message));
  constexpr std::size_t longest = 600;
  return fmt::format("{} (HTTP {})", printable(said.substr(0, longest)), status);
}

std::string hint_for(const net::TransportError& transport_error) {
  switch (transport_error.kind) {
    case net::TransportError::Kind::untrusted:
      return "set AWS_CA_BUNDLE to a PEM file with the authority that signed the server's certificate";
    case net::TransportError::Kind::stalled: return "if the link is merely slow, raise TONNAGE_STALL_TIMEOUT";
    case net::TransportError::Kind::unconnected:
      return "check the network, AWS_ENDPOINT_URL, AWS_REGION and the proxy variables";
    case net::TransportError::Kind::severed: break;
  }
  return "";
}

}  // namespace tonnage::backend::s3
