// Objects under a prefix of a bucket, in S3 or a service that speaks its protocol.
#pragma once

#include "backend/backend.hpp"

namespace tonnage::backend {

// `location` is as s3::Location reads it. The endpoint and the credentials come from the usual AWS settings.
std::unique_ptr<Backend> open_bucket(const std::string& location);

}  // namespace tonnage::backend
