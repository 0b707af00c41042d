#include "chunk/cutter.hpp"

#include <set>

#include "chunk/digest.hpp"
#include "chunk/scores.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

using chunk::Span;

std::vector<Span> cut_in_parts(Bytes data, std::size_t part_size,
                               const std::vector<std::uint64_t>& points = {}) {
  std::vector<Span> chunks;
  for (std::size_t begin = 0; begin < data.size(); begin += part_size) {
    const Span part{begin, std::min(data.size(), begin + part_size)};
    const Span context = chunk::context_of(part, data.size());
    EXPECT_LE(context.size(), part.size() + chunk::max_context_overhead);
    for (const Span span : chunk::cut(part, data.size(), data.subspan(context.begin, context.size()), points))
      chunks.push_back(span);
  }
  return chunks;
}

std::vector<Span> cut_whole(Bytes data) {
  return cut_in_parts(data, data.size());
}

TEST(Cutter, ChunksTileTheFileHoweverItIsDividedAndOnEveryTarget) {
  check_property(40, [] {
    const Data data = generate_mixture(draw(1, 3 * mib), draw(0, UINT32_MAX));
    const std::vector<Span> whole = cut_whole(data);
    std::uint64_t end = 0;
    for (const Span span : whole) {
      RC_ASSERT(span.begin == std::exchange(end, span.end));
      RC_ASSERT(span.size() <= chunk::max_chunk_size &&
                span.size() >= std::min(chunk::peak_reach, data.size()));
    }
    RC_ASSERT(end == data.size());
    const std::size_t part_size = draw(50 * kib, mib);
    on_each_target([&] { RC_ASSERT(cut_in_parts(data, part_size) == whole); });
  });
}

TEST(Cutter, WhatLiesBetweenCutPointsIsCutAsAFileOfItsOwn) {
  check_property(40, [] {
    const Data data = generate_mixture(draw(1, 3 * mib), draw(0, UINT32_MAX));
    std::vector<std::uint64_t> points;
    std::vector<Span> expected;
    for (std::size_t begin = 0; begin < data.size();) {
      const std::size_t size = std::min(data.size() - begin, draw(1, draw(0, 1) == 0 ? 300 : mib));
      for (const Span span : cut_whole(Bytes(data).subspan(begin, size)))
        expected.push_back({begin + span.begin, begin + span.end});
      if (begin > 0) points.push_back(begin);
      begin += size;
    }
    RC_ASSERT(cut_in_parts(data, draw(50 * kib, mib), points) == expected);
  });
}

TEST(Cutter, VectorScoresEqualThePlainFormula) {
  const Data data = generate(Kind::noise, mib + 13);
  std::vector<std::size_t> expected;
  for (std::size_t i = 0; i + chunk::scored_bytes <= data.size(); ++i) {
    if (chunk::score_at(&data[i]) >= chunk::high_score) expected.push_back(i);
  }
  EXPECT_NEAR(expected.size(), 256, 60);
  on_each_target([&] {
    std::vector<std::size_t> found;
    chunk::visit_high_scores(data, [&](std::size_t offset, std::int32_t) { found.push_back(offset); });
    EXPECT_EQ(found, expected);
  });
}

TEST(Cutter, AnInsertionChangesOnlyTheChunksAroundIt) {
  for (const Kind kind : {Kind::bf16, Kind::widened_bf16, Kind::int8, Kind::sparse}) {
    const Data before = generate(kind, 2 * mib);
    std::set<chunk::Digest> known;
    for (const Span span : cut_whole(before))
      known.insert(chunk::digest_of(Bytes(before).subspan(span.begin, span.size())));
    Data after = before;
    after.insert(after.begin() + mib, 7, 0x5a);
    const auto is_new = [&](Span span) {
      return !known.contains(chunk::digest_of(Bytes(after).subspan(span.begin, span.size())));
    };
    EXPECT_THAT(std::ranges::count_if(cut_whole(after), is_new), testing::AnyOf(1, 2, 3));
    EXPECT_NEAR(known.size(), 32, 7);
  }
}

// Stores depend on these. A change here needs a new cutter_version.
TEST(Cutter, CutsWhereItAlwaysHas) {
  std::vector<std::uint64_t> ends;
  Data data(400'000);
  std::ranges::generate(data,
                        [random = std::mt19937(7)]() mutable { return static_cast<std::uint8_t>(random()); });
  data.resize(700'000);
  for (const Span span : cut_whole(data)) ends.push_back(span.end);
  EXPECT_THAT(ends,
              testing::ElementsAre(66813, 124477, 215810, 263768, 310821, 367883, 524288, 589824, 700000));
}

TEST(Digest, IsPlainBlake3) {
  EXPECT_EQ(chunk::digest_of({}).hex(), "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262");
  EXPECT_EQ(chunk::digest_of(bytes_of("abc")).hex(),
            "6437b3ac38465133ffb63b75273a8db548c558465d79db03fd359c6cd5bd9d85");
}

TEST(Digest, OfAFileIgnoresHowItsZerosWereDivided) {
  const auto digest_with_zeros = [](const std::vector<std::uint64_t>& runs) {
    chunk::FileDigest digest;
    digest.add(3, chunk::digest_of(bytes_of("abc")));
    for (const std::uint64_t size : runs) digest.add(size, {});
    return digest.finish();
  };
  EXPECT_EQ(digest_with_zeros({10, 20}), digest_with_zeros({30}));
  EXPECT_NE(digest_with_zeros({10, 20}), digest_with_zeros({31}));
}

}  // namespace
}  // namespace tonnage::test
