// Reads objects. Keys here are whole keys in the bucket; the contracts are those of Backend.
#pragma once

#include "backend/s3/bucket.hpp"

namespace tonnage::backend::s3 {

struct ObjectHead {
  std::uint64_t size = 0;
  Timestamp modified;
  std::optional<Timestamp> expires;
  net::Headers headers;
};

// Empty when the reply's headers do not give the object's size.
std::optional<ObjectHead> head_of(const net::HttpResponse& response);

std::optional<ObjectHead> head_object(Bucket& bucket, const std::string& key);

std::optional<Object> get_object(Bucket& bucket, const std::string& key);

// After a broken reply, asks only for what has not arrived.
bool read_range(Bucket& bucket, const std::string& key, Range range, const Backend::Sink& sink);

}  // namespace tonnage::backend::s3
