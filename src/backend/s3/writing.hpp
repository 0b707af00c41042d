// Writes whole objects, each with a checksum that the store verifies. Keys here are whole keys in the
// bucket; the contracts are those of Backend.
#pragma once

#include <atomic>

#include "backend/s3/bucket.hpp"

namespace tonnage::backend::s3 {

// Learns what the store can do from its replies. Safe to call from many threads.
class ObjectWriter {
public:
  explicit ObjectWriter(Bucket& bucket) : bucket_(bucket) {}

  Delivery put(const std::string& key, Bytes bytes);

  [[nodiscard]] ConditionalPut put_if(const std::string& key, Bytes bytes,
                                      const std::optional<Version>& expected);

private:
  // Returns false unless the store is known to hold exactly these bytes.
  [[nodiscard]] bool put_with_crc(const std::string& key, Bytes bytes, bool& in_doubt);

  Bucket& bucket_;
  std::atomic<bool> verifies_crc_ = true;
  std::atomic<bool> accepts_conditions_ = true;
};

// Builds a PUT with Content-MD5, which every store verifies.
Request put_with_md5(const std::string& key, Bytes bytes);

// Sends an object in parts while it is still being produced. One that fits a part becomes an ordinary PUT.
std::unique_ptr<Upload> begin_multipart(Bucket& bucket, ObjectWriter& writer, std::string key,
                                        std::uint64_t size_hint);

// Returns the text of the element at `path`, or "" when there is none or `xml` is incomplete.
std::string xml_text(const std::string& xml, const char* path);

}  // namespace tonnage::backend::s3
