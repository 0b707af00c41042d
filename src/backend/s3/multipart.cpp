#include "backend/s3/multipart.hpp"

#include <deque>
#include <sstream>

#include <pugixml.hpp>

#include "backend/s3/reading.hpp"
#include "base/thread_pool.hpp"
#include "os/signals.hpp"

namespace tonnage::backend::s3 {
namespace {

constexpr std::uint64_t max_parts = 10'000;
constexpr std::uint64_t smallest_part = 16 * mib;
constexpr std::uint64_t largest_part = 5 * gib;
constexpr std::uint64_t bytes_in_flight = 128 * mib;

// Metadata that tells this upload's object from any other under the key.
constexpr const char* upload_mark_header = "x-amz-meta-tonnage-upload";

// All parts but the last are equal, as R2 demands, with room for a hint that is short by half.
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
      // The failure that brought us here is the one to report.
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
      // Not a CRC: stores disagree on how those are declared for parts.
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
      call.request().expects = [](const Refusal& refusal) { return refusal.code == "NoSuchUpload"; };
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
