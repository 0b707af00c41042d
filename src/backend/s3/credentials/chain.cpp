#include "backend/s3/credentials/chain.hpp"

#include "backend/s3/credentials/metadata.hpp"
#include "backend/s3/credentials/process.hpp"
#include "backend/s3/credentials/sts.hpp"
#include "backend/s3/credentials/web_identity.hpp"
#include "backend/s3/profiles.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"

namespace tonnage::backend::s3 {
namespace {

using Found = std::optional<Credentials>;

Found from_environment() {
  const auto access_key = os::env("AWS_ACCESS_KEY_ID");
  const auto secret_key = os::env("AWS_SECRET_ACCESS_KEY");
  if (!access_key && !secret_key) return std::nullopt;
  return accept_credentials({.access_key = access_key.value_or(""),
                             .secret_key = secret_key.value_or(""),
                             .session_token = os::env("AWS_SESSION_TOKEN").value_or(""),
                             .source = "the environment"});
}

// The runner's own credentials may have rights that the role was chosen not to have.
Error no_token_for_role() {
  return Error(ErrorKind::unreachable, "AWS_ROLE_ARN is set, but there is no token to assume it with")
      .with_hint(
          "set AWS_WEB_IDENTITY_TOKEN_FILE, or give a GitHub job `permissions: id-token: write`; to use "
          "other "
          "credentials, unset AWS_ROLE_ARN");
}

Found from_role_variables(IssuerClient& issuers) {
  const auto arn = os::env("AWS_ROLE_ARN");
  const auto token_file = os::env("AWS_WEB_IDENTITY_TOKEN_FILE");
  if (!arn && token_file)
    throw Error(ErrorKind::unreachable, "AWS_WEB_IDENTITY_TOKEN_FILE is set, and AWS_ROLE_ARN is not");
  if (!arn) return std::nullopt;
  const Role role{.arn = *arn, .session_name = os::env("AWS_ROLE_SESSION_NAME")};
  if (token_file) return from_token_file(issuers, role, *token_file);
  if (Found found = from_github(issuers, role)) return found;
  throw no_token_for_role();
}

std::string profile_source(const Profile& profile) {
  return "the profile " + quote(profile.name);
}

Found from_profile_keys(const Profile& profile) {
  const auto access_key = profile.get("aws_access_key_id");
  const auto secret_key = profile.get("aws_secret_access_key");
  if (!access_key && !secret_key) return std::nullopt;
  return accept_credentials({.access_key = access_key.value_or(""),
                             .secret_key = secret_key.value_or(""),
                             .session_token = profile.get("aws_session_token").value_or(""),
                             .source = profile_source(profile)});
}

// What a profile holds by itself, without assuming a role.
Found from_plain_profile(const Profile& profile) {
  if (Found found = from_profile_keys(profile)) return found;
  if (const auto command = profile.get("credential_process")) {
    return from_process(*command, "the credential_process of " + profile_source(profile));
  }
  if (profile.get("sso_session") || profile.get("sso_start_url") || profile.get("login_session")) {
    throw Error(ErrorKind::unreachable, "{} signs in through a browser, which tonnage cannot do",
                profile_source(profile))
        .with_hint("use a profile with `credential_process = aws configure export-credentials --profile {}`",
                   shell_word(profile.name));
  }
  return std::nullopt;
}

Profile require_profile(const std::string& name) {
  if (auto profile = load_profile(name)) return std::move(*profile);
  throw Error(ErrorKind::usage, "there is no profile {} in {}", quote(name), profile_files());
}

Found from_credential_source(IssuerClient& issuers, const std::string& source) {
  if (source == "Environment") return from_environment();
  if (source == "EcsContainer") return from_container(issuers);
  if (source == "Ec2InstanceMetadata") return from_instance(issuers);
  throw Error(ErrorKind::usage, "{} is not a credential_source", quote(source))
      .with_hint("{}", suggest(source, {"Environment", "EcsContainer", "Ec2InstanceMetadata"}));
}

// `visited` holds the profiles that wait for this one's credentials.
Found from_role_profile(IssuerClient& issuers, const Profile& profile,
                        std::vector<std::string> visited = {}) {
  const auto arn = profile.get("role_arn");
  if (!arn && profile.get("web_identity_token_file"))
    throw Error(ErrorKind::unreachable, "{} has a token file, and no role_arn", profile_source(profile));
  if (!arn) return std::nullopt;
  const bool circular = contains(visited, profile.name);
  visited.push_back(profile.name);
  if (circular) {
    throw Error(ErrorKind::usage, "source_profile goes in a circle: {}", printable(join(visited, " -> ")));
  }
  const Role role{.arn = *arn,
                  .session_name = profile.get("role_session_name"),
                  .duration_seconds = profile.get("duration_seconds"),
                  .external_id = profile.get("external_id")};
  if (const auto path = profile.get("web_identity_token_file")) return from_token_file(issuers, role, *path);

  Found caller;
  if (const auto name = profile.get("source_profile")) {
    // Keys end the chain, which lets a profile be its own source.
    const Profile source = require_profile(*name);
    caller = from_profile_keys(source);
    if (!caller) caller = from_role_profile(issuers, source, visited);
    if (!caller) caller = from_plain_profile(source);
  } else if (const auto source = profile.get("credential_source")) {
    caller = from_credential_source(issuers, *source);
  } else {
    caller = from_github(issuers, role);
    if (caller) return caller;
  }
  if (!caller) {
    throw Error(ErrorKind::unreachable, "{} has no credentials to assume its role with",
                profile_source(profile))
        .with_hint("check its source_profile, credential_source or web_identity_token_file");
  }
  return assume_role(issuers, role, *caller);
}

std::string places_searched(const std::string& profile_name) {
  return fmt::format(
      "looked at AWS_ACCESS_KEY_ID, AWS_ROLE_ARN, the profile {} in {}, the container's variables and the "
      "instance metadata service{}",
      quote(profile_name), profile_files(), instance_metadata_disabled() ? " (disabled)" : "");
}

}  // namespace

Credentials find_credentials(IssuerClient& issuers) {
  // Keys that come with a session token may be the role's own, from an earlier step.
  const bool has_token = os::env("AWS_WEB_IDENTITY_TOKEN_FILE") || os::env("ACTIONS_ID_TOKEN_REQUEST_URL") ||
                         os::env("AWS_SESSION_TOKEN");
  if (os::env("AWS_ROLE_ARN") && !has_token) throw no_token_for_role();
  if (Found found = from_environment()) return *found;
  const std::string name = selected_profile_name();
  const Profile profile = name == "default" ? load_profile(name).value_or(Profile()) : require_profile(name);
  Found found = from_role_profile(issuers, profile);
  if (!found) found = from_role_variables(issuers);
  if (!found) found = from_plain_profile(profile);
  if (!found) found = from_container(issuers);
  if (!found) found = from_instance(issuers);
  return found ? *found : Credentials{.source = places_searched(name)};
}

}  // namespace tonnage::backend::s3
