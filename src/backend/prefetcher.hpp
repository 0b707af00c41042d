// A chain of reads, in which each answer names the next object, usually repeats the chain of last time. This
// back end makes all of last time's reads at once, so that the chain takes one round trip. Nothing is taken
// from last time but the questions.
#pragma once

#include <map>
#include <mutex>

#include "backend/backend.hpp"
#include "base/json.hpp"

namespace tonnage::backend {

struct ReadRequest {
  std::string kind;  // get, read or list
  Key key;           // or a listing's prefix
  std::uint64_t offset = 0;
  std::uint64_t size = 0;  // or a listing's expected count

  auto operator<=>(const ReadRequest&) const = default;
};
TONNAGE_JSON_FIELDS(ReadRequest, kind, key, offset, size)

class Prefetcher final : public Backend {
public:
  Prefetcher(std::shared_ptr<Backend> inner, const std::vector<ReadRequest>& expected);

  // Drops the answers that are left, so that later reads are in their true order again.
  void drop_answers();

  // The same, and returns the reads that were made. Later ones only pass through.
  std::vector<ReadRequest> finish();

  std::optional<Object> get(const Key& key) override;
  bool read(const Key& key, Range range, const Sink& sink) override;
  void list(const std::string& prefix, const Visitor& visit, std::size_t expected_count) override;

  std::optional<ObjectInfo> stat(const Key& key) override { return inner_->stat(key); }
  Delivery put(const Key& key, Bytes bytes, Durability durability) override {
    return inner_->put(key, bytes, durability);
  }
  ConditionalPut put_if(const Key& key, Bytes bytes, const std::optional<Version>& expected) override {
    return inner_->put_if(key, bytes, expected);
  }
  std::unique_ptr<Upload> begin_upload(const Key& key, std::uint64_t size_hint) override {
    return inner_->begin_upload(key, size_hint);
  }
  void remove(const Key& key) override { inner_->remove(key); }
  CredentialSource credential_source() override { return inner_->credential_source(); }
  [[nodiscard]] Capabilities capabilities() const override { return inner_->capabilities(); }
  [[nodiscard]] Traffic traffic() const override { return inner_->traffic(); }

private:
  struct Answer {
    std::optional<Object> object;
    std::optional<std::vector<ObjectInfo>> listing;  // empty if there was more than expected
    std::optional<Error> error;
  };

  [[nodiscard]] Answer ask(const ReadRequest& request) const;

  // Notes the request. Each answer is given once, so a reader that tries again reaches the store.
  std::optional<Answer> take(const ReadRequest& request);

  std::shared_ptr<Backend> inner_;
  std::mutex mutex_;
  std::multimap<ReadRequest, Answer> answers_;
  std::optional<std::vector<ReadRequest>> made_{std::in_place};
};

}  // namespace tonnage::backend
