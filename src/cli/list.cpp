#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "ledger/lookup.hpp"
#include "ledger/runs.hpp"
#include "os/directory.hpp"
#include "report/table.hpp"
#include "store/protocol/catalog.hpp"

namespace tonnage::cli {
namespace {

struct ListedRun {
  ledger::RunStart start;
  std::string scope;
};

// Lists the runs on the timeline, and those that only pushed, with the newest first.
std::vector<ListedRun> list_runs(const store::Store& store, const store::Listing& listing, std::size_t most) {
  std::map<std::pair<std::string, std::string>, ledger::RunStart> by_scope_and_id;
  for (const std::string& scope : store.readable_scopes()) {
    for (const ledger::RunStart& start : ledger::recent_runs(store, scope, most))
      by_scope_and_id[{scope, start.run}] = start;
  }
  for (const auto& [address, header] : listing.artifacts) {
    by_scope_and_id.emplace(std::pair(address.scope, header.provenance.run),
                            ledger::start_of(header.provenance));
  }
  std::vector<ListedRun> runs;
  runs.reserve(by_scope_and_id.size());
  for (const auto& [key, start] : by_scope_and_id) runs.push_back({start, key.first});
  std::ranges::sort(runs, std::greater{}, [](const ListedRun& run) { return run.start.order(); });
  runs.resize(std::min(runs.size(), most));
  return runs;
}

class List final : public Command {
public:
  explicit List(CLI::App& app)
      : Command(app, "list", "List artifacts and runs", "tonnage list 'mv3/*' --all") {
    option("GLOB", glob_, "", "Only the artifacts whose names match");
    flag("--all", all_, "Every version and run, not only the latest versions and runs");
  }

  Reply run(Session& session) override {
    constexpr std::size_t recent_run_count = 20;
    const store::Store& store = session.store();
    // Unlike `pull`, it is not confined to the CI's run unless asked.
    const auto only_run = session.named_run();
    store::Listing listing = all_ ? store::list_all_versions(store, only_run)
                                  : store::list_chosen_versions(store, {session.identity(), only_run});
    for (const std::string& damage : listing.damage) ci::console().report_error(damage);
    if (!store.exists() && listing.artifacts.empty() && list_runs(store, listing, 1).empty())
      throw ledger::no_such_store(store);
    std::erase_if(listing.artifacts,
                  [&](const auto& artifact) { return !os::glob_matches(glob_, artifact.header.name); });
    std::vector<ListedRun> runs = list_runs(store, listing, all_ || only_run ? SIZE_MAX : recent_run_count);
    std::erase_if(runs, [&](const ListedRun& run) { return only_run && run.start.run != only_run; });
    if (only_run && runs.empty()) throw ledger::no_such_run(store, *only_run);
    if (listing.artifacts.empty()) ci::console().say("no artifacts");

    Reply reply{.json = {{"artifacts", listing.artifacts}, {"runs", Json::array()}}};
    report::Table artifact_table({{"artifact"},
                                  {"size", report::Align::right},
                                  {"files", report::Align::right},
                                  {"run"},
                                  {"scope"},
                                  {"runner"},
                                  {"author"},
                                  {"made"},
                                  {"status"},
                                  {"expires"},
                                  {"note"}});
    std::map<std::pair<std::string, std::string>, std::set<std::string>> classes;  // by name and run
    for (const auto& [address, header] : listing.artifacts)
      classes[{header.name, header.provenance.run}].insert(header.writer.runner);
    for (const auto& [address, header] : listing.artifacts) {
      const store::Provenance& provenance = header.provenance;
      const bool is_one_of_several = classes[{header.name, provenance.run}].size() > 1;
      std::vector<std::string> notes(header.pinned ? 1 : 0, "pinned");
      for (const std::string& tag : header.tag_names()) notes.push_back("tag " + tag);
      artifact_table.add_row({header.name, format_size(header.bytes), std::to_string(header.files),
                              provenance.run, address.scope, is_one_of_several ? header.writer.runner : "",
                              address.scope == store::local_scope ? header.writer.author : "",
                              format_timestamp_briefly(provenance.time), header.status(),
                              header.expires ? format_timestamp_briefly(*header.expires) : "",
                              join(notes, ", ")});
    }
    report::Table run_table({{"run"}, {"scope"}, {"began"}, {"commit"}, {"ref"}});
    for (const auto& [start, scope] : runs) {
      run_table.add_row(
          {start.run, scope, format_timestamp_briefly(start.began), abbreviate(start.commit), start.ref});
      reply.json["runs"].emplace_back(start)["scope"] = scope;
    }
    reply.text = artifact_table.text() + (listing.artifacts.empty() ? "" : "\n") + run_table.text();
    if (!listing.damage.empty()) reply.exit_code = static_cast<int>(ErrorKind::damaged);
    return reply;
  }

private:
  std::string glob_ = "*";
  bool all_ = false;
};

}  // namespace

CommandPointer add_list(CLI::App& app) {
  return std::make_unique<List>(app);
}

}  // namespace tonnage::cli
