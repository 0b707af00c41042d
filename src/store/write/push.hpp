// Stores a local tree as a new version of an artifact.
#pragma once

#include "store/format/progress.hpp"
#include "store/format/root.hpp"
#include "store/local/source.hpp"

namespace tonnage::store {

struct Pushed {
  RootAddress root;
  Tree tree;
  std::uint64_t new_bytes = 0;  // of the files, before compression: what the store did not have
};

// Once this returns, the artifact can be pulled until retention removes it. If it throws, no version was
// added, and the next push of the name reuses most of what this one uploaded. It joins the run, if the
// caller has not. `header` gives the name, the provenance, the writer and any failed budget.
Pushed push(const Store& store, RootHeader header, const Source& source, const ProgressHandler& on_progress);

}  // namespace tonnage::store
