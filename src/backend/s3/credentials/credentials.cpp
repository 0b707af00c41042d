#include "backend/s3/credentials/credentials.hpp"

#include "backend/s3/error_reply.hpp"
#include "backend/s3/signature.hpp"
#include "base/json.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "os/file.hpp"

namespace tonnage::backend::s3 {
namespace {

std::string header_value(std::string_view text, std::string_view source) {
  const std::string_view value = trim(text);
  if (printable(value) != value) {
    throw Error(ErrorKind::unreachable, "a key or token from {} is not one line of text", source);
  }
  return std::string(value);
}

}  // namespace

net::HttpResponse CredentialClient::send(std::string_view service, net::HttpRequest request,
                                         const BodyCheck& is_complete) {
  request.stall_timeout = settings_.stall_timeout;
  for (net::Retry retry(settings_.max_attempts);;) {
    net::HttpResponse response = http_.send(request);
    if (const auto& transport_error = response.transport_error) {
      if (retry.wait(retry.retryability_of(*transport_error, /*has_answered=*/false))) continue;
      throw Error(ErrorKind::unreachable, "cannot reach {} at {}: {}{}", service,
                  net::Url::parse(request.url).origin(), transport_error->reason, retry.attempts_note())
          .with_hint("{}", hint_for(*transport_error));
    }
    if (response.ok()) {
      if (!is_complete || is_complete(response.body) || !retry.wait(net::Retryability::doubtful))
        return response;
    } else {
      const ErrorReply error_reply = ErrorReply::of(response);
      if (!retry.wait(error_reply.has_unknown_body ? net::retryability_of_status(error_reply.status)
                                                   : error_reply.retryability()))
        return response;
    }
  }
}

std::string accept_secret(std::string_view value, std::string_view source) {
  register_secret(value);
  return header_value(value, source);
}

Credentials check_credentials(Credentials credentials) {
  credentials.secret_key = header_value(credentials.secret_key, credentials.source);
  credentials.session_token = header_value(credentials.session_token, credentials.source);
  credentials.access_key = header_value(credentials.access_key, credentials.source);
  if (credentials.access_key.empty() || credentials.secret_key.empty()) {
    throw Error(ErrorKind::unreachable, "the credentials from {} lack the {}", credentials.source,
                credentials.access_key.empty() ? "access key id" : "secret access key");
  }
  return credentials;
}

Credentials accept_credentials(Credentials credentials) {
  register_variable("AWS_SECRET_ACCESS_KEY", credentials.secret_key);
  register_variable("AWS_SESSION_TOKEN", credentials.session_token);
  return check_credentials(std::move(credentials));
}

Credentials parse_credentials_json(const std::string& text, std::string source) {
  if (!is_json_object(text)) throw Error(ErrorKind::unreachable, "{} did not give a JSON object", source);
  const std::string token = json_text(text, "SessionToken");
  return {.access_key = json_text(text, "AccessKeyId"),
          .secret_key = json_text(text, "SecretAccessKey"),
          .session_token = token.empty() ? json_text(text, "Token") : token,
          .expiry = parse_timestamp(json_text(text, "Expiration")),
          .source = std::move(source)};
}

std::string json_text(const std::string& text, const std::string& name) {
  const Json object = parse_json(text);
  const auto member = object.find(name);
  if (member == object.end() || member->is_null()) return "";
  return member->is_string() ? member->get<std::string>() : dump(*member);
}

bool is_json_object(const std::string& text) {
  return parse_json(text).is_object();
}

std::string read_token_file(const std::string& path) {
  try {
    return accept_secret(os::File::open(path).read_all(1 * mib), quote(path));
  } catch (const Error& error) {
    throw Error(ErrorKind::unreachable, "no token to obtain credentials with: {}", error.what());
  }
}

}  // namespace tonnage::backend::s3
