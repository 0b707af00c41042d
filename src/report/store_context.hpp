// What the stores know beyond a run's own records. A report is still worth having without any of it.
#pragma once

#include <set>

#include "ledger/history.hpp"
#include "report/summary.hpp"

namespace tonnage::report {

struct StoreContext {
  static constexpr std::size_t max_samples = 30;

  std::vector<ledger::Series> histories;      // for each cell: main's exports before it
  std::optional<std::uint64_t> stored_bytes;  // the packs of every scope that the reader can see
  std::set<std::string> scopes;               // which those are
  std::vector<std::string> problems;          // why something is absent
};

// A cell's history comes from the first of `stores` that has one.
StoreContext read_store_context(const Summary& summary, const std::vector<const store::Store*>& stores);

}  // namespace tonnage::report
