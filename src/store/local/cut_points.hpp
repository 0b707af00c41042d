// Has model files cut at the borders of their tensors, so that a moved or shared tensor costs nothing.
#pragma once

#include <vector>

#include "chunk/scanner.hpp"

namespace tonnage::store {

// A file that cannot be read or parsed gets none, and is cut by its contents alone.
std::vector<chunk::SourceFile> with_cut_points(std::vector<chunk::SourceFile> files);

}  // namespace tonnage::store
