#include "store/format/tree.hpp"

#include "store/format/document.hpp"
#include "store/format/root.hpp"
#include "store/local/source.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

using store::ChunkRange;
using store::Entry;
using store::EntryType;

Entry folder(const std::string& path) {
  return {.path = path, .type = EntryType::directory, .mode = 0755};
}

Entry link_to(const std::string& path, const std::string& target) {
  return {.path = path, .type = EntryType::symlink, .link_target = target};
}

store::Tree reread(const store::Tree& tree) {
  return store::parse_tree(bytes_of(serialize(tree)), "pr-1");
}

TEST(Tree, ReadsBackAsWritten) {
  const store::Tree tree{
      .packs = {{"main", "aa", 1000, 3}, {"pr-1", "bb", 1000, 3}},
      .entries = {
          folder("a"),
          {.path = "a/\xff\n", .mode = 0640, .size = 9, .extents = {ChunkRange{1, 1, 2}, store::Zeros{4}}},
          link_to("b", "a/../gone")}};
  EXPECT_EQ(serialize(reread(tree)), serialize(tree));
  EXPECT_EQ(reread(tree).packs[0].key(), "main/packs/aa");
}

TEST(Tree, CannotNameAPackOfAThirdScope) {
  EXPECT_EQ(reread({.packs = {{"pr-2", "aa", 1000, 3}}}).packs[0].scope, "pr-1");
  EXPECT_THAT(
      [] {
        reread({.packs = {{"main", "../../untrusted/pr-2/packs/aa", 1000, 3}}});
      },
      throws(ErrorKind::damaged));
}

TEST(Tree, RefusesWhatCouldWriteOrPointOutside) {
  const std::vector<std::vector<Entry>> hostile = {
      {{.path = "../x"}},
      {{.path = "/etc/x"}},
      {folder("a"), {.path = "a/../../x"}},
      {{.path = std::string("a\0b", 3)}},
      {{.path = "no/parent"}},
      {{.path = "a"}, {.path = "a"}},
      {link_to("a", "b"), {.path = "a/x"}, folder("b")},
      {link_to("a", "/etc")},
      {link_to("a", "..")},
      {link_to("a", "."), link_to("b", "a/..")},
      {folder("d"), link_to("d/up", ".."), link_to("e", "d/up/../x")},
      {{.path = "setuid", .mode = 04755}},
      {{.path = "x", .size = 5, .extents = {ChunkRange{0, 0, 1}}}},
  };
  for (const auto& entries : hostile) {
    EXPECT_THAT([&] { reread({.entries = entries}); }, throws(ErrorKind::damaged)) << entries.back().path;
  }
}

TEST(Tree, AMatchedDirectoryKeepsWhatItHoldsAndNoNamesake) {
  for (const char* pattern : {"a/b", "./a/b/", "**/b", "a/?"}) {
    store::Tree tree{
        .entries = {folder("a"), folder("a/b"), {.path = "a/b-c"}, folder("a/b/d"), {.path = "a/b/d/e"}}};
    EXPECT_THAT(store::keep_matching(tree, {pattern, "./z"}), testing::ElementsAre("./z")) << pattern;
    EXPECT_EQ(tree.entries.size(), 4) << pattern;
    EXPECT_EQ(tree.find("a/b-c"), nullptr) << pattern;
  }
}

TEST(Root, IsPaddedSoThatASmallObjectNeverStandsForAVastTree) {
  const store::Tree tree{
      .packs = {{"main", "aa", 1000, 3}},
      .entries = {
          {.path = "a", .size = gib, .extents = std::vector<store::Extent>(100'000, ChunkRange{0, 1, 1})}}};
  store::RootHeader header{.name = "m"};
  std::string body = encode_root_body(header, tree);
  const auto parse = [&] {
    return store::parse_root("main", "main/roots/m/00", {store::encode_document(header, body)});
  };
  EXPECT_EQ(serialize(parse().tree), serialize(tree));
  body.resize(body.size() / 2);
  header.body_digest = chunk::digest_of(bytes_of(body)).hex();
  EXPECT_THAT(parse, throws(ErrorKind::damaged, "too large for it"));
}

TEST(Tree, AcceptsLinksThatLoopOrDangleInside) {
  EXPECT_EQ(reread({.entries = {link_to("a", "b/x"), link_to("b", "a/x"), folder("d"),
                                link_to("d/e", "../nowhere")}})
                .entries.size(),
            4);
}

}  // namespace
}  // namespace tonnage::test
