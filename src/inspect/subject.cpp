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
      : Subject(std::move(label), source.tree), sources_(source.files), sizes_(sizes) {
    for (std::size_t i = 0; i < files_.size(); ++i) {
      files_[i].table = source.tables[i].table;
      files_[i].is_hashed = false;
    }
  }

  void hash_files(const std::function<bool(const File&)>& is_wanted) override {
    std::vector<File*> wanted;
    std::vector<chunk::SourceFile> sources;
    for (std::size_t i = 0; i < files_.size(); ++i) {
      if (files_[i].is_hashed || !is_wanted(files_[i])) continue;
      wanted.push_back(&files_[i]);
      sources.push_back(sources_[i]);
    }
    const std::vector<chunk::ScannedFile> scanned =
        chunk::scan_files(std::move(sources), sizes_ == StoredSizes::measure ? measure_stored_size : nullptr);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      for (const chunk::Piece& piece : scanned[i].pieces) wanted[i]->pieces.push_back({piece});
      tree_.entries[wanted[i]->entry - tree_.entries.data()].digest = scanned[i].digest;
      wanted[i]->is_hashed = true;
    }
  }

  [[nodiscard]] std::unique_ptr<formats::Input> open(const File& file) const override {
    return std::make_unique<formats::FileInput>(sources_[&file - files_.data()].path, file.entry->size);
  }

  void read(const File& file, const std::vector<Destination>& destinations) const override {
    const auto input = open(file);
    for (const auto& [span, into] : destinations) input->read_into(span.begin, {into, span.size()});
  }

private:
  const std::vector<chunk::SourceFile> sources_;
  const StoredSizes sizes_;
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

const File* Subject::find_beside(const File& file, const std::string& path) const {
  if (path.empty()) return &file;
  const std::string wanted = (os::Path(file.entry->path).parent_path() / path).lexically_normal();
  const auto found = std::ranges::find_if(files_, [&](const File& one) { return one.entry->path == wanted; });
  return found == files_.end() ? nullptr : &*found;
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
  const auto read_table = [&](std::size_t i) { return formats::read_table(*open(files_[i])); };
  // The tables of local models were read when their files were listed.
  if (root() != nullptr) store::read_describing_tables(described, read_table);
  store::read_remaining_tables(
      described, [&](std::size_t i) { return is_wanted(files_[i]) ? read_table(i) : formats::Table(); });
  const int cutter = root() == nullptr ? chunk::cutter_version : root()->header.cutter;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    files_[i].table = std::move(described[i].table);
    if (files_[i].is_hashed && cutter >= formats::first_cutter_version(files_[i].table) &&
        cutter <= chunk::cutter_version)
      files_[i].cut_points = formats::cut_points(files_[i].table, described[i].size);
  }
}

std::unique_ptr<Subject> open_local(std::string label, const store::Source& source, StoredSizes sizes) {
  auto subject = std::make_unique<LocalSubject>(std::move(label), source, sizes);
  if (sizes == StoredSizes::measure) subject->hash_files([](const File& /*file*/) { return true; });
  return subject;
}

}  // namespace tonnage::inspect
