#include "share/share.hpp"

#include <openssl/evp.h>

#include "base/text.hpp"
#include "ci/observer.hpp"
#include "inspect/data_files.hpp"
#include "share/destination.hpp"
#include "share/ordered_reader.hpp"
#include "store/read/chunk_reader.hpp"

namespace tonnage::share {
namespace {

// New fields do not change it.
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
  if (options.only.empty() && !options.zip) return;
  for (const inspect::DataFileUse& use : inspect::require_data_files(store, root, options.only)) {
    if (!options.zip || !os::Path(use.location).lexically_normal().has_parent_path()) continue;
    throw Error(ErrorKind::usage, "{}, and a flat zip has no directories", use.describe())
        .with_hint("share plain files");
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

}  // namespace tonnage::share
