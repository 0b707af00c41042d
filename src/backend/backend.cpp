#include "backend/backend.hpp"

#include <re2/re2.h>

#include "backend/directory/directory_backend.hpp"
#include "backend/s3/s3_backend.hpp"
#include "base/error.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"

namespace tonnage::backend {

std::unique_ptr<Backend> open(const std::string& location) {
  // The error must not quote the password, which may hold any character.
  static const RE2 login(R"((?s)([^/]*:/+)[^/:]*:(.*)@(.*))", RE2::Latin1);
  if (std::string scheme, password, rest; RE2::FullMatch(location, login, &scheme, &password, &rest)) {
    register_secret(password);
    throw Error(ErrorKind::usage, "{} is not a store: it holds a password", quote(scheme + "***@" + rest))
        .with_hint("write s3://BUCKET/PREFIX, and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  if (location.starts_with("s3://")) return s3::open_bucket(location);
  // A mistyped URL must not become a local directory that the runner then throws away.
  if (location.find(":/") != std::string::npos || to_lower(location).starts_with("s3:")) {
    throw Error(ErrorKind::usage, "{} is not a store", quote(location))
        .with_hint(
            "a store is a directory or s3://BUCKET/PREFIX; set AWS_ENDPOINT_URL for another S3 service");
  }
  return open_directory(location);
}

}  // namespace tonnage::backend
