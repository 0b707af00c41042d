#include "runner/planning.hpp"

#include "ledger/history.hpp"
#include "matrix/cells.hpp"
#include "store/protocol/heads.hpp"

namespace tonnage::runner {

void open_run(store::Store& store, store::Provenance& provenance, const std::string& author) {
  store::prepare_for_writing(store);
  ledger::join_run(store, provenance);
  ledger::announce_run(store, provenance, author);
}

void declare_cells(const store::Store& store, const store::Provenance& provenance,
                   const std::vector<matrix::Cell>& cells, const std::optional<Runner>& runner) {
  ledger::Plan plan{provenance.attempt, runner.has_value()};
  if (runner) std::tie(plan.runner_family, plan.job) = std::tie(runner->family, provenance.job);
  for (const matrix::Cell& cell : cells)
    plan.cells.push_back({cell.name, cell.model, cell.config, cell.settings.skip});
  ledger::write_plan(store, provenance.run, plan);
}

ledger::Split split_cells(const store::Store& store, const std::optional<std::string>& run,
                          const std::vector<matrix::Cell>& cells, std::size_t shard_count) {
  std::map<std::string, Seconds> durations;
  for (const auto& [name, standing] : ledger::read_last_results(store, matrix::names_of(cells))) {
    if (standing.duration > Seconds(0)) durations.emplace(name, standing.duration);
  }
  ledger::Split balanced = matrix::split_into_shards(cells, shard_count, durations);
  if (!run) return balanced;
  auto agreed = ledger::agree_on_split(store, *run, balanced);
  return agreed && agreed->size() == shard_count ? *std::move(agreed)
                                                 : matrix::split_into_shards(cells, shard_count, {});
}

}  // namespace tonnage::runner
