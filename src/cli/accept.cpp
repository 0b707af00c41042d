#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "cli/named_versions.hpp"
#include "ledger/lookup.hpp"
#include "ledger/main_exports.hpp"
#include "store/protocol/versions.hpp"

namespace tonnage::cli {
namespace {

class Accept final : public Command {
public:
  explicit Accept(CLI::App& app)
      : Command(app, "accept", "Make a name's latest export on main good, and its new baseline",
                "tonnage accept mv3/xnnpack_q8 --scope main") {
    argument("NAME", name_, "A cell, or a name given to `time`; NAME@REF means that version's run");
    option("--runner", runner_, "CLASS", "Only this runner class");
  }

  Reply run(Session& session) override {
    const store::Store& store = session.store_to_change();
    if (store.scope() != store::main_scope) {
      throw Error(ErrorKind::usage, "the baseline is main's, and this is the scope {}", store.scope())
          .with_hint(
              "from a pull request, add the `accept` line that `tonnage summary` prints to tonnage.yaml; or "
              "pass --scope main, with credentials that may write to it");
    }
    std::optional<std::string> run;
    std::tie(name_, run) = name_and_run_of(session, name_);
    if (!run) run = session.named_run();
    store::VersionQuery query = wanted(run);
    store::RunVersions variants = store::find_version(store, name_, query).variants;
    query.with_promoted = true;
    if (variants.empty() && run) variants = store::find_version(store, name_, query).variants;
    const Json versions = accept_versions(store, variants);
    const std::vector<ledger::MainExport> exports = ledger::accept_main_exports(store, name_, run, runner_);
    if (!exports.empty()) {
      ci::console().say(fmt::format("{}: later exports are compared with that of run {}", name_,
                                    printable(exports.front().run)));
    }
    const bool has_accepted = !versions.empty() || !exports.empty();
    Json baselines = Json::array();
    for (const ledger::Series& old : series_to_restart(store, run, has_accepted)) {
      const std::vector<ledger::Sample> baseline = ledger::accept_series(store, name_, old.runner).baseline();
      ci::console().say(fmt::format("{} on {}: the baseline now starts at {}, in run {}", name_,
                                    printable(old.runner), format_duration(baseline.front().seconds),
                                    printable(baseline.front().run)));
      baselines.push_back(
          {{"runner", old.runner}, {"run", baseline.front().run}, {"seconds", baseline.front().seconds}});
    }
    if (!has_accepted && baselines.empty()) {
      throw Error(ErrorKind::not_found, "run {} has nothing of {} to accept", printable(run.value_or("")),
                  quote(name_))
          .with_hint("`--run latest` accepts the latest export of any run");
    }
    return {.json = {{"name", name_}, {"accepted", baselines}, {"versions", versions}}};
  }

private:
  [[nodiscard]] store::VersionQuery wanted(const std::optional<std::string>& run) const {
    const auto is_of_class = [this](const store::StoredVersion& version) {
      return runner_.empty() || version.header.writer.runner == runner_;
    };
    return {.run = run, .admits = is_of_class};
  }

  static Json accept_versions(const store::Store& store, const store::RunVersions& variants) {
    Json accepted = Json::array();
    for (store::StoredVersion version : variants) {
      if (version.header.is_good()) continue;
      store::accept_version(store, version);
      ci::console().say(printable(fmt::format("{} of run {} is now good, although {}", version.header.name,
                                              version.header.provenance.run,
                                              std::exchange(version.header.failed_budget, ""))));
      accepted.emplace_back(version);
    }
    return accepted;
  }

  // A baseline that starts afresh finds no regression for a while. So if the gate failed the export on some
  // runner classes, only those start afresh.
  [[nodiscard]] std::vector<ledger::Series> series_to_restart(const store::Store& store,
                                                              const std::optional<std::string>& run,
                                                              bool may_have_none) const {
    std::vector<ledger::Series> all =
        may_have_none ? ledger::list_series(store, name_) : ledger::require_series(store, name_, runner_);
    std::erase_if(all, [&](const ledger::Series& series) {
      return (!runner_.empty() && series.runner != runner_) || (run && series.samples.back().run != run);
    });
    const auto was_failed = [](const ledger::Series& series) { return series.samples.back().rejected; };
    if (may_have_none || std::ranges::any_of(all, was_failed)) std::erase_if(all, std::not_fn(was_failed));
    return all;
  }

  std::string name_;
  std::string runner_;
};

}  // namespace

CommandPointer add_accept(CLI::App& app) {
  return std::make_unique<Accept>(app);
}

}  // namespace tonnage::cli
