#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "cli/named_versions.hpp"
#include "ledger/lookup.hpp"
#include "ledger/runs.hpp"
#include "os/directory.hpp"
#include "report/table.hpp"
#include "store/format/document.hpp"
#include "store/local/source.hpp"
#include "store/protocol/catalog.hpp"

namespace tonnage::cli {
namespace {

struct ListedRun {
  ledger::RunStart start;
  std::string scope;
};

// Lists the runs on the timeline, and those that only pushed, with the newest first. If `most` is 0, it lists
// just those of the versions.
std::vector<ListedRun> list_runs(const store::Store& store, const store::Listing& listing, std::size_t most) {
  std::map<std::pair<std::string, std::string>, ledger::RunStart> by_scope_and_id;
  for (const std::string& scope : most > 0 ? store.readable_scopes() : std::vector<std::string>()) {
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
  if (most > 0) runs.resize(std::min(runs.size(), most));
  return runs;
}

// Keeps the versions that hold a file with a matching path or name, and returns those files for each.
std::vector<std::vector<std::string>> keep_holders(const store::Store& store, const std::string& glob,
                                                   store::Listing& listing) {
  std::vector<std::vector<std::string>> found(listing.artifacts.size());
  std::vector<std::string> damage(found.size());
  store.in_parallel(found.size(), [&](std::size_t i) {
    try {
      const auto root = store::read_root(store, listing.artifacts[i].address);
      for (const store::Entry& entry : root ? root->tree.entries : std::vector<store::Entry>()) {
        const bool matches =
            store::matches_any({glob}, entry.path) || os::glob_matches(glob, os::Path(entry.path).filename());
        if (matches && entry.type != store::EntryType::directory) found[i].push_back(entry.path);
      }
    } catch (const Error& error) {
      if (!store::is_unreadable(error)) throw;
      damage[i] = error.what();
    }
  });
  std::vector<store::StoredVersion> holders;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!found[i].empty()) holders.push_back(listing.artifacts[i]);
    if (!damage[i].empty()) listing.damage.push_back(damage[i]);
  }
  listing.artifacts = std::move(holders);
  std::erase(found, std::vector<std::string>());
  return found;
}

// `in_full` adds what tells two versions of one run apart. `files` is empty, or has a list for each version.
std::string version_table(const std::vector<store::StoredVersion>& versions, bool in_full,
                          const std::vector<std::vector<std::string>>& files) {
  using report::Align;
  report::Table table({{"artifact"},
                       {"size", Align::right},
                       {"files", Align::right},
                       {"run"},
                       {"attempt", Align::right},
                       {"digest"},
                       {"scope"},
                       {"runner"},
                       {"author"},
                       {"made"},
                       {"status"},
                       {"expires"},
                       {"note"},
                       {"holds"}});
  std::map<std::pair<std::string, std::string>, std::set<std::string>> classes;  // by name and run
  for (const auto& [address, header] : versions)
    classes[{header.name, header.provenance.run}].insert(header.writer.runner);
  for (std::size_t i = 0; i < versions.size(); ++i) {
    const auto& [address, header] = versions[i];
    const store::Provenance& provenance = header.provenance;
    const bool is_one_of_several = classes[{header.name, provenance.run}].size() > 1;
    std::vector<std::string> notes(header.pinned ? 1 : 0, "pinned");
    for (const std::string& tag : header.tag_names()) notes.push_back("tag " + tag);
    if (!header.promoted_from.empty()) notes.push_back("promoted from " + header.promoted_from);
    for (const store::TagClaim& claim : header.tags) {
      if (claim.is_provisional()) notes.push_back("unfinished tag " + claim.tag);
    }
    table.add_row({header.name, format_size(header.bytes), std::to_string(header.files), provenance.run,
                   in_full ? std::to_string(provenance.attempt) : "",
                   in_full ? abbreviate(header.digest) : "", address.scope,
                   is_one_of_several ? header.writer.runner : "",
                   address.scope == store::local_scope ? header.writer.author : "",
                   format_timestamp_briefly(provenance.time), header.status(),
                   header.expires ? format_timestamp_briefly(*header.expires) : "", join(notes, ", "),
                   files.empty() ? "" : join_some(files[i], 3)});
  }
  return table.text();
}

class List final : public Command {
public:
  explicit List(CLI::App& app)
      : Command(app, "list", "List artifacts and runs", "tonnage list 'mv3/*' --all") {
    option("GLOB", glob_, "", "Only the artifacts whose names match; GLOB@REF means one version of each");
    option("--file", file_glob_, "GLOB", "Every version that holds such a file");
    flag("--all", all_, "Every version and run, not only the latest versions and runs");
  }

  // The global --file may follow any command, and is meant if it names a YAML file that is here.
  void complete(GlobalOptions& options) override {
    Command::complete(options);
    const bool is_yaml = file_glob_.ends_with(".yaml") || file_glob_.ends_with(".yml");
    if (options.file.empty() && is_yaml && os::info(file_glob_)) options.file = std::exchange(file_glob_, "");
  }

  Reply run(Session& session) override {
    constexpr std::size_t recent_run_count = 20;
    const store::Store& store = session.store();
    // Unlike `pull`, it is not confined to the CI's run unless asked.
    const auto only_run = session.named_run();
    const bool is_all = all_ || !file_glob_.empty();
    store::Listing listing = list_matching_versions(session, glob_, [&] {
      return is_all ? store::list_all_versions(store, only_run)
                    : store::list_chosen_versions(store, {session.identity(), only_run});
    });
    const std::vector<std::vector<std::string>> matches = file_glob_.empty()
                                                              ? std::vector<std::vector<std::string>>()
                                                              : keep_holders(store, file_glob_, listing);
    for (const std::string& damage : listing.damage) ci::console().report_error(damage);
    if (!store.exists() && listing.artifacts.empty() && list_runs(store, listing, 1).empty())
      throw ledger::no_such_store(store);
    const bool is_narrow = !file_glob_.empty() || contains(glob_, '@');
    std::vector<ListedRun> runs = list_runs(store, listing,
                                            is_narrow          ? 0
                                            : all_ || only_run ? SIZE_MAX
                                                               : recent_run_count);
    std::erase_if(runs, [&](const ListedRun& run) { return only_run && run.start.run != only_run; });
    if (only_run && runs.empty()) throw ledger::no_such_run(store, *only_run);
    if (listing.artifacts.empty()) ci::console().say("no artifacts");

    Reply reply{.json = {{"artifacts", listing.artifacts}, {"runs", Json::array()}}};
    for (std::size_t i = 0; i < matches.size(); ++i)
      reply.json["artifacts"][i]["matching_files"] = matches[i];
    report::Table run_table({{"run"}, {"scope"}, {"began"}, {"commit"}, {"ref"}});
    for (const auto& [start, scope] : runs) {
      run_table.add_row(
          {start.run, scope, format_timestamp_briefly(start.began), abbreviate(start.commit), start.ref});
      reply.json["runs"].emplace_back(start)["scope"] = scope;
    }
    reply.text = version_table(listing.artifacts, is_all || is_narrow, matches) +
                 (listing.artifacts.empty() ? "" : "\n") + run_table.text();
    if (!listing.damage.empty()) reply.exit_code = static_cast<int>(ErrorKind::damaged);
    return reply;
  }

private:
  std::string glob_ = "*";
  std::string file_glob_;
  bool all_ = false;
};

}  // namespace

CommandPointer add_list(CLI::App& app) {
  return std::make_unique<List>(app);
}

}  // namespace tonnage::cli
