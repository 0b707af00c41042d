#include "backend/s3/credentials/local_sources.hpp"

#include <array>

#include "base/error.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "net/retry.hpp"
#include "os/environment.hpp"
#include "os/process.hpp"
#include "os/signals.hpp"

namespace tonnage::backend::s3 {
namespace {

// This is short because every anonymous reader outside EC2 waits for it.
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

Credentials fetch_credentials(CredentialClient& client, const net::HttpRequest& request,
                              const std::string& source) {
  const net::HttpResponse response = client.send(source, request, is_json_object);
  if (!response.ok()) {
    throw Error(ErrorKind::unreachable, "{} gave no credentials (HTTP {})", source, response.status);
  }
  return accept_credentials(parse_credentials_json(response.body, source));
}

// The timeout leaves a person time to approve a sign-in on another device.
constexpr Seconds process_timeout = std::chrono::minutes(5);

std::string describe_ending(const os::Outcome& outcome) {
  switch (outcome.ending) {
    case os::Ending::exited: return fmt::format("exited with {}", outcome.code);
    case os::Ending::signalled: return "was ended by " + os::signal_name(outcome.code);
    case os::Ending::not_found: return "did not start: it was not found";
    case os::Ending::not_started: return "did not start: " + std::generic_category().message(outcome.code);
    default: return "did not finish";
  }
}

}  // namespace

bool is_safe_container_endpoint(const net::Url& url) {
  constexpr auto local_hosts = std::to_array<std::string_view>(
      {"localhost", "[::1]", "169.254.170.2", "169.254.170.23", "[fd00:ec2::23]"});
  return url.scheme == "https" || contains(local_hosts, url.host) ||
         (url.has_numeric_host() && url.host.starts_with("127."));
}

std::optional<Credentials> from_container(CredentialClient& client) {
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
  return fetch_credentials(client, request, source);
}

bool instance_metadata_disabled() {
  return to_lower(os::env("AWS_EC2_METADATA_DISABLED").value_or("")) == "true";
}

std::optional<Credentials> from_instance(CredentialClient& client) {
  if (instance_metadata_disabled()) return std::nullopt;
  const std::string source = "the instance metadata service";
  const std::string base = instance_url();
  const net::HttpRequest open_session{.method = "PUT",
                                      .url = base + "/latest/api/token",
                                      .headers = {{"x-aws-ec2-metadata-token-ttl-seconds", "300"}},
                                      .connect_timeout = instance_probe_timeout,
                                      .stall_timeout = instance_probe_timeout,
                                      .bypass_proxy = true};
  net::HttpResponse session = client.probe(open_session);
  if (net::retryability_of_status(session.status) == net::Retryability::transient)
    session = client.send(source, open_session);
  if (!session.ok()) return std::nullopt;

  net::HttpRequest request{.url = base + "/latest/meta-data/iam/security-credentials/",
                           .headers = {{"x-aws-ec2-metadata-token", accept_secret(session.body, source)}},
                           .bypass_proxy = true};
  const net::HttpResponse roles = client.send(source, request);
  const std::string_view role = trim(split(roles.body, '\n').front());
  if (!roles.ok() || role.empty()) return std::nullopt;
  // Every character that a role's name may hold is safe in a path as it is.
  request.url += role;
  return fetch_credentials(client, request, fmt::format("{}, for the role {}", source, quote(role)));
}

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char open_quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (open_quote == 0 && (c == ' ' || c == '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const char next = at + 1 < line.size() ? line[at + 1] : '\0';
    const bool escapes = open_quote == 0 ? next != '\0' : open_quote == '"' && (next == '"' || next == '\\');
    if (c == '\\' && escapes) {
      words.back() += line[++at];
    } else if (c == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (c == '"' || c == '\'')) {
      open_quote = c;
    } else {
      words.back() += c;
    }
  }
  return open_quote == 0 ? words : std::vector<std::string>();
}

Credentials from_process(const std::string& command_line, const std::string& source) {
  const os::Command command{
      .arguments = split_words(command_line), .separate_streams = true, .timeout = process_timeout};
  if (command.arguments.empty()) throw Error(ErrorKind::usage, "{} has an unclosed quote", source);
  std::string output;
  std::string error_output;
  const os::Outcome outcome = os::run(command, [&](os::Stream stream, std::string_view text) {
    std::string& into = stream == os::Stream::out ? output : error_output;
    if (into.size() < 1 * mib) into += text;
  });
  os::check_interruption();
  if (!outcome.succeeded()) {
    // The command's arguments and standard output may hold secrets, so neither is shown.
    const std::string last_line = printable(mask_secrets(split(trim(error_output), '\n').back()));
    throw Error(ErrorKind::unreachable, "{}, {}, {}{}", source, quote(command.arguments[0]),
                describe_ending(outcome), last_line.empty() ? "" : ": " + last_line);
  }
  Credentials credentials = accept_credentials(parse_credentials_json(output, source));
  if (json_text(output, "Version") != "1") {
    throw Error(ErrorKind::unreachable, "{} did not print \"Version\": 1", source);
  }
  return credentials;
}

}  // namespace tonnage::backend::s3
