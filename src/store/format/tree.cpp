#include "store/format/tree.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tonnage::store {
namespace {

constexpr std::size_t max_path_size = 4096;
constexpr int max_links_followed = 40;

void write_description(BinaryWriter& out, const Entry& entry) {
  out.text(entry.path);
  out.number(entry.type);
  if (entry.type == EntryType::symlink) return out.text(entry.link_target);
  out.number<std::uint16_t>(entry.mode);
  if (entry.type == EntryType::directory) return;
  out.number(entry.size);
  out.number(entry.digest);
}

// In the stored form, this index of a pack marks zeros.
constexpr std::uint32_t no_pack = UINT32_MAX;

void write_extent(BinaryWriter& out, const Extent& extent) {
  const auto write = [&](std::uint32_t pack, std::uint32_t first, std::uint64_t length) {
    out.number(pack);
    out.number(first);
    out.number(length);
  };
  std::visit(Overloaded{[&](const Zeros& zeros) { write(no_pack, 0, zeros.size); },
                        [&](const ChunkRange& range) { write(range.pack, range.first, range.count); }},
             extent);
}

Extent read_extent(BinaryReader& in, std::uint64_t file_size) {
  const auto pack = in.number<std::uint32_t>();
  const auto first = in.number<std::uint32_t>();
  const auto length = in.number<std::uint64_t>();
  if (length > (pack == no_pack ? file_size : UINT32_MAX - first))
    throw Error(ErrorKind::damaged, "it has an impossible extent");
  if (pack == no_pack) return Zeros{length};
  return ChunkRange{pack, first, static_cast<std::uint32_t>(length)};
}

Entry read_entry(BinaryReader& in) {
  Entry entry{.path = std::string(in.text()), .type = in.number<EntryType>()};
  if (entry.type == EntryType::symlink) {
    entry.link_target = in.text();
    return entry;
  }
  entry.mode = in.number<std::uint16_t>();
  if (entry.type == EntryType::directory) return entry;
  entry.size = in.number<std::uint64_t>();
  entry.digest = in.number<chunk::Digest>();
  for (auto count = in.number<std::uint32_t>(); count > 0; --count)
    entry.extents.push_back(read_extent(in, entry.size));
  return entry;
}

bool is_path_text(std::string_view text) {
  return !text.empty() && text.size() <= max_path_size && !contains(text, '\0');
}

bool has_safe_path(const Tree& tree, const Entry& entry) {
  const auto is_name = [](std::string_view name) { return !name.empty() && name != "." && name != ".."; };
  if (!is_path_text(entry.path) || !std::ranges::all_of(split(entry.path, '/'), is_name)) return false;
  const std::string_view parent_path = parent_of(entry.path);
  const Entry* parent = tree.find(parent_path);
  return parent_path.empty() || (parent != nullptr && parent->type == EntryType::directory);
}

bool has_possible_contents(const Tree& tree, const Entry& entry) {
  bool is_possible =
      entry.type <= EntryType::symlink && entry.mode <= 0777 && entry.size <= max_artifact_size;
  for_each_chunk_range(entry, [&](const ChunkRange& range) {
    is_possible = is_possible && range.pack < tree.packs.size() && range.count > 0 &&
                  range.end() <= tree.packs[range.pack].chunk_count;
  });
  return is_possible;
}

// The path that a link names, or nothing if that is outside the tree. It resolves as the kernel would,
// because ".." after a symlink to a directory climbs from its target.
std::optional<std::string> resolve(const Tree& tree, const Entry& link,
                                   std::vector<const Entry*>* entries_passed = nullptr) {
  std::string place(parent_of(link.path));
  std::vector<std::string_view> steps;  // the next is at the back
  const auto follow = [&](const Entry& symlink) {
    const auto names = split(symlink.link_target, '/');
    steps.insert(steps.end(), names.rbegin(), names.rend());
    return !symlink.link_target.starts_with('/');
  };
  if (!follow(link)) return std::nullopt;
  // Past the limit the kernel gives up too, and the link leads nowhere.
  for (int followed = 0; !steps.empty() && followed <= max_links_followed;) {
    const std::string_view step = steps.back();
    steps.pop_back();
    if (step == ".." && place.empty()) return std::nullopt;
    if (step == "..") place.resize(parent_of(place).size());
    if (step.empty() || step == "." || step == "..") continue;
    place.append(place.empty() ? "" : "/").append(step);
    // A symlink at the end of the path is not followed, because it is checked as an entry of its own.
    const Entry* passed = steps.empty() ? nullptr : tree.find(place);
    if (passed != nullptr && entries_passed != nullptr) entries_passed->push_back(passed);
    if (passed == nullptr || passed->type != EntryType::symlink) continue;
    place.resize(parent_of(place).size());
    if (!follow(*passed)) return std::nullopt;
    ++followed;
  }
  return place;
}

void validate(const Tree& tree) {
  const auto require = [](bool condition, const Entry& entry, std::string_view problem) {
    if (!condition) throw Error(ErrorKind::damaged, "{} {}", quote(entry.path), problem);
  };
  const auto disorder = std::ranges::adjacent_find(tree.entries, std::greater_equal{}, &Entry::path);
  if (disorder != tree.entries.end()) require(false, *disorder, "is repeated or out of order");
  for (const Entry& entry : tree.entries) {
    require(has_safe_path(tree, entry), entry, "is not a path inside the artifact");
    require(has_possible_contents(tree, entry), entry, "has impossible contents");
    if (entry.type != EntryType::symlink) continue;
    require(is_path_text(entry.link_target) && stays_inside(tree, entry), entry, "links out of the artifact");
  }
}

}  // namespace

std::uint64_t Entry::size_besides_zeros() const {
  std::uint64_t rest = size;
  for (const Extent& extent : extents) {
    if (const auto* zeros = std::get_if<Zeros>(&extent)) rest -= zeros->size;
  }
  return rest;
}

bool ChunkRange::extend_by(const ChunkRange& next) {
  if (next.pack != pack || next.first != end()) return false;
  count += next.count;
  return true;
}

void append_extent(std::vector<Extent>& extents, const Extent& extent) {
  const Overloaded extend{[](Zeros& last, const Zeros& next) { return last.size += next.size, true; },
                          [](ChunkRange& last, const ChunkRange& next) { return last.extend_by(next); },
                          [](auto& /*last*/, const auto& /*next*/) { return false; }};
  if (extents.empty() || !std::visit(extend, extents.back(), extent)) extents.push_back(extent);
}

const Entry* Tree::find(std::string_view path) const {
  const auto found = std::ranges::lower_bound(entries, path, std::less{}, &Entry::path);
  return found != entries.end() && found->path == path ? &*found : nullptr;
}

std::uint64_t Tree::total_size() const {
  std::uint64_t total = 0;
  for (const Entry& entry : entries) total += entry.size;
  return total;
}

std::uint64_t Tree::file_count() const {
  return std::ranges::count(entries, EntryType::file, &Entry::type);
}

chunk::Digest Tree::content_digest() const {
  BinaryWriter out;
  for (const Entry& entry : entries) write_description(out, entry);
  return chunk::digest_of(bytes_of(out.written()));
}

void Tree::prune_packs() {
  std::vector<PackRef> used;
  std::vector<std::optional<std::uint32_t>> new_index(packs.size());
  for_each_chunk_range(*this, [&](ChunkRange& range) {
    if (!new_index[range.pack]) {
      new_index[range.pack] = used.size();
      used.push_back(packs[range.pack]);
    }
    range.pack = *new_index[range.pack];
  });
  packs = std::move(used);
}

std::string serialize(const Tree& tree) {
  BinaryWriter out;
  write_pack_refs(out, tree.packs);
  out.number<std::uint32_t>(tree.entries.size());
  for (const Entry& entry : tree.entries) {
    write_description(out, entry);
    if (entry.type != EntryType::file) continue;
    out.number<std::uint32_t>(entry.extents.size());
    for (const Extent& extent : entry.extents) write_extent(out, extent);
  }
  return out.written();
}

Tree parse_tree(Bytes bytes, const std::string& own_scope) {
  BinaryReader in(bytes);
  Tree tree{.packs = read_pack_refs(in, own_scope)};
  const auto count = in.number<std::uint32_t>();
  if (count > max_tree_entries) throw Error(ErrorKind::damaged, "it claims {} files", count);
  while (tree.entries.size() < count) tree.entries.push_back(read_entry(in));
  validate(tree);
  return tree;
}

std::string_view parent_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : path.substr(0, slash);
}

bool stays_inside(const Tree& tree, const Entry& link) {
  return resolve(tree, link).has_value();
}

LinkRoute route_of(const Tree& tree, const Entry& link) {
  LinkRoute route;
  if (const auto place = resolve(tree, link, &route.passed)) route.target = tree.find(*place);
  return route;
}

const Entry* file_behind(const Tree& tree, const Entry& link) {
  const Entry* reached = &link;
  for (int followed = 0;
       reached != nullptr && reached->type == EntryType::symlink && followed < max_links_followed;
       ++followed) {
    reached = route_of(tree, *reached).target;
  }
  return reached != nullptr && reached->type == EntryType::file ? reached : nullptr;
}

}  // namespace tonnage::store
