// Objects as files under a directory, which the first write creates.
#pragma once

#include "backend/backend.hpp"
#include "os/file.hpp"

namespace tonnage::backend {

// The backend is safe beside other processes that use the same directory, and across power cuts.
std::unique_ptr<Backend> open_directory(const os::Path& root);

}  // namespace tonnage::backend
