#include "backend/backend.hpp"

#include <re2/re2.h>

#include "backend/directory/directory_backend.hpp"
#include "backend/s3/s3_backend.hpp"
#include "backend/web/web_backend.hpp"
#include "base/error.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"

namespace tonnage::backend {

std::unique_ptr<Backend> open(const std::string& location, const Access& access) {
  // The error must not quote the password, which may hold any character.
  static const RE2 login(R"((?s)([^/]*:/+)[^/:]*:(.*)@(.*))", RE2::Latin1);
  if (std::string scheme, password, rest; RE2::FullMatch(location, login, &scheme, &password, &rest)) {
    register_secret(password);
    throw Error(ErrorKind::usage, "{} is not a store: it holds a password", quote(scheme + "***@" + rest))
        .with_hint(
            "leave the login out, and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or TONNAGE_TOKEN");
  }
  if (location.starts_with("s3://")) return s3::open_bucket(location, access.aws_profile);
  if (location.starts_with("https://") || location.starts_with("http://"))
    return open_web_server(location, access.token);
  // A mistyped URL must not become a local directory that the runner then throws away.
  if (location.find(":/") != std::string::npos || to_lower(location).starts_with("s3:")) {
    throw Error(ErrorKind::usage, "{} is not a store", quote(location))
        .with_hint(
            "a store is a directory, s3://BUCKET/PREFIX or a web server's URL; set AWS_ENDPOINT_URL for "
            "another S3 service");
  }
  return open_directory(location);
}

std::unique_ptr<Backend> open_for_writing(const std::string& location, const Access& access) {
  auto opened = open(location, access);
  if (opened->capabilities().is_published) throw read_only(location);
  return opened;
}

Error read_only(const std::string& location) {
  return Error(ErrorKind::usage, "{} is on a web server, so tonnage can only read it", quote(location))
      .with_hint(
          "write to the directory or the s3://BUCKET/PREFIX behind it; set AWS_ENDPOINT_URL for an S3 "
          "service other than AWS");
}

}  // namespace tonnage::backend
