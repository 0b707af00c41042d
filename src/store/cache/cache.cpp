#include "store/cache/cache.hpp"

#include "base/text.hpp"
#include "os/environment.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"
#include "store/format/document.hpp"

namespace tonnage::store {
namespace {

// The directory may be one that holds other things too, so only names of this shape are ever removed.
bool is_digest(const std::string& name) {
  return name.size() == 64 && name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::uint32_t slot_of(const std::string& digest) {
  return std::stoul(digest.substr(0, 8), nullptr, 16);
}

std::string name_of(const Json& request) {
  return chunk::digest_of(bytes_of(dump(request))).hex();
}

template <typename Note>
std::optional<Note> read_note(const os::Path& path) {
  std::optional<Note> note;
  best_effort([&] { note = parse_document<Note>("", {os::read_file(path).value_or("")}); });
  return note;
}

void write_note(const os::Path& path, const Json& note) {
  best_effort([&] {
    if (const std::string text = encode_document(note); os::read_file(path) != text)
      os::replace_file(path, text);
  });
}

struct Lookup {
  std::vector<backend::ReadRequest> reads;
};
TONNAGE_JSON_FIELDS(Lookup, reads)

}  // namespace

std::optional<os::Path> find_cache_directory() {
  if (const auto named = os::env("TONNAGE_CACHE")) {
    // A CI's settings pass through no shell.
    return named->starts_with("~/") && os::env("HOME") ? *os::env("HOME") + named->substr(1) : *named;
  }
  if (const auto caches = os::env("XDG_CACHE_HOME")) return os::Path(*caches) / "tonnage";
  if (const auto home = os::env("HOME")) return os::Path(*home) / ".cache/tonnage";
  return std::nullopt;
}

CachedCopy Cache::open(const std::string& digest, const std::function<void()>& on_wait) const {
  if (!is_digest(digest)) throw Error(ErrorKind::damaged, "{} is not a digest", quote(digest));
  if (!os::is_writable(directory_)) return CachedCopy(copy_directory(digest));
  // This file tells backup programs to skip its directory.
  if (os::make_directories(directory_ / "copies"))
    os::replace_file(directory_ / "copies/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n");
  os::File lock = os::File::open_lock_file(directory_ / "lock");
  if (!lock.try_lock(slot_of(digest))) {
    on_wait();
    // The system's own wait could not be interrupted.
    while (!lock.try_lock(slot_of(digest))) os::sleep_for(Seconds(0.01));
  }
  return CachedCopy(copy_directory(digest), std::move(lock));
}

std::vector<std::pair<Timestamp, std::string>> Cache::list_copies() const {
  std::vector<std::pair<Timestamp, std::string>> copies;
  for (const os::DirectoryEntry& entry : os::list_directory(directory_ / "copies")) {
    if (entry.is_directory && is_digest(entry.name))
      copies.emplace_back(CachedCopy(copy_directory(entry.name)).last_used(), entry.name);
  }
  std::ranges::sort(copies, std::greater());
  return copies;
}

std::vector<KnownFiles> Cache::list_known_files() const {
  std::vector<KnownFiles> known;
  best_effort([&] {
    const auto copies = list_copies();
    std::vector<std::optional<Contents>> contents(copies.size());
    parallel_for(copies.size(), os::core_count(), [&](std::size_t i) {
      contents[i] = CachedCopy(copy_directory(copies[i].second)).read_contents();
    });
    for (std::size_t i = 0; i < copies.size(); ++i) {
      if (contents[i])
        known.push_back({CachedCopy(copy_directory(copies[i].second)).files(), *std::move(contents[i])});
    }
  });
  return known;
}

std::uint64_t Cache::size() const {
  std::uint64_t total = 0;
  for (const auto& [used, digest] : list_copies()) total += CachedCopy(copy_directory(digest)).read_size();
  return total;
}

std::uint64_t Cache::evict(std::uint64_t limit) const {
  std::uint64_t total = size();
  if (total <= limit || !os::is_writable(directory_)) return total;
  const std::uint64_t before = total;
  for (auto copies = list_copies(); total > limit && !copies.empty(); copies.pop_back()) {
    const std::string& digest = copies.back().second;
    os::File lock = os::File::open_lock_file(directory_ / "lock");
    if (!lock.try_lock(slot_of(digest))) continue;
    CachedCopy copy(copy_directory(digest), std::move(lock));
    if (now() - copy.last_used() < std::chrono::days(1)) continue;
    total -= std::min(total, copy.read_size());
    copy.remove();
  }
  if (total < before) best_effort([&] { remove_old_notes(); });
  return total;
}

void Cache::remove_old_notes() const {
  const auto remove_notes_in = [](const os::Path& directory, const auto& is_old) {
    for (const os::DirectoryEntry& note : os::list_directory(directory)) {
      if (is_digest(note.name) && is_old(directory / note.name)) os::remove_file(directory / note.name);
    }
  };
  remove_notes_in(directory_ / "lookups", [](const os::Path& note) {
    return now() - os::info(note).value_or(os::FileInfo()).modified > std::chrono::days(30);
  });
  remove_notes_in(directory_ / "names", [&](const os::Path& request) {
    remove_notes_in(request, [&](const os::Path& note) {
      const auto name = read_note<CachedName>(note);
      return !name || !os::info(copy_directory(name->copy));
    });
    return os::list_directory(request).empty();
  });
}

void Cache::note_name(const Json& request, const std::string& digest, const CachedName& name) const {
  write_note(directory_ / "names" / name_of(request) / digest, name);
}

void Cache::note_lookup(const Json& request, const std::vector<backend::ReadRequest>& reads) const {
  write_note(directory_ / "lookups" / name_of(request), Lookup{reads});
}

std::optional<CachedName> Cache::find_name(const Json& request, const std::string& digits) const {
  const os::Path notes = directory_ / "names" / name_of(request);
  std::vector<os::DirectoryEntry> found = os::list_directory(notes);
  std::erase_if(found, [&](const os::DirectoryEntry& note) { return !note.name.starts_with(digits); });
  return found.size() == 1 ? read_note<CachedName>(notes / found.front().name) : std::nullopt;
}

std::vector<backend::ReadRequest> Cache::find_lookup(const Json& request) const {
  return read_note<Lookup>(directory_ / "lookups" / name_of(request)).value_or(Lookup()).reads;
}

}  // namespace tonnage::store
