// How to reach AWS or a service like it, from the environment and the selected profile.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/units.hpp"
#include "net/retry.hpp"

namespace tonnage::backend::s3 {

// One section of ~/.aws/config and ~/.aws/credentials. A nested setting is named like "s3.addressing_style".
struct Profile {
  std::string name;
  std::map<std::string, std::string> settings;

  [[nodiscard]] std::optional<std::string> get(const std::string& setting) const;
};

// Returns AWS_PROFILE, AWS_DEFAULT_PROFILE or else "default".
std::string selected_profile_name();

// Reads both files afresh, and merges in the profile's `services` section. The credentials file takes
// precedence. Returns nothing when neither file has the profile.
std::optional<Profile> load_profile(const std::string& name);

// The same, but throws ErrorKind::usage for a profile that does not exist.
Profile require_profile(const std::string& name);

// Names the files that load_profile reads, for messages.
std::string profile_files();

enum class Addressing { automatic, path, virtual_host };

struct Settings {
  // If this is set, the endpoint and the credentials are that profile's, whatever the environment says.
  std::string own_profile;
  std::string region = "us-east-1";
  std::optional<net::Url> s3_endpoint;  // empty for AWS itself
  std::optional<net::Url> sts_endpoint;
  Addressing addressing = Addressing::automatic;
  std::optional<std::string> ca_bundle;
  std::uint64_t max_attempts = net::usual_max_attempts;
  Seconds stall_timeout{20};

  // Refuses a value that makes no sense with ErrorKind::usage.
  static Settings load(const std::string& own_profile = "");

  // Returns the URL to which a slash and a key are appended.
  [[nodiscard]] net::Url bucket_url(const std::string& bucket, const std::string& bucket_region) const;
  [[nodiscard]] net::Url sts_url() const;
};

// Returns whether `text` is safe to put in a host name and a signature.
bool is_region_name(std::string_view text);

// Returns "amazonaws.com", except in China.
std::string aws_domain(std::string_view region);

}  // namespace tonnage::backend::s3
