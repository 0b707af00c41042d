// What is read from a store. Checksums are made to fit the input, as a hostile writer would make them.
#include <deque>

#include "base/text.hpp"
#include "ledger/export_cache.hpp"
#include "ledger/history.hpp"
#include "ledger/runs.hpp"
#include "one_object_backend.hpp"
#include "store/local/source.hpp"
#include "store/protocol/commit.hpp"
#include "store/read/contents.hpp"
#include "store/write/hints.hpp"
#include "subject.hpp"

namespace tonnage::fuzz {
namespace {

using store::Entry;
using store::EntryType;
using store::Tree;

const std::string own_scope = "pr-1";
const store::RootAddress root_address{own_scope, "model", "0a"};

template <typename Parse>
auto unless_refused(const Parse& parse) {
  return accepted(ErrorKind::damaged, [&] { return store::parse_stored("the input", parse); });
}

void check_envelope(std::string_view input) {
  unless_refused([&] { return store::decode_document(input); });
}

void check_marker(std::string_view input) {
  best_effort([&] { store_holding(std::string(input), ""); });
}

// The result is also written out again, as an update or a report would.
template <typename Document>
std::optional<Document> read_as(std::string_view input) {
  auto document = accepted(ErrorKind::damaged, [&] {
    return store::parse_document<Document>("the input", {with_checksum(input)});
  });
  if (document) store::decode_document(store::encode_document(*document));
  return document;
}

template <typename Document>
void check_document(std::string_view input) {
  read_as<Document>(input);
}

void check_run_log(std::string_view input) {
  const auto [plan_line, record_lines] = split_first_line(input);
  ledger::RunLog log;
  if (auto plan = read_as<ledger::Plan>(plan_line)) log.plans.push_back(*std::move(plan));
  for (const std::string_view line : split(record_lines, '\n')) {
    if (auto record = read_as<ledger::Record>(line)) log.records.push_back(*std::move(record));
  }
  require(log.records.empty() || !log.resolve().empty(), "a run with records has cells");
}

// Each of these takes damage for absence, so none may throw.
void check_hints(std::string_view input) {
  const store::Store source = store_holding(valid_marker, with_checksum(input));
  const auto hint = store::HintReader(source).read({});
  require(!hint || store::keys::is_id(hint->root.id), "a hint cannot name an arbitrary key");
  store::read_checkpoint(source, "model");
  ledger::read_last_inputs(source, "model");
  ledger::find_cached_export(source, "model", {});
}

// Whether the kernel would leave the tree by following `link`. It shares no code with the parser's own
// judgement, and follows a link in the last place too.
bool leads_outside(const Tree& tree, const Entry& link) {
  constexpr int kernel_link_limit = 40;
  const auto names = split(link.path, '/');
  std::deque<std::string_view> ahead(names.begin(), names.end());
  std::vector<std::string> place;
  for (int followed = 0; !ahead.empty(); ahead.pop_front()) {
    const std::string_view name = ahead.front();
    if (name == "..") {
      if (place.empty()) return true;
      place.pop_back();
    }
    if (name.empty() || name == "." || name == "..") continue;
    place.emplace_back(name);
    const auto entry = std::ranges::find(tree.entries, join(place, "/"), &Entry::path);
    if (entry == tree.entries.end() || entry->type != EntryType::symlink) continue;
    if (++followed > kernel_link_limit) return false;
    if (entry->link_target.starts_with('/')) return true;
    place.pop_back();
    const auto target = split(entry->link_target, '/');
    ahead.insert(ahead.begin() + 1, target.begin(), target.end());
  }
  return false;
}

void require_safe_to_restore(const Tree& tree) {
  for (const Entry& entry : tree.entries) {
    const os::Path path = entry.path;
    require(path.is_relative() && path == path.lexically_normal() && *path.begin() != ".." && path != "." &&
                !contains(entry.path, '\0'),
            "a path stays inside");
    const Entry* parent = tree.find(path.parent_path().native());
    require(!path.has_parent_path() || (parent != nullptr && parent->type == EntryType::directory),
            "nothing is written through a link");
    require(entry.type != EntryType::symlink || !leads_outside(tree, entry), "a link stays inside");
  }
}

std::optional<Tree> read_tree(std::string_view input) {
  return accepted(ErrorKind::damaged, [&] { return store::parse_tree(bytes_of(input), own_scope); });
}

// A line of patterns, then a tree.
void check_tree(std::string_view input) {
  const auto [patterns, serialized] = split_first_line(input);
  const auto tree = read_tree(serialized);
  if (!tree) return;
  require_safe_to_restore(*tree);

  Tree part = *tree;
  store::keep_matching(part, split_list(patterns));
  part.prune_packs();
  require_safe_to_restore(part);
  const auto reread = read_tree(serialize(part));
  require(reread && serialize(*reread) == serialize(part), "any selection from a tree reads back as written");
  for (const Entry& entry : part.entries) {
    if (entry.type != EntryType::symlink) continue;
    const Entry* before = store::file_behind(*tree, *tree->find(entry.path));
    const Entry* after = store::file_behind(part, entry);
    require(before == nullptr || (after != nullptr && after->path == before->path),
            "a kept link keeps its file");
  }
}

void check_root(std::string_view input) {
  const auto [header, body] = split_first_line(input);
  Json fields = parse_json(header);
  if (!fields.is_object()) return;
  fields["body_digest"] = chunk::digest_of(bytes_of(body)).hex();
  const backend::Object object{store::encode_document(fields, body)};
  const auto root = unless_refused([&] { return store::parse_root(own_scope, root_address.key(), object); });
  if (root) require_safe_to_restore(root->tree);
}

store::PackTable take_table(BinaryReader& in, store::PackRef pack) {
  require(pack.scope == own_scope || pack.scope == store::main_scope, "no third scope is named");
  const Bytes rows = in.bytes(pack.chunk_count * store::table_row_size);
  pack.table_digest = chunk::digest_of(rows);
  store::PackTable table = store::parse_pack_table(pack, rows);
  for (const store::StoredChunk& stored : table) {
    require(stored.offset + stored.stored_size <= pack.size - rows.size(), "a chunk lies inside its pack");
  }
  return table;
}

// A tree, preceded by its length, then the table of each pack that it names.
void check_contents(std::string_view input) {
  BinaryReader in(bytes_of(input));
  Tree tree;
  const auto contents = accepted(ErrorKind::damaged, [&] {
    tree = store::parse_tree(bytes_of(in.text()), own_scope);
    std::vector<store::PackTable> tables;
    tables.reserve(tree.packs.size());
    for (const store::PackRef& pack : tree.packs) tables.push_back(take_table(in, pack));
    return store::Contents(tree, std::move(tables));
  });
  if (!contents) return;
  for (const Entry& entry : tree.entries) {
    std::uint64_t end = 0;
    contents->for_each_piece(entry, [&](const store::Piece& piece) {
      require(piece.span.begin == end && piece.span.size() <= entry.size - end,
              "a piece lies inside its file");
      end = piece.span.end;
    });
    require(end == entry.size, "the pieces cover their file");
  }
}

struct SampleArtifact {
  Tree tree;
  std::string table;
};

SampleArtifact sample_artifact() {
  constexpr std::size_t chunk_size = 100;
  const chunk::Digest digest = chunk::digest_of(bytes_of("chunk"));
  os::BufferPool pool(store::PackBuilder::buffer_size);
  store::PackBuilder builder(pool.take());
  chunk::FileDigest whole;
  for (const std::string_view encoded : {"first", "second"}) {
    builder.add(digest, chunk_size, bytes_of(encoded));
    whole.add(chunk_size, digest);
  }
  whole.add(chunk_size, {});
  auto [pack, memory] = std::move(builder).finish(own_scope);
  pack.id = "0b";
  const Entry file{.path = "a/b/f",
                   .mode = 0644,
                   .size = 3 * chunk_size,
                   .digest = whole.finish(),
                   .extents = {store::ChunkRange{0, 0, 2}, store::Zeros{chunk_size}}};
  const auto link = [](const char* path, const char* target) {
    return Entry{.path = path, .type = EntryType::symlink, .link_target = target};
  };
  const Tree tree{{pack},
                  {{"a", EntryType::directory, 0755},
                   {"a/b", EntryType::directory, 0755},
                   file,
                   link("a/u", "../l/f"),
                   link("l", "a/b"),
                   link("m", "l/../../a/u")}};
  const std::size_t table_size = pack.chunk_count * store::table_row_size;
  return {tree, std::string(
                    text_of({memory.get() + pack.size - store::pack_footer_size - table_size, table_size}))};
}

}  // namespace

std::vector<Subject> store_subjects() {
  const Timestamp time = *parse_timestamp("2027-01-02T03:04:05.000006Z");
  const ledger::Figures figures{.metrics = {{"error", 0.5}}, .sections = {{"lower"}}};
  const ledger::Record record{{figures}, "m/c", "m", "c", ledger::Status::failed};
  ledger::Record detailed = record;
  detailed.phases = {{"export", time}};
  detailed.files = {{"f"}};
  detailed.findings = {{.kind = "budget", .actual = 2}};
  detailed.failure = ledger::Failure{.evidence = {"line"}};

  const auto [tree, table] = sample_artifact();
  store::RootHeader header{.name = root_address.name, .expires = time};
  const std::string body = store::encode_root_body(header, tree);
  BinaryWriter checkpoint;
  store::write_pack_refs(checkpoint, tree.packs);
  BinaryWriter contents;
  contents.text(serialize(tree));
  contents.bytes(bytes_of(table));

  const auto line = [](const Json& fields) { return dump(fields) + "\n"; };
  const std::string hint = line({{"name", "model"}, {"root", "0a"}, {"pack", "0b"}, {"figures", figures}});
  return {
      {check_envelope, {store::encode_document(header, body)}},
      {check_marker, {valid_marker}},
      {check_run_log, {line(ledger::Plan{.cells = {{"m/c", "m", "c"}}}) + line(record) + line(detailed)}},
      {check_document<ledger::RunStart>, {line(ledger::RunStart{"run", time})}},
      {check_document<ledger::Split>, {R"([["a","b"],[]])"}},
      {check_document<ledger::Series>,
       {line(ledger::Series{.accepted = time, .samples = {{figures, time}}})}},
      {check_document<ledger::LastResult>, {line(ledger::LastResult{.last = {{"run", time}}})}},
      {check_document<store::DeletionList>, {line(store::DeletionList{.packs = {tree.packs[0].key()}})}},
      {check_hints, {hint + checkpoint.written(), line(ledger::InputKey{"0c", {{"run", "0d"}}})}},
      {check_tree, {"m\n" + serialize(tree), "*/f,./a/\n" + serialize(tree)}},
      {check_root, {line(header) + body}},
      {check_contents, {contents.written()}},
  };
}

}  // namespace tonnage::fuzz
