#include "backend/s3/location.hpp"

#include <span>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tonnage::backend::s3 {
namespace {

bool is_bucket_name(std::string_view name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  };
  return !name.empty() && name[0] != '.' && std::ranges::all_of(name, allowed);
}

}  // namespace

Location Location::parse(std::string_view text) {
  constexpr std::string_view scheme = "s3://";
  const auto refuse = [&](std::string_view problem) {
    return Error(ErrorKind::usage, "{} is not a store: {}", quote(text), problem)
        .with_hint("write it like s3://BUCKET/PREFIX; set AWS_ENDPOINT_URL for another S3 service");
  };
  const auto segments = split(text.starts_with(scheme) ? text.substr(scheme.size()) : "", '/');
  if (!is_bucket_name(segments.front())) throw refuse("it does not name a bucket");
  if (printable(text) != text) throw refuse("it is not printable UTF-8 text");
  Location location{.bucket = std::string(segments.front())};
  for (const std::string_view segment : std::span(segments).subspan(1)) {
    // Proxies and some stores would resolve these, and so write outside the prefix.
    if (segment == "." || segment == "..") throw refuse("its prefix has a '.' or '..' in it");
    if (!segment.empty()) location.prefix.append(segment).append("/");
  }
  return location;
}

}  // namespace tonnage::backend::s3
