// What an AWS service means by a reply that is not a success.
#pragma once

#include <string>

#include "net/retry.hpp"

namespace tonnage::backend::s3 {

struct ErrorReply {
  int status = 0;
  std::string code;  // empty when the body is not an error document, as after HEAD
  std::string message;
  std::string region;             // where the bucket is, if the reply says
  bool has_unknown_body = false;  // the body is not from S3, such as a web server's page

  // A 2xx whose body is an error document is given the status 500, or 403 for a denial.
  static ErrorReply of(const net::HttpResponse& response);

  [[nodiscard]] bool key_is_absent() const {
    return status == 404 && code != "NoSuchBucket" && !has_unknown_body;
  }
  [[nodiscard]] bool token_expired() const;
  // Returns whether fresh credentials might be accepted.
  [[nodiscard]] bool is_credential_error() const;
  [[nodiscard]] net::Retryability retryability() const;

  // Returns text such as "AccessDenied: Access Denied (HTTP 403)".
  [[nodiscard]] std::string describe() const;
};

// Names the setting that may fix the error. Returns "" if there is none.
std::string hint_for(const net::TransportError& transport_error);

}  // namespace tonnage::backend::s3
