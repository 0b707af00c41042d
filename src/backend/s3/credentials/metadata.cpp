#include "backend/s3/credentials/metadata.hpp"

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "net/retry.hpp"
#include "os/environment.hpp"

namespace tonnage::backend::s3 {
namespace {

// Every anonymous reader outside EC2 waits this long.
constexpr Seconds instance_probe_timeout(1);

std::optional<std::string> container_url() {
  if (const auto path = os::env("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"))
    return "http://169.254.170.2" + *path;
  return os::env("AWS_CONTAINER_CREDENTIALS_FULL_URI");
}

std::string instance_url() {
  const bool ipv6 = to_lower(os::env("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE").value_or("")) == "ipv6";
  const std::string usual = ipv6 ? "http://[fd00:ec2::254]" : "http://169.254.169.254";
  return net::Url::parse(os::env("AWS_EC2_METADATA_SERVICE_ENDPOINT").value_or(usual)).text();
}

Credentials fetch_credentials(IssuerClient& issuers, const net::HttpRequest& request,
                              const std::string& source) {
  const net::HttpResponse response = issuers.ask(source, request, is_json_object);
  if (!response.ok()) {
    throw Error(ErrorKind::unreachable, "{} gave no credentials (HTTP {})", source, response.status);
  }
  return accept_credentials(parse_credentials_json(response.body, source));
}

}  // namespace

bool is_safe_container_endpoint(const net::Url& url) {
  constexpr auto local_hosts = std::to_array<std::string_view>(
      {"localhost", "[::1]", "169.254.170.2", "169.254.170.23", "[fd00:ec2::23]"});
  return url.scheme == "https" || contains(local_hosts, url.host) ||
         (url.has_numeric_host() && url.host.starts_with("127."));
}

std::optional<Credentials> from_container(IssuerClient& issuers) {
  const auto address = container_url();
  if (!address) return std::nullopt;
  const std::string source = "the container's credential service";
  const net::Url url = net::Url::parse(*address);
  if (!is_safe_container_endpoint(url)) {
    throw Error(ErrorKind::usage, "{} at {} is neither local nor behind TLS", source, url.origin())
        .with_hint("check AWS_CONTAINER_CREDENTIALS_FULL_URI");
  }
  net::HttpRequest request{
      .url = *address, .connect_timeout = Seconds(2), .bypass_proxy = url.scheme == "http"};
  if (const auto path = os::env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")) {
    request.headers["authorization"] = read_token_file(*path);
  } else if (const auto token = os::env("AWS_CONTAINER_AUTHORIZATION_TOKEN")) {
    request.headers["authorization"] = accept_secret(*token, "AWS_CONTAINER_AUTHORIZATION_TOKEN");
  }
  return fetch_credentials(issuers, request, source);
}

bool instance_metadata_disabled() {
  return to_lower(os::env("AWS_EC2_METADATA_DISABLED").value_or("")) == "true";
}

std::optional<Credentials> from_instance(IssuerClient& issuers) {
  if (instance_metadata_disabled()) return std::nullopt;
  const std::string source = "the instance metadata service";
  const std::string base = instance_url();
  const net::HttpRequest open_session{.method = "PUT",
                                      .url = base + "/latest/api/token",
                                      .headers = {{"x-aws-ec2-metadata-token-ttl-seconds", "300"}},
                                      .connect_timeout = instance_probe_timeout,
                                      .stall_timeout = instance_probe_timeout,
                                      .bypass_proxy = true};
  net::HttpResponse session = issuers.probe(open_session);
  if (net::retryability_of_status(session.status) == net::Retryability::transient)
    session = issuers.ask(source, open_session);
  if (!session.ok()) return std::nullopt;

  net::HttpRequest request{.url = base + "/latest/meta-data/iam/security-credentials/",
                           .headers = {{"x-aws-ec2-metadata-token", accept_secret(session.body, source)}},
                           .bypass_proxy = true};
  const net::HttpResponse roles = issuers.ask(source, request);
  const std::string_view role = trim(split(roles.body, '\n').front());
  if (!roles.ok() || role.empty()) return std::nullopt;
  // Every character that a role's name may hold is safe in a path as it is.
  request.url += role;
  return fetch_credentials(issuers, request, fmt::format("{}, for the role {}", source, quote(role)));
}

}  // namespace tonnage::backend::s3
