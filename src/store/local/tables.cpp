#include "store/local/tables.hpp"

#include "base/thread_pool.hpp"
#include "formats/table.hpp"
#include "os/signals.hpp"

namespace tonnage::store {
namespace {

static_assert(formats::min_cut_tensor_size >= chunk::min_cut_point_spacing);

template <typename Predicate>
void read_tables_where(std::vector<formats::DescribedFile>& files, const TableSource& read,
                       const Predicate& is_wanted) {
  // These are enough to hide a bucket's latency, and few enough for the largest tables to fit in memory.
  constexpr std::size_t threads = 6;
  std::vector<std::size_t> wanted;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (files[i].table.format.empty() && is_wanted(files[i])) wanted.push_back(i);
  }
  parallel_for(wanted.size(), threads, [&](std::size_t i) {
    os::check_interruption();
    files[wanted[i]].table = read(wanted[i]);
  });
}

}  // namespace

void read_describing_tables(std::vector<formats::DescribedFile>& files, const TableSource& read) {
  read_tables_where(files, read, [](const auto& file) { return formats::may_describe_others(file.path); });
  formats::attach_external_tensors(files);
}

void read_remaining_tables(std::vector<formats::DescribedFile>& files, const TableSource& read) {
  read_tables_where(files, read,
                    [](const auto& file) { return formats::may_hold_tensors(file.path, file.size); });
  formats::describe_named_data(files);
}

formats::Table read_local_table(const chunk::SourceFile& file) {
  formats::Table table;
  best_effort([&] {
    formats::FileInput input(file.path, file.info.size);
    table = formats::read_table(input);
  });
  return table;
}

std::vector<formats::DescribedFile> add_cut_points(std::vector<chunk::SourceFile>& files,
                                                   const std::map<os::Path, formats::Table>& known) {
  std::vector<formats::DescribedFile> described;
  described.reserve(files.size());
  for (const chunk::SourceFile& file : files)
    described.push_back(
        {file.path, file.info.size, known.contains(file.path) ? known.at(file.path) : formats::Table()});
  const auto read = [&](std::size_t i) { return read_local_table(files[i]); };
  read_describing_tables(described, read);
  read_tables_where(described, read,
                    [](const auto& file) { return file.size >= formats::min_cut_file_size; });
  for (std::size_t i = 0; i < files.size(); ++i)
    files[i].cut_points = formats::cut_points(described[i].table, described[i].size);
  return described;
}

}  // namespace tonnage::store
