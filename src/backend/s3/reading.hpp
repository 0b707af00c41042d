// Reads and lists objects. Keys here are whole keys in the bucket; the contracts are those of Backend.
#pragma once

#include "backend/s3/bucket.hpp"

namespace tonnage::backend::s3 {

struct ObjectHead {
  std::uint64_t size = 0;
  Timestamp modified;
  std::optional<Timestamp> expires;
  net::Headers headers;
};

// Returns nothing when the reply's headers do not give the object's size.
std::optional<ObjectHead> head_of(const net::HttpResponse& response);

std::optional<ObjectHead> head_object(Bucket& bucket, const std::string& key);

std::optional<Object> get_object(Bucket& bucket, const std::string& key);

// After a broken reply, asks only for what has not arrived.
bool read_range(Bucket& bucket, const std::string& key, Range range, const Backend::Sink& sink);

struct Page {
  std::vector<ObjectInfo> objects;
  bool truncated = false;
  std::string next_token;
};

// Returns nothing when the reply contradicts itself or the request.
std::optional<Page> parse_page(const std::string& body, const std::string& prefix);

void list_objects(Bucket& bucket, const std::string& prefix, const Backend::Visitor& visit,
                  std::size_t expected_count);

}  // namespace tonnage::backend::s3
