// Objects under a prefix of a bucket, in S3 or a service that speaks its protocol.
#pragma once

#include "backend/backend.hpp"

namespace tonnage::backend::s3 {

struct Location {
  std::string bucket;
  std::string prefix;  // empty, or ends in a slash

  // Parses s3://BUCKET or s3://BUCKET/PREFIX, where the prefix is literal text with no escapes. Throws
  // ErrorKind::usage for anything else.
  static Location parse(std::string_view text);

  bool operator==(const Location&) const = default;
};

// Opens the store at s3://BUCKET/PREFIX. The endpoint and the credentials come from the usual AWS settings,
// or else from `own_profile` alone.
std::unique_ptr<Backend> open_bucket(const std::string& location, const std::string& own_profile);

}  // namespace tonnage::backend::s3
