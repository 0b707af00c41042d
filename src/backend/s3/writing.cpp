#include "backend/s3/writing.hpp"

#include "backend/s3/reading.hpp"

namespace tonnage::backend::s3 {
namespace {

constexpr int precondition_failed = 412;

Request put_with_checksum(const std::string& key, Bytes bytes, const std::string& header,
                          std::string_view digest) {
  return {.method = "PUT",
          .key = key,
          .headers = {{"content-type", "application/octet-stream"}, {header, base64(digest)}},
          .body = bytes};
}

bool is_unimplemented(const Refusal& refusal) {
  return refusal.status == 501 || refusal.code == "NotImplemented";
}

}  // namespace

Request put_with_md5(const std::string& key, Bytes bytes) {
  return put_with_checksum(key, bytes, "content-md5", md5(bytes));
}

Delivery ObjectWriter::put(const std::string& key, Bytes bytes) {
  // MD5 is slower than all the rest of a push together, and a CRC costs next to nothing.
  bool in_doubt = false;
  if (bytes.size() <= largest_signed_body || !verifies_crc_ || !put_with_crc(key, bytes, in_doubt)) {
    Call call(bucket_, put_with_md5(key, bytes));
    std::ignore = call.send();
    in_doubt = in_doubt || call.in_doubt();
  }
  return in_doubt ? Delivery::in_doubt : Delivery::once;
}

bool ObjectWriter::put_with_crc(const std::string& key, Bytes bytes, bool& in_doubt) {
  const std::string header = "x-amz-checksum-crc32";
  const std::string crc = crc32(bytes);
  Request request = put_with_checksum(key, bytes, header, crc);
  request.expects = [](const Refusal& refusal) {
    return is_unimplemented(refusal) || refusal.code == "InvalidArgument" || refusal.code == "InvalidRequest";
  };
  Call call(bucket_, std::move(request));
  const net::HttpResponse response = call.send();
  in_doubt = call.in_doubt();
  // A store that has verified the CRC repeats it. Others ignore the header, or refuse it.
  if (response.ok() && response.header(header) == base64(crc)) return true;
  verifies_crc_ = false;
  const bool is_intact =
      response.ok() && response.header("etag") == fmt::format("\"{}\"", hex(bytes_of(md5(bytes))));
  in_doubt = in_doubt || (response.ok() && !is_intact);
  return is_intact;
}

ConditionalPut ObjectWriter::put_if(const std::string& key, Bytes bytes,
                                    const std::optional<Version>& expected) {
  Call call(bucket_, put_with_md5(key, bytes));
  if (accepts_conditions_) {
    // Some releases of MinIO let If-Match pass when the key is absent, which would revive a deleted object.
    if (expected && bucket_.settings().s3_endpoint && !head_object(bucket_, key)) return {};
    const std::string condition = expected ? "if-match" : "if-none-match";
    call.request().headers[condition] = expected.value_or("*");
    call.request().expects = [&](const Refusal& refusal) {
      return refusal.status == precondition_failed || (expected && refusal.key_is_absent()) ||
             is_unimplemented(refusal);
    };
    const net::HttpResponse response = call.send();
    if (response.ok()) return {response.header("etag"), call.in_doubt()};
    if (!is_unimplemented(Refusal::of(response))) return {std::nullopt, call.in_doubt()};
    accepts_conditions_ = false;
    call.request() = put_with_md5(key, bytes);
  }
  const net::HttpResponse response = call.send();
  return {response.header("etag"), call.in_doubt()};
}

}  // namespace tonnage::backend::s3
