#include "backend/s3/writing.hpp"

#include <sstream>

#include <pugixml.hpp>

#include "backend/s3/reading.hpp"
#include "base/thread_pool.hpp"
#include "os/signals.hpp"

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

bool is_unimplemented(const ErrorReply& error_reply) {
  return error_reply.status == 501 || error_reply.code == "NotImplemented";
}

constexpr std::uint64_t max_parts = 10'000;
constexpr std::uint64_t smallest_part = 16 * mib;
constexpr std::uint64_t largest_part = 5 * gib;
constexpr std::uint64_t bytes_in_flight = 128 * mib;

// This metadata tells this upload's object from any other under the same key.
constexpr const char* upload_mark_header = "x-amz-meta-tonnage-upload";

// All parts but the last are equal, as R2 demands. The size allows for an object twice as large as the hint.
std::uint64_t part_size_for(std::uint64_t size_hint) {
  return std::clamp((size_hint / (max_parts / 2) / mib + 1) * mib, smallest_part, largest_part);
}

std::string completion_document(const std::vector<std::string>& etags) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("CompleteMultipartUpload");
  for (std::size_t index = 0; index < etags.size(); ++index) {
    pugi::xml_node part = root.append_child("Part");
    part.append_child("PartNumber").text() = index + 1;
    part.append_child("ETag").text() = etags[index].c_str();
  }
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

class MultipartUpload final : public Upload {
public:
  MultipartUpload(Bucket& bucket, ObjectWriter& writer, std::string key, std::uint64_t size_hint)
      : bucket_(bucket),
        writer_(writer),
        key_(std::move(key)),
        part_size_(part_size_for(size_hint)),
        sending_(std::in_place, std::max<std::uint64_t>(1, bytes_in_flight / part_size_),
                 ResultOrder::as_added) {}

  // The parts of an unfinished upload are invisible, and are billed until it is aborted.
  ~MultipartUpload() override {
    sending_.reset();  // a part that arrived after the abort would stay
    if (id_.empty()) return;
    try {
      const os::ShutdownGrace grace;
      std::ignore = bucket_.send({.method = "DELETE", .key = key_, .query = {{"uploadId", id_}}});
    } catch (...) {
      // Ignore it, so that the failure that ended the upload is the one reported.
    }
  }

  void append(Bytes bytes) override {
    while (!bytes.empty()) {
      if (part_.size() == part_size_) send_part();
      const Bytes piece = bytes.first(std::min(bytes.size(), part_size_ - part_.size()));
      part_.insert(part_.end(), piece.begin(), piece.end());
      bytes = bytes.subspan(piece.size());
    }
  }

  void finish() override {
    if (id_.empty()) {
      writer_.put(key_, part_);
      return;
    }
    send_part();
    while (!sending_->is_empty()) etags_.push_back(sending_->take());
    complete();
    id_.clear();
  }

private:
  void create() {
    Call call(bucket_,
              {.method = "POST",
               .key = key_,
               .query = {{"uploads", ""}},
               .headers = {{"content-type", "application/octet-stream"}, {upload_mark_header, mark_}}});
    while ((id_ = xml_text(call.send().body, "InitiateMultipartUploadResult/UploadId")).empty()) {
      call.reject("the reply names no upload");
    }
  }

  void send_part() {
    if (id_.empty()) create();
    if (sending_->is_full()) etags_.push_back(sending_->take());
    const std::size_t number = etags_.size() + sending_->size() + 1;
    if (number > max_parts) {
      throw Error(ErrorKind::failed, "an upload has outgrown {} parts of {}", max_parts,
                  format_size(part_size_));
    }
    sending_->add([this, number, part = std::exchange(part_, {})] {
      // Parts use MD5, because stores disagree on how a part's CRC is declared.
      Request request = put_with_md5(key_, part);
      request.query = {{"partNumber", std::to_string(number)}, {"uploadId", id_}};
      return bucket_.send(std::move(request)).header("etag");
    });
    part_.reserve(part_size_);
  }

  void complete() {
    const std::string document = completion_document(etags_);
    Call call(bucket_, {.method = "POST",
                        .key = key_,
                        .query = {{"uploadId", id_}},
                        .headers = {{"content-type", "application/xml"}},
                        .body = bytes_of(document),
                        .slow = true});
    while (true) {
      const auto response = call.attempt();
      if (response && !xml_text(response->body, "CompleteMultipartUploadResult/ETag").empty()) return;
      if (response) call.reject("the reply does not confirm the upload");
      // If only the reply was lost, the upload is gone and another attempt would be refused.
      if (call.in_doubt() && is_stored()) return;
      call.request().expects = [](const ErrorReply& error_reply) {
        return error_reply.code == "NoSuchUpload";
      };
    }
  }

  [[nodiscard]] bool is_stored() const {
    auto head = head_object(bucket_, key_);
    return head && head->headers[upload_mark_header] == mark_;
  }

  Bucket& bucket_;
  ObjectWriter& writer_;
  const std::string key_;
  const std::string mark_ = random_hex(8);
  const std::uint64_t part_size_;
  std::string id_;  // while the store holds an unfinished upload
  std::vector<std::uint8_t> part_;
  std::vector<std::string> etags_;
  std::optional<TaskQueue<std::string>> sending_;
};

}  // namespace

Request put_with_md5(const std::string& key, Bytes bytes) {
  return put_with_checksum(key, bytes, "content-md5", md5(bytes));
}

Delivery ObjectWriter::put(const std::string& key, Bytes bytes) {
  // Large objects use a CRC if the store verifies it, because MD5 is slower than all the rest of a push.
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
  request.expects = [](const ErrorReply& error_reply) {
    return is_unimplemented(error_reply) || error_reply.code == "InvalidArgument" ||
           error_reply.code == "InvalidRequest";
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
    call.request().expects = [&](const ErrorReply& error_reply) {
      return error_reply.status == precondition_failed || (expected && error_reply.key_is_absent()) ||
             is_unimplemented(error_reply);
    };
    const net::HttpResponse response = call.send();
    if (response.ok()) return {response.header("etag"), call.in_doubt()};
    if (!is_unimplemented(ErrorReply::of(response))) return {std::nullopt, call.in_doubt()};
    accepts_conditions_ = false;
    call.request() = put_with_md5(key, bytes);
  }
  const net::HttpResponse response = call.send();
  return {response.header("etag"), call.in_doubt()};
}

std::string xml_text(const std::string& xml, const char* path) {
  pugi::xml_document document;
  if (!document.load_buffer(xml.data(), xml.size())) return "";
  return document.first_element_by_path(path).child_value();
}

std::unique_ptr<Upload> begin_multipart(Bucket& bucket, ObjectWriter& writer, std::string key,
                                        std::uint64_t size_hint) {
  return std::make_unique<MultipartUpload>(bucket, writer, std::move(key), size_hint);
}

}  // namespace tonnage::backend::s3
