// Where a share's files go: a directory, a bucket's prefix, or a zip in either.
#pragma once

#include <functional>
#include <memory>

#include "backend/backend.hpp"
#include "store/format/tree.hpp"

namespace tonnage::share {

// Nothing partial ever has a final name, and destruction without finish() discards what is unfinished.
class Destination {
public:
  using Sink = backend::Backend::Sink;
  // Hands a file's bytes to the sink, front to back.
  using Producer = std::function<void(const Sink&)>;

  virtual ~Destination() = default;

  // Call this for each file of the tree, and last for the manifest.
  virtual void add(const store::Entry& file, const Producer& produce) = 0;

  virtual void finish() = 0;
};

// A manifest vouches for the files beside it, so an earlier one is removed before they change. `manifest`
// need not have its size yet.
std::unique_ptr<Destination> open_plain_files(const std::string& target, const store::Tree& tree,
                                              const store::Entry& manifest);

// Every member is dated `modified`.
std::unique_ptr<Destination> open_zip(const std::string& target, const store::Tree& tree, Timestamp modified);

// Opens a directory or an s3:// prefix that receives ordinary files, and writes nothing yet. Anything else is
// an ErrorKind::usage.
std::unique_ptr<backend::Backend> open_place(const std::string& location);

struct FilePlace {
  std::unique_ptr<backend::Backend> parent;
  backend::Key name;
};

// The same for the path or URL of one file.
FilePlace open_file_place(const std::string& location);

}  // namespace tonnage::share
