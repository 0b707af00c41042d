#include "cli/reporting_command.hpp"

#include "ci/console.hpp"
#include "ledger/lookup.hpp"

namespace tonnage::cli {

ReportingCommand::ReportingCommand(CLI::App& app, const std::string& name, const std::string& description,
                                   const std::string& example)
    : Command(app, name, description, example) {
  option("--merge", merged_locations_, "STORE...",
         "Also read these stores, such as those that a fork's jobs left")
      .allow_extra_args()
      ->take_all();
}

ReportingCommand::Gathered ReportingCommand::gather(Session& session) {
  std::vector<const store::Store*> stores = {&session.store()};
  for (const std::string& location : merged_locations_) {
    const std::shared_ptr<backend::Backend> backend = backend::open(location);
    stores.push_back(&merged_.emplace_back(backend, location, session.scope_for(*backend)));
    if (!merged_.back().exists()) throw ledger::no_such_store(merged_.back());
  }
  ledger::RunReport found = ledger::require_run(stores, session.known_run(), session.identity().author);
  for (const std::string& damage : found.damage) ci::console().warn(damage);
  return {{std::move(found.run), std::move(found.cells), std::move(found.damage)}, std::move(stores)};
}

}  // namespace tonnage::cli
