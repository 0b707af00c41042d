// A directory or an s3:// prefix that receives ordinary files, and is no store.
#pragma once

#include "backend/backend.hpp"

namespace tonnage::share {

// Refuses anything else with ErrorKind::usage. Writes nothing yet.
std::unique_ptr<backend::Backend> open_place(const std::string& location);

struct FilePlace {
  std::unique_ptr<backend::Backend> parent;
  backend::Key name;
};

// The same for the path or URL of one file.
FilePlace open_file_place(const std::string& location);

}  // namespace tonnage::share
