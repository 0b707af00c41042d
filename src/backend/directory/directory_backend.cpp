#include "backend/directory/directory_backend.hpp"

#include "backend/directory/durable_file.hpp"
#include "base/text.hpp"
#include "os/directory.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"

namespace tonnage::backend {
namespace {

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

// Like a bucket's ETag, a function of the contents. Only small objects are written conditionally.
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
    // Small enough to stay in a core's cache until the sink has used it.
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
    refresh_way_to(directory);
    list_under(directory, prefix, [&](const ObjectInfo& object) {
      return UnfinishedFile::is_named(object.key) || object.key == lock_file_name || visit(object);
    });
  }

  void remove(const Key& key) override {
    meter_.count_request(PriceClass::read, 0, 0);
    as_store_access([&] {
      if (!os::info(root_)) return;
      // Without the lock, a put_if that has compared but not yet renamed would bring the object back.
      const os::File lock = lock_object(root_, key);
      refresh_way_to(key);
      os::remove_file(root_ / key);
      // A directory goes with its last object, so that a store's old runs leave nothing behind.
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
    list_under(prefix, prefix, [&](const ObjectInfo& object) {
      if (!UnfinishedFile::is_named(object.key)) return true;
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
  // The protocol takes an absent object for proof, so no answer may come from a network file system's cache.
  void refresh_way_to(const Key& key) const {
    os::Path directory = root_;
    if (!os::refresh_directory(directory)) os::refresh_directory((root_ / "").parent_path().parent_path());
    for (const os::Path& name : os::Path(key).parent_path()) os::refresh_directory(directory /= name);
  }

  // Opening a file asks the server about it, which asking for its size need not.
  [[nodiscard]] std::optional<os::File> open_object(const Key& key) const {
    os::refresh_directory((root_ / key).parent_path());
    if (auto file = os::File::open_if_exists(root_ / key)) return file;
    refresh_way_to(key);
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

  // Reads follow a symlink, so listings must: a collector would take what lies behind it for absent.
  [[nodiscard]] bool leads_to_directory(const Key& key) const {
    const auto target = as_store_access([&] { return os::info(root_ / key); });
    if (!target)
      throw Error(ErrorKind::unreachable, "the symlink {} leads nowhere", quote((root_ / key).native()));
    return target->type == os::FileType::directory;
  }

  // Returns false once the visitor has asked to stop.
  bool list_under(const std::string& directory, const std::string& prefix, const Visitor& visit) const {
    std::vector<Key> keys;
    for (const auto& entry : as_store_access([&] { return os::list_directory(root_ / directory); })) {
      const bool is_directory =
          entry.is_directory || (entry.is_symlink && leads_to_directory(directory + entry.name));
      Key key = directory + entry.name + (is_directory ? "/" : "");
      if (key.starts_with(prefix)) keys.push_back(std::move(key));
    }
    // With the slash, directories sort where their keys do.
    std::ranges::sort(keys);
    return std::ranges::all_of(keys, [&](const Key& key) {
      if (key.ends_with('/')) return list_under(key, prefix, visit);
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
