#include "store/local/cut_points.hpp"

#include "base/thread_pool.hpp"
#include "formats/cut_points.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"

namespace tonnage::store {

static_assert(formats::least_cut_tensor_size >= chunk::least_cut_point_spacing);

std::vector<chunk::SourceFile> with_cut_points(std::vector<chunk::SourceFile> files) {
  std::vector<chunk::SourceFile*> sources;
  std::vector<formats::DescribedFile> described;
  for (chunk::SourceFile& file : files) {
    if (file.info.size < formats::least_cut_file_size && !formats::may_describe_others(file.path.native()))
      continue;
    sources.push_back(&file);
    described.push_back({file.path, file.info.size});
  }
  // Parsing one table may take tens of megabytes.
  constexpr std::size_t most_threads = 4;
  parallel_for(described.size(), std::min(os::core_count(), most_threads), [&](std::size_t i) {
    os::check_interruption();
    best_effort([&] {
      formats::FileInput input(described[i].path, described[i].size);
      described[i].table = formats::read_table(input);
    });
  });
  formats::attach_external_tensors(described);
  for (std::size_t i = 0; i < described.size(); ++i)
    sources[i]->cut_points = formats::cut_points(described[i].table, described[i].size);
  return files;
}

}  // namespace tonnage::store
