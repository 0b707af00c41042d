#include "backend/s3/error_reply.hpp"

#include <array>

#include <fmt/core.h>
#include <pugixml.hpp>

#include "base/secrets.hpp"
#include "base/text.hpp"

namespace tonnage::backend::s3 {
namespace {

// These codes come with a 4xx status, but another attempt usually succeeds.
constexpr auto transient_codes = std::to_array<std::string_view>({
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

// These codes are usually final, but damaged headers or an unreachable identity provider cause them too.
constexpr auto doubtful_codes = std::to_array<std::string_view>({
    "InvalidDigest",
    "InvalidIdentityToken",
    "SignatureDoesNotMatch",
});

}  // namespace

ErrorReply ErrorReply::of(const net::HttpResponse& response) {
  pugi::xml_document document;
  const bool parsed = document.load_buffer(response.body.data(), response.body.size());
  // STS wraps the element that S3 sends bare.
  const pugi::xml_node root = parsed ? document.document_element() : pugi::xml_node();
  const pugi::xml_node error = std::string_view(root.name()) == "Error" ? root : root.child("Error");
  ErrorReply error_reply{.status = response.status,
                         .code = error.child_value("Code"),
                         .message = error.child_value("Message"),
                         .region = response.header("x-amz-bucket-region")};
  if (error_reply.region.empty()) error_reply.region = error.child_value("Region");
  error_reply.has_unknown_body = error_reply.code.empty() && !trim(response.body).empty();
  if (response.ok() && !error_reply.code.empty())
    error_reply.status = error_reply.code == "AccessDenied" ? 403 : 500;
  return error_reply;
}

bool ErrorReply::token_expired() const {
  return code == "ExpiredToken" || code == "TokenRefreshRequired";
}

bool ErrorReply::is_credential_error() const {
  return token_expired() || code == "InvalidAccessKeyId" || code == "InvalidToken" ||
         code == "InvalidTokenId" || code == "SignatureDoesNotMatch";
}

net::Retryability ErrorReply::retryability() const {
  if (contains(transient_codes, code) || net::retryability_of_status(status) == net::Retryability::transient)
    return net::Retryability::transient;
  // An expired token is retried, because whatever rotates it may be about to.
  return contains(doubtful_codes, code) || token_expired() || has_unknown_body ? net::Retryability::doubtful
                                                                               : net::Retryability::permanent;
}

std::string ErrorReply::describe() const {
  if (code.empty())
    return fmt::format("HTTP {}{}", status, has_unknown_body ? ", and not in the words of S3" : "");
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
    case net::TransportError::Kind::connect_failed:
      return "check the network, AWS_ENDPOINT_URL, AWS_REGION and the proxy variables";
    case net::TransportError::Kind::disconnected: break;
  }
  return "";
}

}  // namespace tonnage::backend::s3
