// Where in S3 a store is.
#pragma once

#include <string>
#include <string_view>

namespace tonnage::backend::s3 {

struct Location {
  std::string bucket;
  std::string prefix;  // empty, or ends in a slash

  // From s3://BUCKET or s3://BUCKET/PREFIX, where the prefix is literal text with no escapes. Anything else
  // is an ErrorKind::usage.
  static Location parse(std::string_view text);

  bool operator==(const Location&) const = default;
};

}  // namespace tonnage::backend::s3
