#include "inspect/subject.hpp"

#include "codec/codec.hpp"
#include "formats/table.hpp"
#include "store/local/tables.hpp"

namespace tonnage::inspect {
namespace {

std::uint32_t measure_stored_size(Bytes plain) {
  thread_local std::vector<std::uint8_t> memory(2 * codec::max_plain_size);
  return codec::encode(plain, memory) + store::table_row_size;
}

class LocalSubject final : public Subject {
public:
  LocalSubject(std::string label, const store::Source& source, StoredSizes sizes)
      : Subject(std::move(label), source.tree) {
    const std::vector<chunk::ScannedFile> scanned =
        chunk::scan_files(source.files, sizes == StoredSizes::measure ? measure_stored_size : nullptr);
    for (std::size_t i = 0; i < files_.size(); ++i) {
      for (const chunk::Piece& piece : scanned[i].pieces) files_[i].pieces.push_back({piece});
      files_[i].table = source.tables[i].table;
      tree_.entries[files_[i].entry - tree_.entries.data()].digest = scanned[i].digest;
      paths_.push_back(source.files[i].path);
    }
  }

  [[nodiscard]] std::unique_ptr<formats::Input> open(const File& file) const override {
    return std::make_unique<formats::FileInput>(paths_[&file - files_.data()], file.entry->size);
  }

private:
  std::vector<os::Path> paths_;
};

}  // namespace

std::span<const Piece> File::pieces_in(Span span) const {
  if (span.size() == 0) return {};
  const auto first =
      std::ranges::partition_point(pieces, [&](const Piece& one) { return one.span.end <= span.begin; });
  const auto last =
      std::ranges::partition_point(pieces, [&](const Piece& one) { return one.span.begin < span.end; });
  return {first, last};
}

Subject::Subject(std::string label, store::Tree tree) : label_(std::move(label)), tree_(std::move(tree)) {
  for (const store::Entry& entry : tree_.entries) {
    if (entry.type == store::EntryType::file) files_.push_back({&entry});
  }
}

void Subject::for_each_chunk(const std::function<void(const Piece&)>& visit) const {
  for (const File& file : files_) {
    for (const Piece& piece : file.pieces) {
      if (!piece.is_zeros()) visit(piece);
    }
  }
}

void Subject::read_tables(const std::function<bool(const File&)>& is_wanted) {
  std::vector<formats::DescribedFile> described;
  described.reserve(files_.size());
  for (File& file : files_) described.push_back({file.entry->path, file.entry->size, std::move(file.table)});
  const auto read = [&](std::size_t i) { return formats::read_table(*open(files_[i])); };
  // The tables of local models were read when their files were listed.
  if (root() != nullptr) store::read_describing_tables(described, read);
  store::read_remaining_tables(
      described, [&](std::size_t i) { return is_wanted(files_[i]) ? read(i) : formats::Table(); });
  const bool knows_the_cutter = root() == nullptr || root()->header.cutter == chunk::cutter_version;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    files_[i].table = std::move(described[i].table);
    if (knows_the_cutter) files_[i].cut_points = formats::cut_points(files_[i].table, described[i].size);
  }
}

std::unique_ptr<Subject> open_local(std::string label, const store::Source& source, StoredSizes sizes) {
  return std::make_unique<LocalSubject>(std::move(label), source, sizes);
}

}  // namespace tonnage::inspect
