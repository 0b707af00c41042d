// Finds what a user named, or says why there is none.
#pragma once

#include <optional>
#include <string>

#include "ledger/history.hpp"
#include "store/protocol/catalog.hpp"

namespace tonnage::ledger {

// As find_version, but with no version it throws an ErrorKind::not_found that says why. The message tells a
// failed, skipped or unreported export from a misspelt name.
store::FoundVersion require_any_variant(const Store& store, const std::string& name,
                                        const store::VersionQuery& wanted);

// Throws as require_any_variant does if no version has this name. Call it before an error that assumes the
// name.
void require_stored_name(const Store& store, const std::string& name);

// The chosen root, or else an ErrorKind::usage that lists the variants to pick from.
store::Root require_one_variant(store::FoundVersion found);

struct RunReport {
  std::string run;
  std::vector<Record> cells;
  std::vector<std::string> damage;  // a message for each record that could not be read
};

// The named run, or else the latest for `author`, from all of `stores` together.
RunReport require_run(const std::vector<const Store*>& stores, const std::optional<std::string>& run,
                      const std::string& author);

// The history of one name or of all, on one runner class or, if that is empty, on all.
std::vector<Series> require_series(const Store& store, const std::optional<std::string>& name,
                                   const std::string& runner);

// These explain a read that found nothing.
Error no_such_store(const Store& store);
Error no_such_run(const Store& store, const std::string& run);

}  // namespace tonnage::ledger
