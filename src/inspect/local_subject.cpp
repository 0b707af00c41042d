#include "base/thread_pool.hpp"
#include "codec/codec.hpp"
#include "inspect/subject.hpp"
#include "os/machine.hpp"
#include "store/local/cut_points.hpp"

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

}  // namespace

std::unique_ptr<Subject> open_local(std::string label, const store::Source& source, StoredSizes sizes) {
  return std::make_unique<LocalSubject>(std::move(label), source, sizes);
}

}  // namespace tonnage::inspect
