#include "ledger/runs.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "chunk/digest.hpp"
#include "store/format/document.hpp"

namespace tonnage::ledger {
namespace {

// Each run leaves an empty object whose key holds its order, so a listing starts with the highest.
std::uint64_t read_highest_order(const Store& store, const std::string& scope) {
  const auto highest_under = [&](const std::string& prefix, std::size_t most) {
    std::uint64_t highest = 0;
    for (const Key& key : list_keys(store, prefix, most))
      highest = std::max(highest, keys::parse_descending(keys::id_of(key)).value_or(0));
    return highest;
  };
  if (const std::uint64_t marked = highest_under(keys::of(Kind::run_order, scope), 3); marked != 0)
    return marked;
  if (!store.existed()) return 0;
  // The scope is new, or its runs were written by a version of tonnage that left no such objects.
  std::uint64_t of_versions = 0;
  std::uint64_t of_cells = 0;
  store.in_parallel({[&] { of_versions = highest_under(keys::of(Kind::root, scope), SIZE_MAX); },
                     [&] { of_cells = highest_under(keys::of(Kind::timeline, scope), 1); }});
  return std::max(of_versions, of_cells);
}

void mark_order(const Store& store, std::uint64_t order) {
  store.backend().put(keys::of(Kind::run_order, store.scope(), {keys::descending(order)}), {},
                      backend::Durability::optional);
}

std::optional<RunStart> newest_in_scope(const Store& store, const std::string& scope) {
  std::vector<std::string> damage;
  const auto runs = read_documents<RunStart>(store, keys::of(Kind::timeline, scope), 1, &damage);
  if (damage.empty()) return runs.empty() ? std::nullopt : std::optional(runs.front());
  throw Error(ErrorKind::damaged, "cannot tell which run is the latest: {}", damage.front())
      .with_hint("name one with --run");
}

// Sorts in the order written.
std::string unique_suffix() {
  return fmt::format("{:016x}-{}", now().time_since_epoch().count(), random_hex(4));
}

bool supersedes(const Record& later, const Record& earlier) {
  if (later.provenance.attempt != earlier.provenance.attempt) {
    return later.provenance.attempt > earlier.provenance.attempt &&
           later.runner_family == earlier.runner_family;
  }
  if (later.provenance.is_retry_of(earlier.provenance)) {
    // The CI's numbers for its jobs say which came later, whatever the runners' clocks do.
    const auto later_id = parse_unsigned(later.provenance.job_id);
    const auto earlier_id = parse_unsigned(earlier.provenance.job_id);
    if (later_id && earlier_id) return later_id > earlier_id;
    if (later.runner_family == earlier.runner_family) return later.finished > earlier.finished;
  }
  return later.runner == earlier.runner && later.finished > earlier.finished;
}

bool is_from_runner_of(const Plan& plan, const Record& record) {
  if (!plan.job.empty()) return record.provenance.job == plan.job;
  return plan.runner_family.empty() || record.runner_family == plan.runner_family;
}

struct CellLog {
  PlannedCell planned;
  std::vector<const Plan*> starts;  // those that a runner of the cell wrote
  std::vector<const Record*> records;
};

void resolve_cell(CellLog cell, std::vector<Record>& resolved) {
  // A runner that started the cell and died must show as missing, whatever another runner reported.
  std::set<std::string> silent_runners;
  for (const Plan* start : cell.starts) {
    const auto is_its = [&](const Record* record) { return is_from_runner_of(*start, *record); };
    const auto is_current = [&](const Record* record) {
      return is_its(record) && record->provenance.attempt >= start->attempt;
    };
    if (std::ranges::any_of(cell.records, is_current)) continue;
    silent_runners.insert(start->runner_family);
    std::erase_if(cell.records, is_its);
  }
  if (cell.records.empty()) silent_runners = {""};
  for (const std::string& runner : silent_runners) {
    Record& record = resolved.emplace_back();
    std::tie(record.name, record.model, record.config, record.reason, record.runner) =
        std::tie(cell.planned.name, cell.planned.model, cell.planned.config, cell.planned.skip, runner);
    record.status = record.reason.empty() ? Status::missing : Status::skipped;
  }
  std::map<std::string, const Record*> by_runner;
  for (const Record* record : cell.records) {
    const auto replaces = [&](const Record* other) { return supersedes(*other, *record); };
    if (std::ranges::none_of(cell.records, replaces)) by_runner[record->runner] = record;
  }
  for (const auto& [runner, record] : by_runner) resolved.push_back(*record);
}

}  // namespace

RunStart start_of(const Provenance& provenance) {
  return {provenance.run, provenance.run_began, provenance.commit,
          provenance.ref, provenance.run_order, provenance.after_main};
}

bool join_run(const Store& store, Provenance& provenance) {
  const std::string& scope = store.scope();
  const Key key = keys::of(Kind::run_start, scope, {provenance.run});
  std::optional<RunStart> start;
  std::uint64_t highest = 0;
  store.in_parallel({[&] { start = read_document<RunStart>(store, key); },
                     [&] { highest = read_highest_order(store, scope); },
                     [&] {
                       if (scope == store::local_scope)
                         provenance.after_main = read_highest_order(store, std::string(main_scope));
                     }});
  const auto mark = [&](std::uint64_t order) {
    if (order <= highest) return;
    mark_order(store, order);
    highest = order;
  };
  bool began_it = false;
  if (!start) {
    provenance.run_began = provenance.time;
    provenance.run_order = std::max(store::order_or_time(0, provenance.time), highest + 1);
    const RunStart proposal = start_of(provenance);
    store.in_parallel({[&] {
                         began_it = store.backend()
                                        .put_if(key, bytes_of(store::encode_document(proposal)), {})
                                        .version.has_value();
                       },
                       [&] { mark(proposal.run_order); }});
    start = began_it ? proposal : create_or_read_document(store, key, proposal);
  }
  // The first writer may have died before it left its mark.
  mark(start->order());
  provenance.run_began = start->began;
  provenance.run_order = start->order();
  provenance.after_main = start->after_main;
  return began_it;
}

void adopt_run(const Store& store, const Provenance& provenance) {
  if (provenance.order() > read_highest_order(store, store.scope())) mark_order(store, provenance.order());
  store::if_readable([&] {
    return create_or_read_document(store, keys::of(Kind::run_start, store.scope(), {provenance.run}),
                                   start_of(provenance));
  });
}

void announce_run(const Store& store, const Provenance& provenance, const std::string& author) {
  RunStart start = start_of(provenance);
  start.author = author;
  const Key key =
      keys::of(Kind::timeline, store.scope(), {keys::descending(provenance.order()), provenance.run});
  write_document(store, key, start, backend::Durability::optional);
}

std::vector<RunStart> recent_runs(const Store& store, const std::string& scope, std::size_t most) {
  std::vector<std::string> ignored_damage;
  return read_documents<RunStart>(store, keys::of(Kind::timeline, scope), most, &ignored_damage);
}

std::optional<RunStart> latest_run(const Store& store, const std::string& author) {
  auto own = newest_in_scope(store, store.scope());
  if (store.scope() == main_scope || (own && store.scope() != store::local_scope)) return own;
  auto mains = newest_in_scope(store, std::string(main_scope));
  if (!own || !mains) return own ? own : mains;
  if (own->after_main < mains->order()) return mains;
  if (own->author == author) return own;
  constexpr std::size_t max_searched = 100;
  for (const RunStart& run : recent_runs(store, store.scope(), max_searched)) {
    if (run.author == author && run.after_main >= mains->order()) return run;
  }
  return mains;
}

void write_plan(const Store& store, const std::string& run, const Plan& plan) {
  write_document(store, keys::of(Kind::plan, store.scope(), {run, unique_suffix()}), plan);
}

void write_record(const Store& store, const Record& record) {
  write_document(store, keys::of(Kind::record, store.scope(), {record.provenance.run, unique_suffix()}),
                 record);
}

std::optional<Split> agree_on_split(const Store& store, const std::string& run, const Split& proposal) {
  std::vector<std::string> cells;
  for (const auto& shard : proposal) cells.insert(cells.end(), shard.begin(), shard.end());
  std::ranges::sort(cells);
  const Key key = keys::of(
      Kind::split, store.scope(),
      {run, std::to_string(proposal.size()), chunk::digest_of(bytes_of(dump(cells))).hex().substr(0, 32)});
  Split agreed = create_or_read_document(store, key, proposal);
  const bool created_twice =
      store.backend().put_if(key, bytes_of(store::encode_document(agreed)), {}).version.has_value();
  return created_twice ? std::nullopt : std::optional(std::move(agreed));
}

void RunLog::gather(const Store& store, const std::string& run) {
  for (const std::string& scope : store.readable_scopes()) {
    auto found_plans = read_documents<Plan>(store, keys::of(Kind::plan, scope, {run}), SIZE_MAX, &damage);
    auto found_records =
        read_documents<Record>(store, keys::of(Kind::record, scope, {run}), SIZE_MAX, &damage);
    std::ranges::move(found_plans, std::back_inserter(plans));
    std::ranges::move(found_records, std::back_inserter(records));
    if (!found_plans.empty() || !found_records.empty()) return;
  }
}

std::vector<Record> RunLog::resolve() const {
  std::vector<CellLog> cells;
  std::map<std::string, std::size_t> positions;
  const auto log_of = [&](const std::string& name) -> CellLog& {
    const std::size_t position = positions.emplace(name, cells.size()).first->second;
    return position == cells.size() ? cells.emplace_back() : cells[position];
  };
  for (const Plan& plan : plans) {
    for (const PlannedCell& planned : plan.cells) {
      CellLog& cell = log_of(planned.name);
      cell.planned = planned;
      if (plan.running) cell.starts.push_back(&plan);
    }
  }
  for (const Record& record : records) log_of(record.name).records.push_back(&record);
  std::vector<Record> resolved;
  for (const CellLog& cell : cells) resolve_cell(cell, resolved);
  return resolved;
}

}  // namespace tonnage::ledger
