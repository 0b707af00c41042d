#include "memory/commands.hpp"

#include <fstream>
#include <random>

#include <unistd.h>

#include "store/protocol/catalog.hpp"
#include "store/protocol/heads.hpp"
#include "store/protocol/tags.hpp"
#include "store/protocol/versions.hpp"
#include "store/read/pull.hpp"
#include "store/write/push.hpp"

namespace tonnage::test {
namespace {

namespace fs = std::filesystem;

using Files = std::map<std::string, std::string>;

// Each is one chunk, and large enough beside a pack's table to count as waste.
Files files_of(const Version& version) {
  static const std::vector<std::string> all = [] {
    std::mt19937_64 random(0);
    std::vector<std::string> contents(file_count, std::string(300, '\0'));
    for (std::string& file : contents) std::ranges::generate(file, [&] { return random() % 256; });
    return contents;
  }();
  Files files;
  for (unsigned i = 0; i < file_count; ++i) {
    if ((version.files >> i & 1) != 0) files[std::to_string(i)] = all[i];
  }
  return files;
}

Files files_in(const os::Path& directory) {
  Files files;
  for (const auto& file : fs::directory_iterator(directory))
    files[file.path().filename()] = *os::read_file(file);
  return files;
}

// Removed with all that is in it.
struct ScratchDirectory {
  explicit ScratchDirectory(const os::Path& parent) {
    std::string pattern = parent / "tonnage-simulation-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) throw os::system_error("create", pattern);
    path = pattern;
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ~ScratchDirectory() { fs::remove_all(path); }

  os::Path path;
};

const os::Path& workspace() {
  static const ScratchDirectory directory(fs::exists("/dev/shm") ? "/dev/shm" : fs::temp_directory_path());
  return directory.path;
}

os::Path source_of(const Version& version) {
  os::Path directory = workspace() / std::to_string(version.files);
  if (fs::create_directory(directory)) {
    for (const auto& [name, contents] : files_of(version)) std::ofstream(directory / name) << contents;
  }
  return directory;
}

void ignore_progress(std::uint64_t /*done*/, std::uint64_t /*total*/) {}

unsigned run_of(const store::FoundVersion& found) {
  return found.version ? std::stoul(found.version->header.provenance.run) : 0;
}

// Calls `use` on the version's root. Returns false if the version is gone, or goes meanwhile.
bool with_root(const store::Store& store, const Version& version,
               const std::function<void(store::Root)>& use) {
  try {
    const auto root =
        store::find_version(store, version.name, {.run = std::to_string(version.run), .with_promoted = true})
            .root;
    if (root) use(*root);
    return root.has_value();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::not_found) throw;
    return false;
  }
}

}  // namespace

Network before(int nth, Verb verb, const std::string& prefix, const std::function<void()>& interruption) {
  return [=, seen = std::make_shared<int>(0)](const Request& request) {
    if (request.verb == verb && request.key.starts_with(prefix) && ++*seen == nth) interruption();
    return Fate::answered;
  };
}

void make_format_1(Bucket& bucket) {
  bucket.objects["tonnage.json"].contents = "{\"format_version\":1}\n";
  std::erase_if(bucket.objects, [](const auto& entry) {
    return store::keys::is_of(store::Kind::head, entry.first) ||
           store::keys::is_of(store::Kind::digest, entry.first);
  });
}

Fate faultless(const Request& /*request*/) {
  return Fate::answered;
}

store::Pushed Client::push(const Version& version) const {
  const store::Provenance provenance{.run = std::to_string(version.run),
                                     .run_began = Timestamp(std::chrono::seconds(version.run)),
                                     .time = now()};
  store::Store store = open(version.scope);
  store::prepare_for_writing(store);
  return store::push(
      store,
      {.name = version.name, .provenance = provenance, .failed_budget = version.is_good ? "" : "too large"},
      store::list_source(source_of(version)), ignore_progress);
}

unsigned Client::newest_good_run(const std::string& scope, const std::string& name) const {
  return run_of(store::find_version(open(scope), name, {.only_good = true}, {scope}));
}

bool Client::tag(const Version& version, const std::string& tag, bool may_move) const {
  const store::Store store = open(version.scope);
  return with_root(store, version, [&](const store::Root& root) {
    store::set_tag(store, {version.name, tag}, {{root.address, root.header}}, may_move);
  });
}

unsigned Client::tagged_run(const std::string& scope, const std::string& name, const std::string& tag) const {
  return run_of(store::find_by_tag(open(scope), {name, tag}, {scope}));
}

Pulled Client::pull(const Version& version) const {
  const store::Store store = open(version.scope);
  const ScratchDirectory target(workspace());
  const auto restore = [&](const store::Root& root) {
    store::pull(store, root, target.path, {}, ignore_progress);
  };
  if (!with_root(store, version, restore)) return Pulled::not_found;
  return files_in(target.path) == files_of(version) ? Pulled::whole : Pulled::wrong;
}

bool Client::pin(const Version& version) const {
  const store::Store store = open(version.scope);
  return with_root(store, version, [&](const store::Root& root) {
    store::set_pinned(store, {root.address, root.header}, true);
  });
}

void Client::forget(const Version& version) const {
  store::forget(open(version.scope), version.name, std::to_string(version.run));
}

bool Client::promote(const Version& version, const std::string& tag) const {
  const store::Store store = open();
  return with_root(store.as_scope(version.scope), version, [&](const store::Root& root) {
    store::promote(store, {{root.address, root.header}}, {version.name, tag}, false, ignore_progress);
  });
}

store::Copied Client::copy_to(const Client& target) const {
  const store::Store source = open();
  store::Store other = target.open();
  store::prepare_for_writing(other);
  return store::copy_versions(source, store::list_all_versions(source).artifacts, other, false,
                              ignore_progress);
}

store::gc::Collected Client::collect(std::optional<std::size_t> keep_last) const {
  // A schedule ages the store by a month, and judges every scope by `keep_last` alone.
  const store::gc::Retention retention{
      .last = keep_last, .untrusted_age = std::chrono::days(365), .grace = Seconds(0)};
  return store::gc::collect(open("main"), retention, store::gc::Mode::collect, ignore_progress);
}

store::Store Client::open(const std::string& scope) const {
  return {connect(bucket_, network_), "memory", scope};
}

}  // namespace tonnage::test
