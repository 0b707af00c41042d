// What an imagined later version of tonnage leaves in a store.
#include "codec/codec.hpp"
#include "inspect/difference.hpp"
#include "ledger/history.hpp"
#include "memory/commands.hpp"
#include "store/format/document.hpp"
#include "store/protocol/commit.hpp"
#include "store/upkeep/verify.hpp"
#include "store/write/hints.hpp"
#include "store/write/pack_uploader.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

Json fields_at(const Bucket& bucket, const Key& key) {
  return store::decode_document(bucket.objects.at(key).contents).fields;
}

void patch(Bucket& bucket, const Key& key, const Json& changes) {
  auto [fields, body] = store::decode_document(bucket.objects.at(key).contents);
  fields.merge_patch(changes);
  bucket.objects.at(key).contents = store::encode_document(fields, body);
}

TEST(LaterVersion, ARootIsRefusedByNameAndKeptWithItsPacks) {
  for (const Json& change : {Json{{"state", "archived"}}, Json{{"features", {"deltas"}}},
                             Json{{"state", "aborted"}, {"features", {"deltas"}}}}) {
    Bucket bucket;
    Client(bucket).push({"main", "a", 1, 0b000001});
    const store::Pushed later = Client(bucket).push({"main", "a", 2, 0b111110});
    // This version uses a fifth of the later one's pack, which is reason enough to rewrite that.
    Client(bucket).push({"main", "b", 3, 0b000010});
    patch(bucket, later.root.key(), change);
    const auto before = bucket.objects;
    bucket.age_by(std::chrono::days(400));

    const store::gc::Collected collected = Client(bucket).collect(0);
    EXPECT_THAT(collected.warnings,
                testing::ElementsAre("keeping 1 root that only a later tonnage can judge"));
    EXPECT_EQ(collected.new_packs.count, 0);
    for (const Key& key : {later.root.key(), later.tree.packs.at(0).key()})
      EXPECT_EQ(bucket.objects.at(key).contents, before.at(key).contents);
    EXPECT_EQ(Client(bucket).pull({"main", "a", 1, 0b000001}), Pulled::whole);
    EXPECT_THAT([&] { store::read_root(Client(bucket).open(), later.root); },
                throws(ErrorKind::unsupported, change.contains("features") ? "'deltas'" : "a new state"));
  }
}

TEST(LaterVersion, APushBorrowsNoChunkFromItsRoot) {
  Bucket bucket;
  patch(bucket, Client(bucket).push({"main", "a", 1, 0b11}).root.key(), {{"features", {"deltas"}}});
  EXPECT_EQ(Client(bucket).push({"main", "a", 2, 0b11}).new_bytes, 600);
}

TEST(LaterVersion, APushBorrowsNoChunkFromItsCheckpoint) {
  for (const bool has_features : {true, false}) {
    Bucket bucket;
    const store::Pushed pushed = Client(bucket).push({"main", "a", 1, 0b11});
    patch(bucket, pushed.root.key(), {{"features", {"rans"}}});
    store::write_checkpoint(Client(bucket).open(), "b", pushed.tree.packs);
    if (has_features) patch(bucket, "main/checkpoints/b", {{"features", {"rans"}}});
    EXPECT_EQ(Client(bucket).push({"main", "b", 2, 0b11}).new_bytes, has_features ? 600 : 0);
  }
}

TEST(LaterVersion, AnUntrustedRootWithAVastFieldCannotStopTheCollector) {
  Bucket bucket;
  patch(bucket, Client(bucket).push({"pr-1", "a", 1, 0b1}).root.key(),
        {{"state", "pending"}, {"junk", std::string(17'000, 'x')}});
  EXPECT_THAT(Client(bucket).collect().warnings,
              testing::ElementsAre(testing::HasSubstr("its header is too large")));
}

TEST(LaterVersion, ABodyThatCannotBeReadStopsTheCollectorAsUnsupported) {
  Bucket bucket;
  patch(bucket, Client(bucket).push({"main", "a", 1, 0b1}).root.key(),
        {{"features", {"new-body"}}, {"tree_size", 1}});
  EXPECT_THAT([&] { Client(bucket).collect(); }, throws(ErrorKind::unsupported, "'new-body'"));
  EXPECT_EQ(bucket.count("main/packs/"), 1);
}

TEST(LaterVersion, ACodingIsUnsupportedWhereAWrongByteIsDamage) {
  for (const bool is_marked : {true, false}) {
    Bucket bucket;
    const store::Pushed pushed = Client(bucket).push({"main", "a", 1, 0b1});
    const std::string start = is_marked ? std::string("\3TNGX\4\0\0\0rans", 13) : "\3";
    bucket.objects.at(pushed.tree.packs.at(0).key()).contents.replace(0, start.size(), start);
    EXPECT_THAT(
        [&] {
          std::ignore = Client(bucket).pull({"main", "a", 1, 0b1});
        },
        is_marked ? throws(ErrorKind::unsupported, "'rans'") : throws(ErrorKind::damaged));
    const store::Verified verified =
        store::verify(Client(bucket).open(), {{pushed.root}}, store::Depth::full, [](auto...) {});
    EXPECT_EQ(verified.unsupported.size(), is_marked ? 1 : 0);
    EXPECT_EQ(verified.damaged.size(), is_marked ? 0 : 1);
    EXPECT_EQ(bucket.count("main/damaged/"), is_marked ? 0 : 1);
  }
}

TEST(LaterVersion, ItsFieldsAndTheDigestSurviveAPinAndAMove) {
  Bucket bucket;
  Client(bucket).push({"main", "a", 1, 0b111111});
  const store::Pushed pushed = Client(bucket).push({"main", "a", 2, 0b000001});
  patch(bucket, pushed.root.key(), {{"signature", {1, 2}}, {"provenance", {{"builder", "b"}}}});
  patch(bucket, "main/heads/a", {{"latest_good", "x"}});
  ASSERT_TRUE(Client(bucket).pin({"main", "a", 2}));
  ASSERT_EQ(Client(bucket).collect(1).rewritten_packs.count, 1);
  const Json root = fields_at(bucket, pushed.root.key());
  EXPECT_EQ(root["pinned"], true);
  EXPECT_EQ(root["signature"], Json({1, 2}));
  EXPECT_EQ(root["provenance"]["builder"], "b");
  EXPECT_EQ(root["digest"], pushed.tree.content_digest().hex());
  EXPECT_EQ(fields_at(bucket, "main/heads/a")["roots"].size(), 1);
  EXPECT_EQ(fields_at(bucket, "main/heads/a")["latest_good"], "x");
}

TEST(LaterVersion, ItsFieldsInASampleStayWithThatSample) {
  Bucket bucket;
  const store::Store store = Client(bucket).open();
  const auto add = [&](int second) {
    ledger::add_sample(store, {{},
                               "a",
                               "",
                               "",
                               ledger::Status::over_budget,
                               "",
                               "r",
                               "",
                               {},
                               {},
                               Timestamp(std::chrono::seconds(second))});
  };
  add(1);
  Json samples = fields_at(bucket, "main/history/a/r")["samples"];
  samples[0]["joules"] = 7;
  patch(bucket, "main/history/a/r", {{"samples", samples}});
  ledger::accept_series(store, "a", "r");
  add(2);
  samples = fields_at(bucket, "main/history/a/r")["samples"];
  EXPECT_EQ(samples[0]["rejected"], false);
  EXPECT_EQ(samples[0]["joules"], 7);
  EXPECT_FALSE(samples[1].contains("joules"));
}

TEST(LaterVersion, ItsObjectsAreNotCollected) {
  Bucket bucket;
  Client(bucket).push({"main", "a", 1, 0b1});
  const std::array keys = {"main/deltas/00",
                           "main/heads/readme",
                           "main/heads/a/shard",
                           "main/packs/index",
                           "gc/plan",
                           "untrusted/pr-1/deltas/00",
                           "index"};
  for (const char* key : keys) bucket.objects[key] = {"later"};
  Client(bucket).collect(0);
  for (const char* key : keys) EXPECT_TRUE(bucket.objects.contains(key)) << key;
}

TEST(LaterVersion, ARootCannotClaimAnotherVersionsDigest) {
  Bucket bucket;
  const store::RootAddress root = Client(bucket).push({"pr-1", "a", 1, 0b1}).root;
  patch(bucket, root.key(), {{"digest", std::string(64, '0')}});
  EXPECT_THAT([&] { store::read_root(Client(bucket).open("pr-1"), root); },
              throws(ErrorKind::damaged, "do not match its digest"));
}

// Stores one file as `cutter` would, if that cut at every multiple of `chunk_size`.
std::unique_ptr<inspect::Subject> store_with_cutter(const store::Store& store, int cutter,
                                                    std::size_t chunk_size, Bytes bytes) {
  store::PackUploader uploader(store, 16 * mib, [](const store::PackRef&) {});
  store::Entry file{.path = "weights", .mode = 0644, .size = bytes.size()};
  chunk::FileDigest whole;
  Data encoded(codec::max_encoded_size(chunk_size));
  for (; !bytes.empty(); bytes = bytes.subspan(chunk_size)) {
    const chunk::Digest digest = chunk::digest_of(bytes.first(chunk_size));
    const store::ChunkPlace place = uploader.add(
        digest, chunk_size, Bytes(encoded).first(codec::encode(bytes.first(chunk_size), encoded)));
    store::append_extent(file.extents, store::ChunkRange{place.pack, place.chunk, 1});
    whole.add(chunk_size, digest);
  }
  file.digest = whole.finish();
  const auto address =
      store::commit(store, {.name = "a", .cutter = cutter}, {uploader.finish(), {file}}, 0).root;
  return inspect::open_stored(store, store::read_root(store, address.value()).value(),
                              [](const store::Root& root) { return root.tree; });
}

TEST(LaterVersion, ItsCutterChangesADigestButNoAnswerOfDiff) {
  Bucket bucket;
  const store::Store store = Client(bucket).open();
  Data bytes = generate(Kind::noise, 240'000);
  const auto old = store_with_cutter(store, 98, 60'000, bytes);
  const auto same = store_with_cutter(store, 99, 240'000, bytes);
  bytes[123'456] ^= 1;
  const auto other = store_with_cutter(store, 99, 240'000, bytes);
  EXPECT_NE(old->root()->header.digest, same->root()->header.digest);
  EXPECT_EQ(compare(*old, *same, inspect::LoneNames::count).files.size(), 0);
  EXPECT_EQ(compare(*old, *other, inspect::LoneNames::count).files.size(), 1);
}

}  // namespace
}  // namespace tonnage::test
