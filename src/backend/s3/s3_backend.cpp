#include "backend/s3/s3_backend.hpp"

#include <span>

#include "backend/s3/reading.hpp"
#include "backend/s3/s3_backend.hpp"
#include "backend/s3/writing.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace tonnage::backend::s3 {
namespace {

bool is_bucket_name(std::string_view name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  };
  return !name.empty() && name[0] != '.' && std::ranges::all_of(name, allowed);
}

class S3Backend final : public Backend {
public:
  S3Backend(Location location, const std::string& own_profile)
      : bucket_(std::move(location.bucket), Settings::load(own_profile)),
        prefix_(std::move(location.prefix)) {}

  std::optional<ObjectInfo> stat(const Key& key) override {
    const auto head = head_object(bucket_, prefix_ + key);
    if (!head) return std::nullopt;
    return ObjectInfo{key, head->size, head->modified, head->expires};
  }

  std::optional<Object> get(const Key& key) override { return get_object(bucket_, prefix_ + key); }

  bool read(const Key& key, Range range, const Sink& sink) override {
    return read_range(bucket_, prefix_ + key, range, sink);
  }

  Delivery put(const Key& key, Bytes bytes, Durability /*always durable*/) override {
    return writer_.put(prefix_ + key, bytes);
  }

  ConditionalPut put_if(const Key& key, Bytes bytes, const std::optional<Version>& expected) override {
    return writer_.put_if(prefix_ + key, bytes, expected);
  }

  std::unique_ptr<Upload> begin_upload(const Key& key, std::uint64_t size_hint) override {
    return begin_multipart(bucket_, writer_, prefix_ + key, size_hint);
  }

  void list(const std::string& prefix, const Visitor& visit, std::size_t expected_count) override {
    const auto visit_object = [&](const ObjectInfo& object) {
      // Consoles make an empty object to stand for a folder.
      return object.key.ends_with('/') ||
             visit({object.key.substr(prefix_.size()), object.size, object.modified});
    };
    list_objects(bucket_, prefix_ + prefix, visit_object, expected_count);
  }

  void remove(const Key& key) override {
    std::ignore =
        bucket_.send({.method = "DELETE", .key = prefix_ + key, .expects = &ErrorReply::key_is_absent});
  }

  CredentialSource credential_source() override {
    const Credentials credentials = bucket_.credentials();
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
  Bucket bucket_;
  ObjectWriter writer_{bucket_};
  const std::string prefix_;
};

}  // namespace

Location Location::parse(std::string_view text) {
  constexpr std::string_view scheme = "s3://";
  const auto refuse = [&](std::string_view problem) {
    return Error(ErrorKind::usage, "{} is not a store: {}", quote(text), problem)
        .with_hint("write it like s3://BUCKET/PREFIX; set AWS_ENDPOINT_URL for another S3 service");
  };
  const auto segments = split(text.starts_with(scheme) ? text.substr(scheme.size()) : "", '/');
  if (!is_bucket_name(segments.front())) throw refuse("it does not name a bucket");
  if (printable(text) != text) throw refuse("it is not printable UTF-8 text");
  Location location{.bucket = std::string(segments.front())};
  for (const std::string_view segment : std::span(segments).subspan(1)) {
    // Proxies and some stores would resolve these, and so write outside the prefix.
    if (segment == "." || segment == "..") throw refuse("its prefix has a '.' or '..' in it");
    if (!segment.empty()) location.prefix.append(segment).append("/");
  }
  return location;
}

std::unique_ptr<Backend> open_bucket(const std::string& location, const std::string& own_profile) {
  return std::make_unique<S3Backend>(Location::parse(location), own_profile);
}

}  // namespace tonnage::backend::s3
