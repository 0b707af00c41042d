#include <set>

#include "base/thread_pool.hpp"
#include "codec/codec.hpp"
#include "inspect/subject.hpp"
#include "os/machine.hpp"
#include "store/cut_points.hpp"

namespace tonnage::inspect {
namespace {

std::uint32_t measure_stored_size(Bytes plain) {
  thread_local std::vector<std::uint8_t> memory(2 * codec::max_plain_size);
  return codec::encode(plain, memory) + store::table_row_size;
}

class LocalSubject final : public Subject {
public:
  LocalSubject(std::string label, const store::Source& source, StoredSizes sizes)
      : Subject(std::move(label), source.tree), scanner_(store::with_cut_points(source.files)) {
    std::vector<std::vector<std::pair<std::size_t, Piece>>> scanned(scanner_.segments().size());
    parallel_for(scanned.size(), os::core_count(), [&](std::size_t i) {
      std::ignore = scanner_.scan(scanner_.segments()[i], [&](const chunk::Chunk& found) {
        Piece piece{{found.offset, found.offset + found.data.size()}, found.digest};
        if (sizes == StoredSizes::measure && !found.is_zeros)
          piece.stored_size = measure_stored_size(found.data);
        scanned[i].emplace_back(found.file, piece);
      });
    });
    for (const auto& segment : scanned) {
      for (const auto& [file, piece] : segment) append(file, piece);
    }
    digest_files();
  }

  [[nodiscard]] std::unique_ptr<formats::Input> open(const File& file) const override {
    return std::make_unique<formats::FileInput>(scanner_.files()[&file - files().data()].path,
                                                file.entry->size);
  }

private:
  // A run of zeros is one piece, as it is in a store.
  void append(std::size_t file, const Piece& piece) {
    std::vector<Piece>& pieces = files_to_fill()[file].pieces;
    if (piece.span.begin != (pieces.empty() ? 0 : pieces.back().span.end))
      throw chunk::changed_while_read(scanner_.files()[file]);
    if (piece.is_zeros() && !pieces.empty() && pieces.back().is_zeros()) {
      pieces.back().span.end = piece.span.end;
    } else {
      pieces.push_back(piece);
    }
  }

  void digest_files() {
    for (const File& file : files()) {
      chunk::FileDigest digest;
      for (const Piece& piece : file.pieces) digest.add(piece.span.size(), piece.digest);
      tree_to_fill().entries[file.entry - tree().entries.data()].digest = digest.finish();
    }
  }

  chunk::Scanner scanner_;
};

// Those that exist, and lie below the model's directory.
std::set<std::string> data_files_of(const chunk::SourceFile& model) {
  formats::FileInput input(model.path, model.info.size);
  std::set<std::string> paths;
  for (const formats::ExternalTensor& external : formats::read_table(input).external)
    paths.insert(os::Path(external.location).lexically_normal());
  std::erase_if(paths, [&](const os::Path& path) {
    if (path.empty() || path.is_absolute() || *path.begin() == "..") return true;
    const auto found = os::info(model.path.parent_path() / path);
    return !found || found->type != os::FileType::regular;
  });
  return paths;
}

}  // namespace

std::unique_ptr<Subject> open_local(std::string label, const store::Source& source, StoredSizes sizes) {
  return std::make_unique<LocalSubject>(std::move(label), source, sizes);
}

store::Source list_local(const os::Path& path, const store::SourceFilter& filter) {
  store::Source listed = store::list_source(path, filter);
  if (std::filesystem::is_directory(path) || !formats::may_describe_others(path.native())) return listed;
  std::set<std::string> paths = data_files_of(listed.files.front());
  paths.insert(path.filename());
  store::Source together;
  for (const std::string& relative : paths) {
    store::Source one = store::list_source(path.parent_path() / relative);
    together.files.push_back(one.files.front());
    together.tree.entries.emplace_back(one.tree.entries.front()).path = relative;
  }
  return together;
}

}  // namespace tonnage::inspect
