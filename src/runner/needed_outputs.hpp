// The outputs of a cell, kept on this machine for the cells that need them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "os/directory.hpp"
#include "store/local/source.hpp"

namespace tonnage::runner {

// All the cells that need the outputs share one read-only copy. Safe to call from many threads.
class NeededOutputs {
public:
  using Fill = std::function<void(const os::Path& directory)>;

  // `fill` puts the files into a directory below `parent`, when they are first wanted.
  NeededOutputs(std::string name, std::string digest, os::Path parent, Fill fill)
      : name_(std::move(name)),
        digest_(std::move(digest)),
        parent_(std::move(parent)),
        fill_(std::move(fill)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& digest() const { return digest_; }

  // Throws if the files could not be put there, or have changed since: modes do not stop root.
  os::Path require_directory();

private:
  const std::string name_;
  const std::string digest_;
  const os::Path parent_;
  std::mutex mutex_;
  Fill fill_;  // until it has been called
  std::optional<Error> failure_;
  std::optional<os::Scratch> scratch_;
  std::map<std::string, os::FileInfo> files_;  // as they were filled in
};

// Copies the outputs that were listed in `from`.
void copy_outputs(const store::Source& outputs, const os::Path& from, const os::Path& to);

// What one cell needs, by the text under its `needs`.
using Needed = std::map<std::string, std::shared_ptr<NeededOutputs>>;

// Returns the directory for $IN: that of the one needed cell, or else `links`, in which it makes a link to
// each.
os::Path prepare_in_directory(const Needed& needed, const os::Path& links);

}  // namespace tonnage::runner
