#include "store/cache/cached_copy.hpp"

#include "base/text.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"
#include "store/format/document.hpp"
#include "store/read/reuse.hpp"

namespace tonnage::store {
namespace {

struct Seal {
  std::string stamps;
  // A power cut can lose a new file's bytes and keep its size and times. Waiting for the disk would slow
  // every download, so a new seal holds only until the machine restarts. This is empty once the files are
  // synced.
  std::string boot;
};
TONNAGE_JSON_FIELDS(Seal, stamps, boot)

std::string encode_contents(const Contents& contents) {
  BinaryWriter body;
  body.text(serialize(contents.tree()));
  for (std::size_t pack = 0; pack < contents.tree().packs.size(); ++pack) {
    for (const StoredChunk& stored : contents.table(pack)) {
      body.number(stored.digest);
      body.number(stored.plain_size);
    }
  }
  return encode_document({{"digest", contents.tree().content_digest().hex()}}, body.written());
}

Contents decode_contents(std::string_view text) {
  const auto [fields, body] = decode_document(text);
  BinaryReader in(bytes_of(body));
  Tree tree = parse_tree(bytes_of(in.text()), std::string(main_scope));
  if (fields.value("digest", "") != tree.content_digest().hex())
    throw Error(ErrorKind::damaged, "it lists other files");
  std::vector<PackTable> tables;
  for (const PackRef& pack : tree.packs) {
    PackTable& table = tables.emplace_back();
    while (table.size() < pack.chunk_count)
      table.push_back({in.number<chunk::Digest>(), in.number<std::uint32_t>()});
  }
  return {std::move(tree), std::move(tables)};
}

bool has_type_of(const Entry* entry, const os::FileInfo& found) {
  constexpr std::array types = {os::FileType::regular, os::FileType::directory, os::FileType::symlink};
  return entry != nullptr && found.type == types.at(static_cast<std::size_t>(entry->type));
}

}  // namespace

// What the file system says of each path. No program can change a file and keep its ctime.
struct CachedCopy::Stamps {
  std::map<std::string, os::FileInfo> by_path;

  explicit Stamps(const os::Path& top) { add(top, ""); }

  void add(const os::Path& top, const std::string& prefix) {
    for (const os::DirectoryEntry& child : os::list_directory(top / prefix)) {
      const std::string path = prefix + child.name;
      if (const auto found = os::info(top / path, os::Links::keep)) by_path[path] = *found;
      if (child.is_directory) add(top, path + "/");
    }
  }

  // The device is left out, because its number may differ in each container and after each restart.
  [[nodiscard]] std::string digest() const {
    BinaryWriter out;
    for (const auto& [path, found] : by_path) {
      out.text(path);
      out.number(found.type);
      if (found.type == os::FileType::directory) continue;
      for (const std::uint64_t number : {found.size, found.inode}) out.number(number);
      for (const Timestamp time : {found.modified, found.status_changed}) out.number(time);
    }
    return chunk::digest_of(bytes_of(out.written())).hex();
  }
};

bool CachedCopy::check() {
  if (os::info(files(), os::Links::keep).value_or(os::FileInfo()).type != os::FileType::directory)
    return false;
  const Stamps stamps(files());
  std::optional<Seal> found;
  best_effort([&] { found = parse_document<Seal>("", {os::read_file(directory_ / "seal").value_or("")}); });
  const bool is_sealed =
      found && found->stamps == stamps.digest() && (found->boot.empty() || found->boot == os::boot_id());
  if (!is_sealed && !verify_and_seal(stamps)) return false;
  if (lock_) os::replace_file(directory_ / "used", std::to_string(read_size()));
  return true;
}

bool CachedCopy::verify_and_seal(const Stamps& stamps) {
  const std::optional<Contents> contents = read_contents();
  if (!contents || stamps.by_path.size() != contents->tree().entries.size()) return false;
  for (const auto& [path, found] : stamps.by_path) {
    const Entry* entry = contents->tree().find(path);
    if (!has_type_of(entry, found)) return false;
    if (entry->type == EntryType::symlink && os::read_symlink(files() / path) != entry->link_target)
      return false;
  }
  if (!find_outdated_files(*contents, Target(files(), contents->tree())).empty()) return false;
  if (!lock_) return true;
  for (const auto& [path, found] : stamps.by_path) {
    if (found.type == os::FileType::regular) os::File::open(files() / path).sync();
  }
  seal(stamps, "");
  return true;
}

void CachedCopy::fill(const Tree& tree, const std::function<Contents()>& pull) {
  std::uint64_t size = 0;
  for (const Entry& entry : tree.entries) size += entry.size_besides_zeros();
  os::replace_file(directory_ / "used", std::to_string(size));
  os::remove_file(directory_ / "seal");
  os::make_real_directory(files());
  const Stamps before(files());
  for (const auto& [path, found] : before.by_path) {
    if (!has_type_of(tree.find(path), found) && !Target::is_staging(path)) os::remove_tree(files() / path);
  }
  try {
    os::replace_file(directory_ / "contents", encode_contents(pull()));
  } catch (...) {
    // Without a size, the copy counts as what is left of it.
    best_effort([&] { os::replace_file(directory_ / "used", ""); });
    throw;
  }

  // The pull has left alone each file that was right when it began.
  const Stamps after(files());
  const auto was_changed = [&](const auto& stamp) {
    const auto& [path, found] = stamp;
    const auto old = before.by_path.find(path);
    return found.type == os::FileType::regular && old != before.by_path.end() &&
           old->second.is_same_file(found) && old->second.status_changed != found.status_changed;
  };
  const bool is_untouched =
      after.by_path.size() == tree.entries.size() && std::ranges::none_of(after.by_path, was_changed);
  if (is_untouched && !os::boot_id().empty()) return seal(after, os::boot_id());
  if (!verify_and_seal(after))
    throw Error(ErrorKind::failed, "another program changed {} during the download", quote(files().native()));
}

// An edit within the same tick of the file system's clock would leave a file's times as they are. So the seal
// is written once that clock has moved on, which takes at most two seconds on any file system.
void CachedCopy::seal(const Stamps& stamps, const std::string& boot) {
  Timestamp newest;
  for (const auto& [path, found] : stamps.by_path) newest = std::max(newest, found.status_changed);
  const os::Path used = directory_ / "used";
  for (const Stopwatch clock; clock.elapsed() < Seconds(2); os::sleep_for(Seconds(0.001))) {
    os::replace_file(used, std::to_string(read_size()));
    if (os::info(used).value_or(os::FileInfo()).status_changed > newest) break;
  }
  os::replace_file(directory_ / "seal", encode_document(Seal{stamps.digest(), boot}));
}

void CachedCopy::remove() {
  os::remove_file(directory_ / "seal");
  os::remove_tree(files());
  os::remove_tree(directory_);
}

std::optional<Contents> CachedCopy::read_contents() const {
  std::optional<Contents> contents;
  best_effort([&] {
    if (const auto text = os::read_file(directory_ / "contents", 4 * gib)) contents = decode_contents(*text);
  });
  return contents;
}

std::uint64_t CachedCopy::read_size() const {
  if (const auto size = parse_unsigned(os::read_file(directory_ / "used").value_or(""))) return *size;
  std::uint64_t size = 0;
  for (const auto& [path, found] : Stamps(files()).by_path) size += found.size;
  return size;
}

Timestamp CachedCopy::last_used() const {
  return os::info(directory_ / "used").value_or(os::FileInfo()).modified;
}

}  // namespace tonnage::store
