#include "report/store_context.hpp"

#include <atomic>
#include <mutex>

#include "base/thread_pool.hpp"
#include "ledger/main_exports.hpp"

namespace tonnage::report {
namespace {

// A cell that main always caches, or runs beside others or on another runner class, still has sizes and
// metrics.
std::vector<ledger::Sample> read_untimed_history(const store::Store& store, const ledger::Record& cell) {
  std::vector<ledger::Sample> samples;
  for (const ledger::MainExport& one : ledger::read_main_exports(store, cell.name).exports) {
    if (one.time < cell.finished) samples.push_back(one);
  }
  samples.erase(samples.begin(), samples.end() - static_cast<std::ptrdiff_t>(
                                                     std::min(samples.size(), StoreContext::max_samples)));
  return samples;
}

void read_histories(const Summary& summary, const store::Store& store, StoreContext& context) {
  std::mutex mutex;
  store.in_parallel(summary.cells.size(), [&](std::size_t i) {
    const ledger::Record& cell = summary.cells[i];
    ledger::Series& history = context.histories[i];
    if (cell.runner.empty() || !history.samples.empty()) return;
    try {
      history =
          ledger::read_series_before(store, cell.name, cell.runner, cell.finished, StoreContext::max_samples);
      if (history.samples.empty() && cell.baseline) history.samples = read_untimed_history(store, cell);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::damaged) throw;
      const std::scoped_lock lock(mutex);
      context.problems.push_back(
          fmt::format("the report lacks the history of {}: {}", cell.name, error.what()));
    }
  });
}

std::uint64_t size_of_packs(const store::Store& store) {
  // The pages of one listing come in turn, so each first digit of the random ids gets its own.
  constexpr std::string_view digits = "0123456789abcdef";
  const std::vector<std::string> scopes = store.readable_scopes();
  std::atomic<std::uint64_t> total = 0;
  store.in_parallel(scopes.size() * digits.size(), [&](std::size_t i) {
    const std::string prefix =
        store::keys::of(store::Kind::pack, scopes[i / digits.size()], {digits.substr(i % digits.size(), 1)});
    store.backend().list(prefix, [&](const backend::ObjectInfo& pack) {
      total += pack.size;
      return true;
    });
  });
  return total;
}

}  // namespace

StoreContext read_store_context(const Summary& summary, const std::vector<const store::Store*>& stores) {
  StoreContext context{.histories = std::vector<ledger::Series>(summary.cells.size())};
  const auto or_note = [&](std::string_view what, const auto& work) {
    try {
      work();
    } catch (const Error& error) {
      context.problems.push_back(fmt::format("the report lacks {}: {}", what, error.what()));
    }
  };
  for (const store::Store* store : stores) {
    for (const std::string& scope : store->readable_scopes()) context.scopes.insert(scope);
    if (store->exists()) or_note("some history", [&] { read_histories(summary, *store, context); });
  }
  or_note("the store's size", [&] {
    std::uint64_t total = 0;
    for (const store::Store* store : stores) total += size_of_packs(*store);
    context.stored_bytes = total;
  });
  return context;
}

}  // namespace tonnage::report
