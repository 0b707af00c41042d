// Which files a share holds, and under which names. Decided before anything is read or written.
#pragma once

#include <string>
#include <vector>

#include "store/format/root.hpp"

namespace tonnage::share {

struct ShareOptions {
  bool zip = false;
  std::vector<std::string> only;  // patterns; each must match
  std::string manifest_name = "manifest.json";
};

struct ShareLayout {
  store::Tree tree;                   // without symlinks; for a zip, without directories too
  std::vector<std::string> left_out;  // symlinks to a directory or to nothing
};

// A symlink becomes the file that it points to. Two files that want one name, the manifest included, are an
// ErrorKind::usage.
ShareLayout lay_out(const store::Root& root, const ShareOptions& options);

}  // namespace tonnage::share
