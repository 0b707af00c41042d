// Finding stored chunks for a push, and fetching them for a read.
#include <fmt/format.h>

#include "memory/commands.hpp"
#include "store/read/chunk_reader.hpp"
#include "store/write/chunk_index.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

// Counts the requests that read from packs.
Network counting_reads(int& count) {
  return [&count](const Request& request) {
    count += request.verb == Verb::read ? 1 : 0;
    return Fate::answered;
  };
}

chunk::Digest first_digest_of(const store::Store& store, const store::PackRef& pack) {
  return store::read_pack_table(store, pack).value().at(0).digest;
}

TEST(ChunkIndex, LocatesWhatItLearnedAndClaimsTheRestOnce) {
  Bucket bucket;
  const store::Tree tree = Client(bucket).push({"main", "a", 1, 0b111}).tree;
  const store::Store store = Client(bucket).open();
  const store::PackTable table = store::read_pack_table(store, tree.packs.at(0)).value();
  store::ChunkIndex index(store, 0, {});
  index.learn(tree.packs);
  EXPECT_EQ(index.locate(table.at(2).digest), (store::ChunkPlace{0, 2}));
  EXPECT_FALSE(index.claim(table.at(0).digest));
  EXPECT_TRUE(index.claim(chunk::digest_of(bytes_of("new"))));
  EXPECT_FALSE(index.claim(chunk::digest_of(bytes_of("new"))));
}

TEST(ChunkIndex, UsesNoPackThatIsLostAbsentOrDamaged) {
  Bucket bucket;
  const store::Store store = Client(bucket).open();
  std::vector<store::PackRef> packs;
  std::vector<chunk::Digest> digests;
  for (unsigned run = 1; run <= 4; ++run) {
    packs.push_back(Client(bucket).push({"main", "a", run, 1U << run}).tree.packs.at(0));
    digests.push_back(first_digest_of(store, packs.back()));
  }
  bucket.objects.erase(packs[1].key());
  bucket.objects.at(packs[2].key()).contents.at(packs[2].size - 20) ^= 1;
  store::ChunkIndex index(store, 0, {packs[0].key()});
  index.learn(packs);
  for (std::size_t i = 0; i < packs.size(); ++i) EXPECT_EQ(index.knows(digests[i]), i == 3) << i;
  EXPECT_EQ(index.unreadable_packs(), std::set({packs[1].key(), packs[2].key()}));
}

TEST(ChunkIndex, ReadsOnlyAsManyTablesAsThePushsSizeAllows) {
  for (const auto& [push_size, per_source] : {std::pair(std::uint64_t{0}, 32), {gib, 32 + 128}}) {
    Bucket bucket;
    int reads = 0;
    const store::Store store = Client(bucket, counting_reads(reads)).open();
    store::ChunkIndex index(store, push_size, {});
    std::vector<store::PackRef> packs(1000);
    for (std::size_t i = 0; i < packs.size(); ++i) packs[i] = {"main", std::to_string(i), 100, 1};
    index.learn(packs);
    EXPECT_EQ(reads, per_source);
    for (int source = 0; source < 10; ++source) index.learn(packs);
    EXPECT_EQ(reads, 3 * per_source);
  }
}

TEST(ChunkIndex, FollowsAHintToEveryPackOfItsRoot) {
  Bucket bucket;
  const store::PackRef first = Client(bucket).push({"main", "a", 1, 0b01}).tree.packs.at(0);
  const store::Pushed second = Client(bucket).push({"main", "a", 2, 0b11});
  const store::Store store = Client(bucket).open();
  store::ChunkIndex index(store, 0, {});
  index.follow({second.root, second.tree.packs.at(1).id});
  EXPECT_TRUE(index.knows(first_digest_of(store, first)));
  EXPECT_EQ(index.packs().size(), 2);
}

TEST(RangePlanning, BridgesSmallGapsWithinOnePackAndOneLimit) {
  store::PackTable table;
  for (std::uint64_t i = 0; i < 10; ++i)
    table.push_back({.plain_size = 1000, .stored_size = 100, .offset = 100 * i});
  const store::Contents contents({}, {table, table});
  const auto plan = [&](const std::vector<store::ChunkPlace>& wanted, store::RequestLimits limits) {
    std::vector<std::string> requests;
    for (const auto& [pack, chunks] : plan_requests(contents, wanted, limits))
      requests.push_back(fmt::format("{}:{}", pack, fmt::join(chunks, ",")));
    return fmt::format("{}", fmt::join(requests, " "));
  };
  EXPECT_EQ(plan({}, {}), "");
  EXPECT_EQ(plan({{1, 0}, {0, 9}, {0, 0}}, {}), "0:0,9 1:0");
  EXPECT_EQ(plan({{0, 0}, {0, 3}, {0, 7}}, {.bridged_gap = 200}), "0:0,3 0:7");
  EXPECT_EQ(plan({{0, 0}, {0, 1}, {0, 3}}, {.bridged_gap = 0}), "0:0,1 0:3");
  EXPECT_EQ(plan({{0, 0}, {0, 1}, {0, 2}, {0, 3}, {0, 4}}, {.plain_bytes = 2000}), "0:0,1 0:2,3 0:4");
}

class ChunkReading : public testing::Test {
protected:
  // Reads each file's one chunk, and returns how many bytes had the right digest.
  std::size_t read_all() {
    std::vector<store::ChunkPlace> places;
    for (const store::Entry& file : reader_.contents().tree().entries)
      reader_.contents().for_each_piece(file,
                                        [&](const store::Piece& piece) { places.push_back(piece.place); });
    std::size_t size = 0;
    reader_.read(places, {}, [&](const chunk::Digest& digest, Bytes plain) {
      size += chunk::digest_of(plain) == digest ? plain.size() : 0;
    });
    return size;
  }

  Bucket& bucket() { return bucket_; }
  [[nodiscard]] Key old_pack() const { return first_.tree.packs.at(0).key(); }

private:
  Bucket bucket_;
  const store::Pushed first_ = Client(bucket_).push({"main", "a", 1, 0b111111});
  const store::Pushed second_ = Client(bucket_).push({"main", "a", 2, 0b100100});
  const store::Store store_ = Client(bucket_).open();
  const store::ChunkReader reader_{store_, store::read_root(store_, second_.root).value(),
                                   [](const store::Root& root) { return root.tree; }};
};

TEST_F(ChunkReading, FollowsAMoveToOtherPacks) {
  Client(bucket()).collect(1);
  ASSERT_FALSE(bucket().objects.contains(old_pack()));
  EXPECT_EQ(read_all(), 600);
  EXPECT_EQ(bucket().count("main/damaged/"), 0);
}

TEST_F(ChunkReading, TellsARemovedVersionFromDamage) {
  Client(bucket()).push({"main", "a", 3, 0b1});
  Client(bucket()).collect(1);
  EXPECT_THAT([&] { read_all(); }, throws(ErrorKind::not_found, "removed while it was being read"));
}

TEST_F(ChunkReading, NotesAPackThatIsMissingForNoReason) {
  bucket().objects.erase(old_pack());
  EXPECT_THAT([&] { read_all(); }, throws(ErrorKind::damaged, "is missing"));
  EXPECT_EQ(bucket().count("main/damaged/"), 1);
}

}  // namespace
}  // namespace tonnage::test
