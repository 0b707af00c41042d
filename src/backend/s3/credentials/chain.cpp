#include "backend/s3/credentials/chain.hpp"

#include "backend/s3/credentials/local_sources.hpp"
#include "backend/s3/credentials/sts.hpp"
#include "backend/s3/settings.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"

namespace tonnage::backend::s3 {
namespace {

using Found = std::optional<Credentials>;

Found from_keys(const std::optional<std::string>& access_key, const std::optional<std::string>& secret_key,
                const std::optional<std::string>& session_token, std::string source) {
  if (!access_key && !secret_key) return std::nullopt;
  return accept_credentials({.access_key = access_key.value_or(""),
                             .secret_key = secret_key.value_or(""),
                             .session_token = session_token.value_or(""),
                             .source = std::move(source)});
}

Found from_environment() {
  return from_keys(os::env("AWS_ACCESS_KEY_ID"), os::env("AWS_SECRET_ACCESS_KEY"),
                   os::env("AWS_SESSION_TOKEN"), "the environment");
}

// This is an error, because the runner's own credentials may have rights that the role deliberately lacks.
Error no_token_for_role() {
  return Error(ErrorKind::unreachable, "AWS_ROLE_ARN is set, but there is no token to assume it with")
      .with_hint(
          "set AWS_WEB_IDENTITY_TOKEN_FILE, or give a GitHub job `permissions: id-token: write`; to use "
          "other credentials, unset AWS_ROLE_ARN");
}

Found from_role_variables(CredentialClient& client) {
  const auto arn = os::env("AWS_ROLE_ARN");
  const auto token_file = os::env("AWS_WEB_IDENTITY_TOKEN_FILE");
  if (!arn && token_file)
    throw Error(ErrorKind::unreachable, "AWS_WEB_IDENTITY_TOKEN_FILE is set, and AWS_ROLE_ARN is not");
  if (!arn) return std::nullopt;
  const Role role{.arn = *arn, .session_name = os::env("AWS_ROLE_SESSION_NAME")};
  if (token_file) return from_token_file(client, role, *token_file);
  if (Found found = from_github(client, role)) return found;
  throw no_token_for_role();
}

std::string profile_source(const Profile& profile) {
  return "the profile " + quote(profile.name);
}

Found from_profile_keys(const Profile& profile) {
  return from_keys(profile.get("aws_access_key_id"), profile.get("aws_secret_access_key"),
                   profile.get("aws_session_token"), profile_source(profile));
}

// Returns the credentials that a profile holds itself, without assuming a role.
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

Found from_credential_source(CredentialClient& client, const std::string& source) {
  if (source == "Environment") return from_environment();
  if (source == "EcsContainer") return from_container(client);
  if (source == "Ec2InstanceMetadata") return from_instance(client);
  throw Error(ErrorKind::usage, "{} is not a credential_source", quote(source))
      .with_hint("{}", suggest(source, {"Environment", "EcsContainer", "Ec2InstanceMetadata"}));
}

// `visited` holds the profiles that wait for this one's credentials.
Found from_role_profile(CredentialClient& client, const Profile& profile,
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
  if (const auto path = profile.get("web_identity_token_file")) return from_token_file(client, role, *path);

  Found caller;
  if (const auto name = profile.get("source_profile")) {
    // Keys end the chain, which lets a profile be its own source.
    const Profile source = require_profile(*name);
    caller = from_profile_keys(source);
    if (!caller) caller = from_role_profile(client, source, visited);
    if (!caller) caller = from_plain_profile(source);
  } else if (const auto source = profile.get("credential_source")) {
    caller = from_credential_source(client, *source);
  } else {
    caller = from_github(client, role);
    if (caller) return caller;
  }
  if (!caller) {
    throw Error(ErrorKind::unreachable, "{} has no credentials to assume its role with",
                profile_source(profile))
        .with_hint("check its source_profile, credential_source or web_identity_token_file");
  }
  return assume_role(client, role, *caller);
}

std::string places_searched(const std::string& profile_name) {
  return fmt::format(
      "looked at AWS_ACCESS_KEY_ID, AWS_ROLE_ARN, the profile {} in {}, the container's variables and the "
      "instance metadata service{}",
      quote(profile_name), profile_files(), instance_metadata_disabled() ? " (disabled)" : "");
}

// Reads every variable and file afresh. The first source that is configured decides: if it fails, that is
// an error, since falling through would write under another identity. With none, the result is anonymous.
Credentials find_credentials(CredentialClient& client) {
  // A session token counts, because an earlier step may already have assumed the role.
  const bool has_token = os::env("AWS_WEB_IDENTITY_TOKEN_FILE") || os::env("ACTIONS_ID_TOKEN_REQUEST_URL") ||
                         os::env("AWS_SESSION_TOKEN");
  if (os::env("AWS_ROLE_ARN") && !has_token) throw no_token_for_role();
  if (Found found = from_environment()) return *found;
  const std::string name = selected_profile_name();
  const Profile profile = name == "default" ? load_profile(name).value_or(Profile()) : require_profile(name);
  Found found = from_role_profile(client, profile);
  if (!found) found = from_role_variables(client);
  if (!found) found = from_plain_profile(profile);
  if (!found) found = from_container(client);
  if (!found) found = from_instance(client);
  return found ? *found : Credentials{.source = places_searched(name)};
}

Credentials require_credentials_of(CredentialClient& client, const std::string& profile_name) {
  const Profile profile = require_profile(profile_name);
  Found found = from_role_profile(client, profile);
  if (!found) found = from_plain_profile(profile);
  if (found) return *found;
  throw Error(ErrorKind::unreachable, "{} has no credentials", profile_source(profile));
}

constexpr Seconds renewal_margin = std::chrono::minutes(15);

// Without this pause, every waiting thread would repeat the retries against a failing service.
constexpr Seconds pause_after_failure(10);

Seconds time_to_renewal(const Credentials& credentials) {
  if (!credentials.expiry) return Seconds::max();
  const Seconds left = *credentials.expiry - now();
  // New credentials look expired when this machine's clock is ahead, so use them and let the store decide.
  if (left <= Seconds(0)) return std::chrono::minutes(1);
  return std::max(left - renewal_margin, left / 2);
}

}  // namespace

Credentials CredentialCache::current() {
  const std::scoped_lock lock(mutex_);
  if (since_renewal_.elapsed() >= renew_after_) renew();
  if (failure_ && (!held_ || (held_->expiry && *held_->expiry <= now()))) throw Error(*failure_);
  return *held_;
}

bool CredentialCache::replace(const Credentials& refused) {
  const std::scoped_lock lock(mutex_);
  if (!held_->same_keys(refused)) return true;
  if (!failure_ || since_renewal_.elapsed() >= renew_after_) renew();
  if (failure_) throw Error(*failure_);
  return !held_->same_keys(refused);
}

void CredentialCache::renew() {
  try {
    Credentials found =
        own_profile_.empty() ? find_credentials(client_) : require_credentials_of(client_, own_profile_);
    // A file that is being rewritten, or a busy metadata service, must not turn a writer anonymous.
    if (found.anonymous() && held_ && !held_->anonymous()) {
      renew_after_ = pause_after_failure;
    } else {
      held_ = std::move(found);
      renew_after_ = time_to_renewal(*held_);
    }
    failure_.reset();
  } catch (const Error& error) {
    failure_ = error;
    renew_after_ = pause_after_failure;
  }
  since_renewal_ = {};
}

}  // namespace tonnage::backend::s3
