// Where a file's table says to cut it, so that a tensor has the same chunks wherever it lies.
//
// This is part of the cutter: a change here, or in what a reader finds, needs a new chunk::cutter_version.
#pragma once

#include "formats/table.hpp"

namespace tonnage::formats {

// A smaller tensor would cost about as much to list as to send again.
inline constexpr std::uint64_t least_cut_tensor_size = 256;

// A smaller file is not worth a parse.
inline constexpr std::uint64_t least_cut_file_size = 256 * kib;

// The borders of its larger tensors, ascending, without the file's own ends. Of any three, the outer
// ones are more than `least_cut_tensor_size` apart.
std::vector<std::uint64_t> cut_points(const Table& table, std::uint64_t file_size);

}  // namespace tonnage::formats
