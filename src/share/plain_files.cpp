#include <algorithm>
#include <deque>

#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "os/directory.hpp"
#include "os/file.hpp"
#include "share/destination.hpp"
#include "store/local/target.hpp"

namespace tonnage::share {
namespace {

store::Tree with_entry(store::Tree tree, const store::Entry& entry) {
  tree.entries.insert(std::ranges::lower_bound(tree.entries, entry.path, {}, &store::Entry::path), entry);
  return tree;
}

std::uint64_t room_needed(const store::Tree& tree) {
  std::uint64_t size = 0;
  for (const store::Entry& entry : tree.entries) size += entry.size_besides_zeros();
  return size;
}

// As in a pull, the files take their names together, and no symlink that is there is followed.
class LocalFiles final : public Destination {
public:
  LocalFiles(const os::Path& directory, const store::Tree& tree, const store::Entry& manifest)
      : tree_(with_entry(tree, manifest)), manifest_index_(index_of(manifest)), target_(directory, tree_) {
    std::vector<std::size_t> naming_order;
    for (const store::Entry& entry : tree.entries) {
      if (entry.type == store::EntryType::file) naming_order.push_back(index_of(entry));
    }
    naming_order.push_back(manifest_index_);
    std::ignore = target_.claim_leftovers();  // which removes what a killed share left
    target_.stage(naming_order, room_needed(tree));
  }

  void add(const store::Entry& file, const Producer& produce) override {
    const os::File staged = os::File::open_for_writing(target_.staged_path(index_of(file)));
    std::uint64_t offset = 0;
    produce([&](Bytes bytes) {
      // A staged file starts as one hole.
      const bool all_zeros = bytes.empty() || (bytes.front() == 0 && is_constant(bytes));
      if (!all_zeros) staged.write_at(offset, bytes);
      offset += bytes.size();
    });
    staged.flush();
  }

  void finish() override {
    os::remove_file(target_.final_path(manifest_index_));
    target_.publish();
  }

private:
  [[nodiscard]] std::size_t index_of(const store::Entry& entry) const {
    return tree_.find(entry.path) - tree_.entries.data();
  }

  const store::Tree tree_;
  const std::size_t manifest_index_;
  store::Target target_;
};

// An upload's last bytes go out while the next files are read, or each small file would cost a round trip.
class BucketFiles final : public Destination {
public:
  BucketFiles(std::unique_ptr<backend::Backend> place, const store::Entry& manifest)
      : place_(std::move(place)),
        manifest_path_(manifest.path),
        finishing_(place_->capabilities().concurrency, ResultOrder::as_finished) {
    place_->remove(manifest_path_);
  }

  void add(const store::Entry& file, const Producer& produce) override {
    if (file.path == manifest_path_) finish();
    while (finishing_.is_full() ||
           (!finishing_.is_empty() && finishing_bytes_ + file.size > max_finishing_bytes))
      finishing_bytes_ -= finishing_.take();
    auto upload = place_->begin_upload(file.path, file.size);
    produce([&](Bytes bytes) { upload->append(bytes); });
    finishing_.add([upload = std::move(upload), size = file.size] { return upload->finish(), size; });
    finishing_bytes_ += file.size;
  }

  void finish() override {
    while (!finishing_.is_empty()) finishing_bytes_ -= finishing_.take();
  }

private:
  // The unfinished uploads then hold no more memory together than one large upload does.
  static constexpr std::uint64_t max_finishing_bytes = 64 * mib;

  std::unique_ptr<backend::Backend> place_;
  const std::string manifest_path_;
  std::uint64_t finishing_bytes_ = 0;
  TaskQueue<std::uint64_t> finishing_;  // each task gives its file's size
};

}  // namespace

std::unique_ptr<Destination> open_plain_files(const std::string& target, const store::Tree& tree,
                                              const store::Entry& manifest) {
  auto place = open_place(target);  // for a directory too, since it refuses a mistyped URL
  if (!place->capabilities().is_local) return std::make_unique<BucketFiles>(std::move(place), manifest);
  return std::make_unique<LocalFiles>(target, tree, manifest);
}

std::unique_ptr<backend::Backend> open_place(const std::string& location) {
  try {
    return backend::open_for_writing(location);
  } catch (const Error& error) {
    throw error.within("cannot write to " + quote(location));
  }
}

FilePlace open_file_place(const std::string& location) {
  const std::size_t name_start = location.rfind('/') + 1;  // 0 without a slash
  const std::string parent = location.substr(0, name_start);
  const std::string name = location.substr(name_start);
  const auto existing = os::info(location);
  if (name.empty() || name == "." || name == ".." || parent == "s3://" ||
      (existing && existing->type != os::FileType::regular)) {
    throw Error(ErrorKind::usage, "{} does not name a regular file", quote(location))
        .with_hint("end the path or URL with the file's name, as in s3://BUCKET/PREFIX/FILE");
  }
  return {open_place(parent.empty() ? "." : parent), name};
}

}  // namespace tonnage::share
