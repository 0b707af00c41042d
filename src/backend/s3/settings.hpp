// How to reach AWS or a service like it, from the environment and the selected profile.
#pragma once

#include <optional>
#include <string>

#include "base/units.hpp"
#include "net/url.hpp"

namespace tonnage::backend::s3 {

enum class Addressing { automatic, path, virtual_host };

struct Settings {
  std::string region = "us-east-1";
  std::optional<net::Url> s3_endpoint;  // empty for AWS itself
  std::optional<net::Url> sts_endpoint;
  Addressing addressing = Addressing::automatic;
  std::optional<std::string> ca_bundle;
  // When a fifth of all attempts fail, one request in 250 million runs out of twelve.
  std::uint64_t max_attempts = 12;
  Seconds stall_timeout{20};

  // Refuses a value that makes no sense with ErrorKind::usage.
  static Settings load();

  // What a key is appended to, after a slash.
  [[nodiscard]] net::Url bucket_url(const std::string& bucket, const std::string& bucket_region) const;
  [[nodiscard]] net::Url sts_url() const;
};

// Whether `text` is safe to put in a host name and a signature.
bool is_region_name(std::string_view text);

// "amazonaws.com", except in China.
std::string aws_domain(std::string_view region);

}  // namespace tonnage::backend::s3
