#include "backend/s3/s3_backend.hpp"

#include "backend/s3/listing.hpp"
#include "backend/s3/location.hpp"
#include "backend/s3/multipart.hpp"
#include "backend/s3/reading.hpp"
#include "backend/s3/writing.hpp"

namespace tonnage::backend {
namespace {

class S3Backend final : public Backend {
public:
  explicit S3Backend(s3::Location location)
      : bucket_(std::move(location.bucket), s3::Settings::load()), prefix_(std::move(location.prefix)) {}

  std::optional<ObjectInfo> stat(const Key& key) override {
    const auto head = s3::head_object(bucket_, prefix_ + key);
    if (!head) return std::nullopt;
    return ObjectInfo{key, head->size, head->modified, head->expires};
  }

  std::optional<Object> get(const Key& key) override { return s3::get_object(bucket_, prefix_ + key); }

  bool read(const Key& key, Range range, const Sink& sink) override {
    return s3::read_range(bucket_, prefix_ + key, range, sink);
  }

  Delivery put(const Key& key, Bytes bytes, Durability /*always durable*/) override {
    return writer_.put(prefix_ + key, bytes);
  }

  ConditionalPut put_if(const Key& key, Bytes bytes, const std::optional<Version>& expected) override {
    return writer_.put_if(prefix_ + key, bytes, expected);
  }

  std::unique_ptr<Upload> begin_upload(const Key& key, std::uint64_t size_hint) override {
    return s3::begin_multipart(bucket_, writer_, prefix_ + key, size_hint);
  }

  void list(const std::string& prefix, const Visitor& visit, std::size_t expected_count) override {
    const auto visit_object = [&](const ObjectInfo& object) {
      // Consoles make an empty object to stand for a folder.
      return object.key.ends_with('/') ||
             visit({object.key.substr(prefix_.size()), object.size, object.modified});
    };
    s3::list_objects(bucket_, prefix_ + prefix, visit_object, expected_count);
  }

  void remove(const Key& key) override {
    std::ignore =
        bucket_.send({.method = "DELETE", .key = prefix_ + key, .expects = &s3::Refusal::key_is_absent});
  }

  CredentialSource credential_source() override {
    const s3::Credentials credentials = bucket_.credentials();
    if (!credentials.anonymous()) return {credentials.source};
    return {"none were found, so requests are anonymous; " + credentials.source, true};
  }

  // With 48 requests at once, a gigabyte's tables, checks or hints take one round trip. Some releases of
  // MinIO swap removed keys, and no probe can show that another server never will.
  [[nodiscard]] Capabilities capabilities() const override {
    return {.concurrency = 48, .may_swap_removed_keys = bucket_.settings().s3_endpoint.has_value()};
  }

  [[nodiscard]] Traffic traffic() const override { return bucket_.traffic(); }

private:
  s3::Bucket bucket_;
  s3::ObjectWriter writer_{bucket_};
  const std::string prefix_;
};

}  // namespace

std::unique_ptr<Backend> open_bucket(const std::string& location) {
  return std::make_unique<S3Backend>(s3::Location::parse(location));
}

}  // namespace tonnage::backend
