// What every back end promises. TONNAGE_CONTRACT_STORE names the store to hold to it.
#include <atomic>
#include <limits>
#include <random>

#include <gtest/gtest.h>

#include "backend/backend.hpp"
#include "base/error.hpp"
#include "base/thread_pool.hpp"
#include "os/environment.hpp"

namespace tonnage::backend {
namespace {

using Keys = std::vector<Key>;

std::string noise(std::size_t size) {
  std::mt19937_64 generator(size);
  std::string bytes(size + 8, '\0');
  for (std::size_t at = 0; at < size; at += 8) store_unaligned(generator(), &mutable_bytes_of(bytes)[at]);
  bytes.resize(size);
  return bytes;
}

class Contract : public testing::Test {
protected:
  void SetUp() override {
    const auto root = os::env("TONNAGE_CONTRACT_STORE");
    ASSERT_TRUE(root) << "set TONNAGE_CONTRACT_STORE to a directory or s3://BUCKET/PREFIX";
    location = *root + "/" + random_hex(6);
    store = open(location);
  }

  void put(const Key& key, std::string_view contents) const {
    store->put(key, bytes_of(contents), Durability::required);
  }

  [[nodiscard]] std::optional<Version> put_if(const Key& key, std::string_view contents,
                                              const std::optional<Version>& expected) const {
    return store->put_if(key, bytes_of(contents), expected).version;
  }

  [[nodiscard]] std::optional<std::string> contents(const Key& key) const {
    auto object = store->get(key);
    return object ? std::optional(std::move(object->contents)) : std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> read(const Key& key, Range range) const {
    std::string bytes;
    const bool found = store->read(key, range, [&](Bytes piece) { bytes += text_of(piece); });
    return found ? std::optional(bytes) : std::nullopt;
  }

  [[nodiscard]] Keys list(const std::string& prefix, std::size_t expected_count = 1000) const {
    Keys keys;
    const auto collect = [&](const ObjectInfo& object) {
      keys.push_back(object.key);
      return true;
    };
    store->list(prefix, collect, expected_count);
    return keys;
  }

  // In pieces that fit no part evenly.
  [[nodiscard]] std::unique_ptr<Upload> upload_unfinished(const Key& key, std::string_view bytes) const {
    constexpr std::size_t piece = 3'000'001;
    auto upload = store->begin_upload(key, bytes.size());
    for (std::size_t at = 0; at < bytes.size(); at += piece)
      upload->append(bytes_of(bytes.substr(at, piece)));
    return upload;
  }

  std::string location;
  std::unique_ptr<Backend> store;
};

TEST_F(Contract, OpeningMakesNoRequest) {
  EXPECT_EQ(store->traffic().requests, 0);
}

TEST_F(Contract, AnAbsentKeyIsAnOrdinaryResult) {
  EXPECT_FALSE(store->stat("no/such"));
  EXPECT_FALSE(store->get("no/such"));
  EXPECT_FALSE(read("no/such", {0, 10}));
  EXPECT_FALSE(read("no/such", {0, 0}));
  EXPECT_EQ(list(""), Keys{});
  EXPECT_NO_THROW(store->remove("no/such"));
}

TEST_F(Contract, ObjectsOfEverySizeComeBack) {
  for (const std::size_t size : {0, 1, 70'000, 3'000'000, 2'000'000}) {
    const std::string bytes = noise(size);
    put("object", bytes);
    EXPECT_TRUE(contents("object") == bytes) << size;
    const ObjectInfo info = store->stat("object").value();
    EXPECT_EQ(info.key, "object");
    EXPECT_EQ(info.size, size);
    EXPECT_LT(std::chrono::abs(now() - info.modified), std::chrono::minutes(5));
  }
}

TEST_F(Contract, AnObjectMayLookLikeAnError) {
  const std::string document = "<Error><Code>InternalError</Code></Error>";
  put("object", document);
  EXPECT_EQ(contents("object"), document);
}

TEST_F(Contract, KeysAreLiteral) {
  const Keys keys{"a+b:c d%2F&é", "q?x=1#y", "sub dir/<'\">", "~!*(),;=@$[]", "模型/😀"};
  for (const Key& key : keys) put(key, key);
  for (const Key& key : keys) {
    EXPECT_EQ(contents(key), key);
    EXPECT_EQ(list(key), Keys{key});
  }
  EXPECT_EQ(list("", 2), keys);
}

TEST_F(Contract, AFolderIsNotAnObject) {
  put("folder/object", "x");
  EXPECT_FALSE(store->stat("folder"));
}

TEST_F(Contract, ARangeStopsWhereTheObjectEnds) {
  put("digits", "0123456789");
  put("empty", "");
  EXPECT_EQ(read("digits", {0, 10}), "0123456789");
  EXPECT_EQ(read("digits", {3, 4}), "3456");
  EXPECT_EQ(read("digits", {3, 0}), "");
  EXPECT_EQ(read("digits", {8, 100}), "89");
  EXPECT_EQ(read("digits", {8, std::numeric_limits<std::uint64_t>::max()}), "89");
  EXPECT_EQ(read("digits", {10, 5}), "");
  EXPECT_EQ(read("digits", {50, 5}), "");
  EXPECT_EQ(read("empty", {0, 5}), "");
}

TEST_F(Contract, ALongRangeArrivesInOrder) {
  const std::string bytes = noise(5 * mib);
  put("object", bytes);
  EXPECT_TRUE(read("object", {12'345, 4 * mib}) == bytes.substr(12'345, 4 * mib));
}

TEST_F(Contract, AnExceptionFromTheSinkPassesThrough) {
  struct DiskFull {};
  put("object", noise(1 * mib));
  EXPECT_THROW(std::ignore = store->read("object", {0, 1 * mib}, [](Bytes) { throw DiskFull(); }), DiskFull);
  EXPECT_EQ(read("object", {0, 8}), noise(1 * mib).substr(0, 8));
}

TEST_F(Contract, ListingIsByPrefixInByteOrder) {
  for (const char* key : {"p/a0", "p/a/b", "p/a-b", "p/B", "pq", "o"}) put(key, "four");
  EXPECT_EQ(list("p/"), (Keys{"p/B", "p/a-b", "p/a/b", "p/a0"}));
  EXPECT_EQ(list("p/a"), (Keys{"p/a-b", "p/a/b", "p/a0"}));
  EXPECT_EQ(list("p").size(), 5);
  EXPECT_EQ(list("z"), Keys{});
}

TEST_F(Contract, ListingGoesPastTheExpectedCount) {
  const Keys keys{"k/1", "k/2", "k/3/a", "k/3/b", "k/4"};
  for (const Key& key : keys) put(key, "");
  for (const std::size_t expected_count : {0, 1, 3, 5}) EXPECT_EQ(list("k/", expected_count), keys);
}

TEST_F(Contract, ListingDescribesObjectsAndStopsWhenAsked) {
  for (const char* key : {"a", "b", "c"}) put(key, "four");
  std::vector<ObjectInfo> seen;
  store->list("", [&](const ObjectInfo& object) {
    seen.push_back(object);
    return object.key != "b";
  });
  ASSERT_EQ(seen.size(), 2);
  EXPECT_EQ(seen[0].size, 4);
  EXPECT_LT(std::chrono::abs(seen[0].modified - store->stat("a").value().modified), Seconds(2));
}

TEST_F(Contract, StoresWithACommonPrefixStayApart) {
  open(location + "-other")->put("object", bytes_of("x"), Durability::optional);
  EXPECT_EQ(list(""), Keys{});
}

TEST_F(Contract, RemovingLeavesTheOthers) {
  put("d/gone", "x");
  put("d/kept", "x");
  store->remove("d/gone");
  EXPECT_FALSE(store->stat("d/gone"));
  EXPECT_EQ(list(""), Keys{"d/kept"});
}

TEST_F(Contract, CreatingNeedsAnAbsentKey) {
  const ConditionalPut first = store->put_if("object", bytes_of("first"), std::nullopt);
  EXPECT_FALSE(first.in_doubt);
  EXPECT_EQ(first.version, store->get("object").value().version);
  EXPECT_FALSE(put_if("object", "second", std::nullopt));
  EXPECT_EQ(contents("object"), "first");
}

TEST_F(Contract, SwappingNeedsTheCurrentVersion) {
  const Version first = put_if("object", "first", std::nullopt).value();
  const Version second = put_if("object", "second", first).value();
  EXPECT_FALSE(put_if("object", "stale", first));
  EXPECT_EQ(contents("object"), "second");
  EXPECT_EQ(store->get("object").value().version, second);
}

TEST_F(Contract, SwappingDoesNotReviveARemovedObject) {
  const Version version = put_if("object", "first", std::nullopt).value();
  store->remove("object");
  EXPECT_FALSE(put_if("object", "revived", version));
  EXPECT_FALSE(store->stat("object"));
}

TEST_F(Contract, OneOfManyRacingSwapsWins) {
  const Version version = put_if("object", "start", std::nullopt).value();
  constexpr std::size_t racers = 3;  // SeaweedFS makes each wait seconds for the one before
  std::atomic<int> winners = 0;
  parallel_for(racers, racers, [&](std::size_t racer) {
    winners += put_if("object", std::to_string(racer), version) ? 1 : 0;
  });
  EXPECT_EQ(winners, 1);
}

TEST_F(Contract, ManyThreadsShareAStore) {
  parallel_for(32, store->capabilities().concurrency, [&](std::size_t index) {
    const Key key = "shared/" + std::to_string(index);
    put(key, noise(1000 + index));
    EXPECT_EQ(contents(key), noise(1000 + index));
  });
  EXPECT_EQ(list("shared/").size(), 32);
}

TEST_F(Contract, ASmallUploadShowsOnlyOnceFinished) {
  for (const std::string bytes : {"", "small"}) {
    const Key key = "upload" + bytes;
    const auto upload = upload_unfinished(key, bytes);
    EXPECT_FALSE(store->stat(key));
    upload->finish();
    EXPECT_EQ(contents(key), bytes);
  }
}

TEST_F(Contract, ALargeUploadShowsOnlyOnceFinished) {
  const std::string bytes = noise(33 * mib);
  const auto upload = upload_unfinished("large +upload", bytes);
  EXPECT_EQ(list(""), Keys{});
  upload->finish();
  EXPECT_TRUE(read("large +upload", {0, bytes.size() + 1}) == bytes);
}

TEST_F(Contract, AnAbandonedUploadLeavesTheOldObject) {
  put("object", "old");
  upload_unfinished("object", noise(17 * mib)).reset();
  EXPECT_EQ(contents("object"), "old");
  EXPECT_EQ(list(""), Keys{"object"});
}

TEST_F(Contract, TrafficCountsBothWays) {
  constexpr std::size_t size = 100'000;
  put("object", noise(size));
  const Traffic written = store->traffic();
  EXPECT_TRUE(contents("object"));
  const Traffic fetched = store->traffic() - written;
  for (const std::uint64_t bytes : {written.sent_bytes, fetched.received_bytes}) {
    EXPECT_GE(bytes, size);
    EXPECT_LT(bytes, size + 2000);
  }
  EXPECT_EQ(written.requests, 1);
  EXPECT_EQ(fetched.requests, 1);
}

}  // namespace
}  // namespace tonnage::backend
