#include "backend/s3/credentials/sts.hpp"

#include <pugixml.hpp>

#include "backend/s3/credentials/trust_policy.hpp"
#include "backend/s3/refusal.hpp"
#include "backend/s3/signature.hpp"
#include "base/text.hpp"

namespace tonnage::backend::s3 {
namespace {

Query role_form(const std::string& action, const Role& role) {
  Query form{{"Action", action},
             {"Version", "2011-06-15"},
             {"RoleArn", role.arn},
             {"RoleSessionName", role.session_name.value_or("tonnage-" + random_hex(4))}};
  if (role.duration_seconds) form["DurationSeconds"] = *role.duration_seconds;
  return form;
}

// Unsigned without a `caller`.
net::HttpResponse post_to_sts(IssuerClient& issuers, const Query& form, const Credentials* caller = nullptr,
                              Timestamp time = {}) {
  net::Url url = issuers.settings().sts_url();
  url.path += "/";
  const std::string body = encode_query(form);
  net::Headers headers{{"host", url.authority()}, {"content-type", "application/x-www-form-urlencoded"}};
  if (caller != nullptr) {
    headers = sign({"POST", url.path, {}, headers, hex(bytes_of(sha256(bytes_of(body))))}, *caller,
                   {"sts", issuers.settings().region, time});
  }
  return issuers.ask("STS", {.method = "POST", .url = url.text(), .headers = headers, .body = bytes_of(body)},
                     [](const std::string& reply) { return !parse_sts_reply(reply).anonymous(); });
}

Credentials granted_role(const net::HttpResponse& response, const Role& role, std::string_view means) {
  Credentials credentials = parse_sts_reply(response.body);
  credentials.source = fmt::format("the role {}, assumed with {}", quote(role.arn), means);
  return accept_credentials(std::move(credentials));
}

}  // namespace

Credentials parse_sts_reply(const std::string& body) {
  pugi::xml_document document;
  if (!document.load_buffer(body.data(), body.size())) return {};
  const pugi::xml_node keys = document.select_node("//Credentials").node();
  return {.access_key = keys.child_value("AccessKeyId"),
          .secret_key = keys.child_value("SecretAccessKey"),
          .session_token = keys.child_value("SessionToken"),
          .expiry = parse_timestamp(keys.child_value("Expiration"))};
}

Credentials assume_role(IssuerClient& issuers, const Role& role, const Credentials& caller) {
  Query form = role_form("AssumeRole", role);
  if (role.external_id) form["ExternalId"] = *role.external_id;
  net::HttpResponse response = post_to_sts(issuers, form, &caller, now());
  if (const auto offset = clock_correction(response, now()); offset && !response.ok()) {
    response = post_to_sts(issuers, form, &caller, now() + *offset);
  }
  if (response.ok()) return granted_role(response, role, caller.source);
  throw Error(ErrorKind::unreachable, "cannot assume the role {} with {}: {}", quote(role.arn), caller.source,
              Refusal::of(response).describe())
      .with_hint("the role's trust policy must allow sts:AssumeRole to the owner of those credentials");
}

Credentials assume_role_with_token(IssuerClient& issuers, const Role& role, const std::string& token,
                                   std::string_view token_source) {
  Query form = role_form("AssumeRoleWithWebIdentity", role);
  form["WebIdentityToken"] = token;
  const net::HttpResponse response = post_to_sts(issuers, form);
  if (response.ok()) return granted_role(response, role, token_source);

  const Refusal refusal = Refusal::of(response);
  const std::string problem =
      fmt::format("cannot assume the role {} with {}: {}", quote(role.arn), token_source, refusal.describe());
  const auto claims = Claims::of(token);
  if (!claims || refusal.retryability() == net::Retryability::transient)
    throw Error(ErrorKind::unreachable, "{}", problem);
  throw Error(ErrorKind::unreachable, "{}\n{}", problem, claims->describe())
      .with_hint("{}", claims->advice(refusal.code, role.arn));
}

}  // namespace tonnage::backend::s3
