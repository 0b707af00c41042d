#include "share/share.hpp"

#include <map>

#include <openssl/evp.h>

#include "base/text.hpp"
#include "ci/observer.hpp"
#include "inspect/data_files.hpp"
#include "os/file.hpp"
#include "share/destination.hpp"
#include "share/ordered_reader.hpp"
#include "store/read/chunk_reader.hpp"
#include "store/read/contents.hpp"

namespace tonnage::share {
namespace {

store::Tree with_links_as_files(const store::Tree& stored) {
  store::Tree tree = stored;
  for (store::Entry& entry : tree.entries) {
    const store::Entry* file = entry.type == store::EntryType::symlink ? file_behind(stored, entry) : nullptr;
    if (file == nullptr) continue;
    const std::string path = entry.path;
    entry = *file;
    entry.path = path;
  }
  return tree;
}

void flatten(store::Tree& tree) {
  std::map<std::string, store::Entry> by_name;
  for (const store::Entry& entry : tree.entries) {
    if (entry.type != store::EntryType::file) continue;
    const auto& [name, first] = *by_name.try_emplace(os::Path(entry.path).filename(), entry).first;
    // One copy serves for equal files, such as a symlink and its target.
    if (first.digest == entry.digest && first.mode == entry.mode) continue;
    throw Error(ErrorKind::usage, "{} and {} would both be {} in a flat zip", quote(first.path),
                quote(entry.path), quote(name))
        .with_hint("pass --keep-paths, or choose between them with --only");
  }
  tree.entries.clear();
  for (auto& [name, entry] : by_name) tree.entries.emplace_back(std::move(entry)).path = name;
}

void check_shared_names(const store::Tree& tree, const std::string& manifest_name) {
  if (tree.find(manifest_name) != nullptr) {
    throw Error(ErrorKind::usage, "it has a {} of its own", quote(manifest_name))
        .with_hint("give tonnage's another name, as with `--manifest tonnage-manifest.json`");
  }
  for (const store::Entry& entry : tree.entries) {
    // Neither a manifest nor a bucket could spell a name that is not printable.
    if (printable(entry.path) == entry.path) continue;
    throw Error(ErrorKind::usage, "the name {} is not printable UTF-8 text", quote(entry.path))
        .with_hint("leave it out with --only, or use `tonnage pull`");
  }
}

// Adding a field does not change this version.
constexpr int manifest_version = 1;

// A machine without tonnage can check this digest.
class Sha256 {
public:
  Sha256() { check(state_ ? EVP_DigestInit_ex(state_.get(), EVP_sha256(), nullptr) : 0); }

  void add(Bytes bytes) { check(EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size())); }

  [[nodiscard]] std::string finish() {
    std::array<std::uint8_t, 32> digest{};
    check(EVP_DigestFinal_ex(state_.get(), digest.data(), nullptr));
    return hex(digest);
  }

private:
  static void check(int result) {
    if (result != 1) throw Error(ErrorKind::failed, "OpenSSL cannot compute SHA-256");
  }

  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

// Nothing in it depends on when or where it was written, so sharing again gives the same bytes.
std::string manifest_text(const store::Root& root, const Json& files) {
  const Json manifest = {{"version", manifest_version},
                         {"name", root.header.name},
                         {"scope", root.address.scope},
                         {"digest", root.header.digest},
                         {"status", root.header.status()},
                         {"provenance", root.header.provenance},
                         {"files", files}};
  return dump(manifest, 2) + "\n";
}

// Returns the manifest's list of the files.
Json copy_files(const store::ChunkReader& chunks, Destination& destination,
                const ProgressHandler& on_progress) {
  OrderedReader reader(chunks);
  const std::uint64_t total = chunks.contents().tree().total_size();
  std::uint64_t done = 0;
  Json files = Json::array();
  for (const store::Entry& file : chunks.contents().tree().entries) {
    if (file.type != store::EntryType::file) continue;
    Sha256 sum;
    destination.add(file, [&](const Destination::Sink& sink) {
      reader.read(file, [&](Bytes bytes) {
        sum.add(bytes);
        sink(bytes);
        on_progress(done += bytes.size(), total);
      });
    });
    files.push_back({{"path", file.path}, {"size", file.size}, {"sha256", sum.finish()}});
  }
  return files;
}

void keep_models_whole(const store::Store& store, const store::Root& root, const ShareOptions& options) {
  if (options.only.empty() && !options.is_flat()) return;
  for (const inspect::DataFileUse& use : inspect::require_data_files(store, root, options.only)) {
    if (!options.is_flat() || !os::Path(use.location).lexically_normal().has_parent_path()) continue;
    throw Error(ErrorKind::usage, "{}, and a flat zip has no directories", use.describe())
        .with_hint("pass --keep-paths");
  }
}

Shared copy_version(ci::Observer& observer, const store::Store& store, const store::Root& root,
                    const std::string& target, const ShareOptions& options) {
  const auto [tree, left_out] = lay_out(root, options);
  for (const std::string& link : left_out)
    observer.warn(fmt::format("leaving out the symlink {}, which does not lead to a file", quote(link)));
  keep_models_whole(store, root, options);
  const store::ChunkReader reader(store, root,
                                  [&](const store::Root& current) { return lay_out(current, options).tree; });

  store::Entry manifest{.path = options.manifest_name, .mode = 0644};
  const auto destination = options.zip ? open_zip(target, tree, root.header.provenance.time)
                                       : open_plain_files(target, tree, manifest);
  const ProgressHandler on_progress = observer.track("sharing " + root.header.name);
  const std::string text = manifest_text(root, copy_files(reader, *destination, on_progress));
  manifest.size = text.size();
  destination->add(manifest, [&](const Destination::Sink& sink) { sink(bytes_of(text)); });
  destination->finish();
  return {tree.file_count(), tree.total_size()};
}

}  // namespace

Shared share_and_report(ci::Observer& observer, const store::Store& store, const store::Root& root,
                        const std::string& target, const ShareOptions& options) {
  const std::string& name = root.header.name;
  observer.say(fmt::format("sharing {} from run {}, scope {}", name, printable(root.header.provenance.run),
                           root.address.scope));
  const Stopwatch clock;
  try {
    const Shared shared = copy_version(observer, store, root, target, options);
    observer.say(fmt::format("shared {} ({}, {}) in {}: {}", name, count_of(shared.files, "file"),
                             format_size(shared.bytes), format_duration(clock.elapsed()), printable(target)));
    return shared;
  } catch (const Error& error) {
    throw error.within("cannot share " + quote(name));
  }
}

ShareLayout lay_out(const store::Root& root, const ShareOptions& options) {
  ShareLayout layout{.tree = store::select_files(
                         {.header = root.header, .tree = with_links_as_files(root.tree)}, options.only)};
  const auto is_link = [](const store::Entry& entry) { return entry.type == store::EntryType::symlink; };
  for (const store::Entry& entry : layout.tree.entries) {
    if (is_link(entry)) layout.left_out.push_back(entry.path);
  }
  std::erase_if(layout.tree.entries, is_link);
  if (options.is_flat()) flatten(layout.tree);
  check_shared_names(layout.tree, options.manifest_name);
  return layout;
}

}  // namespace tonnage::share
