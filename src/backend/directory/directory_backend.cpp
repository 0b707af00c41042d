#include "backend/directory/directory_backend.hpp"

#include <optional>

#include <libdeflate.h>

#include "base/text.hpp"
#include "os/directory.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"

namespace tonnage::backend {
namespace {

// All locks of a store are taken in this file at its top. It is not an object, and is never removed.
constexpr std::string_view lock_file_name = ".tonnage-lock";

constexpr std::string_view unfinished_prefix = ".tonnage-unfinished-";

void sync_directory(const os::Path& directory) {
  if (const auto opened = os::File::open_if_exists(directory)) opened->sync();
}

// A directory survives a power cut only once its parent has been synced.
void create_durably(const os::Path& directory) {
  std::vector<os::Path> missing;
  for (os::Path at = directory; !os::info(at); at = at.parent_path()) missing.push_back(at);
  if (!missing.empty()) os::make_directories(directory);
  for (const os::Path& created : missing) sync_directory(created.parent_path());
}

// Creates the directory of `path`, then opens and locks the file. It retries, because another process may
// remove the file or its emptied directory at any step.
os::File open_locked(const os::Path& path, os::File (*open)(const os::Path&), std::uint32_t slot = 0) {
  constexpr int attempts = 16;
  for (int attempt = 1;; ++attempt) {
    try {
      create_durably(path.parent_path());
      os::File file = open(path);
      file.lock(slot);
      if (const auto current = os::info(path); current && current->is_same_file(file.info())) return file;
    } catch (const Error&) {
      if (attempt >= attempts) throw;
      // Another machine may have removed or created a directory on the way.
      os::Path above;
      for (const os::Path& name : path.parent_path()) os::refresh_directory(above /= name);
    }
  }
}

// Locks `key` against swaps and removals, from other machines too. Creates `root` if need be.
os::File lock_object(const os::Path& root, const Key& key) {
  // Every build on every machine must give a key the same slot, which std::hash does not promise.
  const std::uint32_t slot = libdeflate_crc32(0, key.data(), key.size());
  return open_locked(root / lock_file_name, os::File::open_lock_file, slot);
}

// A file that takes its final name only when it is whole. It is locked while its writer lives.
class UnfinishedFile {
public:
  explicit UnfinishedFile(os::Path final_path)
      : final_path_(std::move(final_path)),
        path_(final_path_.parent_path() / (std::string(unfinished_prefix) + random_hex(8))),
        file_(open_locked(path_, os::File::create)) {}

  UnfinishedFile(const UnfinishedFile&) = delete;
  UnfinishedFile& operator=(const UnfinishedFile&) = delete;
  ~UnfinishedFile() {
    if (file_) os::remove_tree(path_);
  }

  // Returns whether `key` is the temporary name of such a file.
  static bool is_named(std::string_view key) {
    return key.substr(key.rfind('/') + 1).starts_with(unfinished_prefix);
  }

  void append(Bytes bytes) {
    file_->write_at(size_, bytes);
    size_ += bytes.size();
  }

  void publish(Durability durability) {
    if (durability == Durability::required) file_->sync();
    file_->flush();
    os::rename(path_, final_path_);
    file_.reset();
    if (durability == Durability::required) sync_directory(final_path_.parent_path());
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }

private:
  os::Path final_path_;
  os::Path path_;
  std::optional<os::File> file_;  // until it is published
  std::uint64_t size_ = 0;
};

// Runs `operation`, reporting a failure of the file system as one of the store.
template <typename Operation>
auto as_store_access(const Operation& operation) {
  os::check_interruption();
  try {
    return operation();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::failed) throw;
    throw Error(ErrorKind::unreachable, "{}", error.what());
  }
}

// Like a bucket's ETag, a version depends only on the contents. Only small objects are hashed here.
Version version_of(std::string_view contents) {
  return fmt::format("{}-{:x}", contents.size(), std::hash<std::string_view>{}(contents));
}

class DirectoryUpload final : public Upload {
public:
  DirectoryUpload(const os::Path& path, TrafficMeter& meter) : file_(path), meter_(meter) {}

  void append(Bytes bytes) override {
    as_store_access([&] { file_.append(bytes); });
  }

  void finish() override {
    as_store_access([&] { file_.publish(Durability::required); });
    meter_.count_request(PriceClass::write, file_.size(), 0);
  }

private:
  UnfinishedFile file_;
  TrafficMeter& meter_;
};

enum class Files { objects, unfinished };

class DirectoryBackend final : public Backend {
public:
  explicit DirectoryBackend(const os::Path& root) : root_(std::filesystem::absolute(root)) {}

  std::optional<ObjectInfo> stat(const Key& key) override {
    meter_.count_request(PriceClass::read, 0, 0);
    return as_store_access([&]() -> std::optional<ObjectInfo> {
      const auto file = open_object(key);
      return file ? describe(key, file->info()) : std::nullopt;
    });
  }

  std::optional<Object> get(const Key& key) override {
    auto object = as_store_access([&] { return load(key); });
    meter_.count_request(PriceClass::read, 0, object ? object->contents.size() : 0);
    return object;
  }

  bool read(const Key& key, Range range, const Sink& sink) override {
    const auto file = as_store_access([&] { return open_object(key); });
    // The block is small enough to stay in a core's cache until the sink has used it.
    std::vector<std::uint8_t> block(std::min(range.size, 256 * kib));
    std::uint64_t done = 0;
    while (file && done < range.size) {
      const MutableBytes wanted = MutableBytes(block).first(std::min(block.size(), range.size - done));
      const std::size_t count = as_store_access([&] { return file->read_at(range.offset + done, wanted); });
      if (count == 0) break;
      sink(wanted.first(count));
      done += count;
    }
    meter_.count_request(PriceClass::read, 0, done);
    return file.has_value();
  }

  Delivery put(const Key& key, Bytes bytes, Durability durability) override {
    meter_.count_request(PriceClass::write, bytes.size(), 0);
    as_store_access([&] { write_whole(key, bytes, durability); });
    return Delivery::once;
  }

  ConditionalPut put_if(const Key& key, Bytes bytes, const std::optional<Version>& expected) override {
    meter_.count_request(PriceClass::write, bytes.size(), 0);
    return as_store_access([&]() -> ConditionalPut {
      const os::File lock = lock_object(root_, key);
      const auto current = load(key);
      if ((current ? std::optional(current->version) : std::nullopt) != expected) return {};
      write_whole(key, bytes, Durability::required);
      return {.version = version_of(text_of(bytes))};
    });
  }

  std::unique_ptr<Upload> begin_upload(const Key& key, std::uint64_t /*size_hint*/) override {
    return as_store_access([&] { return std::make_unique<DirectoryUpload>(root_ / key, meter_); });
  }

  void list(const std::string& prefix, const Visitor& visit, std::size_t /*expected_count*/) override {
    meter_.count_request(PriceClass::write, 0, 0);
    const std::string directory = prefix.substr(0, prefix.rfind('/') + 1);
    refresh_parents(directory);
    list_under(directory, prefix, Files::objects, visit);
  }

  void remove(const Key& key) override {
    meter_.count_request(PriceClass::read, 0, 0);
    as_store_access([&] {
      if (!os::info(root_)) return;
      // Without the lock, a put_if that has compared but not yet renamed would bring the object back.
      const os::File lock = lock_object(root_, key);
      refresh_parents(key);
      os::remove_file(root_ / key);
      // Remove a directory with its last object, so that a store's old runs leave nothing behind.
      os::Path directory = os::Path(key).parent_path();
      if (!directory.has_parent_path()) return;
      while (!directory.empty() && os::remove_if_empty(root_ / directory))
        directory = directory.parent_path();
    });
  }

  void create_folder(const std::string& prefix) override {
    as_store_access([&] { os::make_directories(root_ / prefix); });
  }

  void clear_abandoned(const std::string& prefix, const Visitor& visit) override {
    list_under(prefix, prefix, Files::unfinished, [&](const ObjectInfo& object) {
      // The file may be gone by now, or be another user's.
      best_effort([&] {
        const os::File file = os::File::open_for_writing(root_ / object.key);
        if (file.try_lock() && visit(object)) os::remove_file(root_ / object.key);
      });
      return true;
    });
  }

  CredentialSource credential_source() override { return {"none are needed for a directory"}; }

  // Beyond the cores, a few more threads keep them busy while others wait for the disk.
  [[nodiscard]] Capabilities capabilities() const override {
    return {.concurrency = os::core_count() + 2, .is_local = true};
  }

  [[nodiscard]] Traffic traffic() const override { return meter_.total(); }

private:
  // Refreshes each directory above `key`. The store's protocol relies on an absent object really being
  // absent, so the answer must not come from a network file system's cache.
  void refresh_parents(const Key& key) const {
    os::Path directory = root_;
    if (!os::refresh_directory(directory)) os::refresh_directory((root_ / "").parent_path().parent_path());
    for (const os::Path& name : os::Path(key).parent_path()) os::refresh_directory(directory /= name);
  }

  // Even stat() opens the file, because on NFS opening asks the server while reading a size may not.
  [[nodiscard]] std::optional<os::File> open_object(const Key& key) const {
    os::refresh_directory((root_ / key).parent_path());
    if (auto file = os::File::open_if_exists(root_ / key)) return file;
    refresh_parents(key);
    return os::File::open_if_exists(root_ / key);
  }

  static std::optional<ObjectInfo> describe(const Key& key, const std::optional<os::FileInfo>& file) {
    if (!file || file->type != os::FileType::regular) return std::nullopt;
    return ObjectInfo{key, file->size, file->modified};
  }

  [[nodiscard]] std::optional<Object> load(const Key& key) const {
    const auto file = open_object(key);
    if (!file || file->info().type != os::FileType::regular) return std::nullopt;
    if (file->info().size > max_get_size) {
      throw Error(ErrorKind::damaged, "{} is far larger than tonnage writes it",
                  quote((root_ / key).native()));
    }
    Object object{.contents = file->read_all(max_get_size)};
    object.version = version_of(object.contents);
    return object;
  }

  void write_whole(const Key& key, Bytes bytes, Durability durability) const {
    UnfinishedFile file(root_ / key);
    file.append(bytes);
    file.publish(durability);
  }

  // Listings follow symlinks as reads do. Otherwise gc would take the objects behind one to be absent.
  [[nodiscard]] bool leads_to_directory(const Key& key) const {
    const auto target = as_store_access([&] { return os::info(root_ / key); });
    if (!target)
      throw Error(ErrorKind::unreachable, "the symlink {} leads nowhere", quote((root_ / key).native()));
    return target->type == os::FileType::directory;
  }

  // Returns false once the visitor has asked to stop.
  bool list_under(const std::string& directory, const std::string& prefix, Files wanted,
                  const Visitor& visit) const {
    std::vector<Key> keys;
    for (const auto& entry : as_store_access([&] { return os::list_directory(root_ / directory); })) {
      const bool is_directory =
          entry.is_directory || (entry.is_symlink && leads_to_directory(directory + entry.name));
      Key key = directory + entry.name + (is_directory ? "/" : "");
      if (key.starts_with(prefix)) keys.push_back(std::move(key));
    }
    // The trailing slash makes a directory sort where the keys inside it do.
    std::ranges::sort(keys);
    return std::ranges::all_of(keys, [&](const Key& key) {
      if (key.ends_with('/')) return list_under(key, prefix, wanted, visit);
      if (UnfinishedFile::is_named(key) != (wanted == Files::unfinished) || key == lock_file_name)
        return true;
      const auto object = as_store_access([&] { return describe(key, os::info(root_ / key)); });
      return !object || visit(*object);
    });
  }

  os::Path root_;
  TrafficMeter meter_;
};

}  // namespace

std::unique_ptr<Backend> open_directory(const os::Path& root) {
  if (const auto existing = as_store_access([&] { return os::info(root); });
      existing && existing->type != os::FileType::directory) {
    throw Error(ErrorKind::usage, "the store {} is not a directory", quote(root.native()));
  }
  return std::make_unique<DirectoryBackend>(root);
}

}  // namespace tonnage::backend
