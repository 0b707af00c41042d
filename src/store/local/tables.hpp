// Reads the tensor tables of an artifact's files. A model is cut at the borders of its tensors, so that a
// moved or shared tensor costs nothing.
#pragma once

#include <map>

#include "chunk/scanner.hpp"
#include "formats/table.hpp"

namespace tonnage::store {

// Gives the table of the file with this index, or an empty one to leave the file out. Called from many
// threads.
using TableSource = std::function<formats::Table(std::size_t index)>;

// Reads the models that may describe other files, and lists their tensors in those files' tables.
void read_describing_tables(std::vector<formats::DescribedFile>& files, const TableSource& read);

// Reads the files that may hold tensors, and have no table yet. Then lets programs describe their named data.
void read_remaining_tables(std::vector<formats::DescribedFile>& files, const TableSource& read);

// Returns an empty table for a file that cannot be read.
formats::Table read_local_table(const chunk::SourceFile& file);

// Sets the files' cut points, and returns the tables that they come from. A file that cannot be read or
// parsed is cut by its contents alone. A table in `known`, by path, is not read again.
std::vector<formats::DescribedFile> add_cut_points(std::vector<chunk::SourceFile>& files,
                                                   const std::map<os::Path, formats::Table>& known = {});

}  // namespace tonnage::store
