#include "inspect/composition.hpp"

#include "store/local/tables.hpp"

namespace tonnage::inspect {

formats::Composition composition_of(const store::Source& source) {
  std::vector<formats::DescribedFile> files = source.tables;
  store::read_remaining_tables(files, [&](std::size_t i) {
    // Listing the source has read every large file, and found no table in this one.
    return files[i].size >= formats::min_cut_file_size ? formats::Table()
                                                       : store::read_local_table(source.files[i]);
  });
  formats::Composition composition;
  auto file = files.begin();
  for (const store::Entry& entry : source.tree.entries) {
    if (entry.type == store::EntryType::file) composition.add_file(entry.path, entry.size, (file++)->table);
  }
  return abridge(composition);
}

}  // namespace tonnage::inspect
