#include "inspect/subject.hpp"

#include "base/thread_pool.hpp"
#include "formats/cut_points.hpp"
#include "os/signals.hpp"

namespace tonnage::inspect {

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
  // Enough to hide a bucket's latency, and few enough for the largest tables to fit in memory.
  constexpr std::size_t threads = 6;
  std::vector<formats::DescribedFile> described;
  described.reserve(files_.size());
  for (const File& file : files_) described.push_back({file.entry->path, file.entry->size});
  const auto read_where =
      [&](const std::function<bool(const formats::DescribedFile&, const File&)>& is_next) {
        parallel_for(files_.size(), threads, [&](std::size_t i) {
          os::check_interruption();
          if (is_next(described[i], files_[i])) described[i].table = formats::read_table(*open(files_[i]));
        });
      };
  // First, because the files that these describe need not be opened.
  read_where([](const auto& one, const File& /*file*/) { return formats::may_describe_others(one.path); });
  formats::attach_external_tensors(described);
  read_where([&](const auto& one, const File& file) {
    return one.table.format.empty() && formats::may_hold_tensors(one.path, one.size) && is_wanted(file);
  });
  const bool knows_the_cutter = root() == nullptr || root()->header.cutter == chunk::cutter_version;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    files_[i].table = std::move(described[i].table);
    if (knows_the_cutter) files_[i].cut_points = formats::cut_points(files_[i].table, described[i].size);
  }
}

}  // namespace tonnage::inspect
