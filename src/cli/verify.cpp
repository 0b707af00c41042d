#include "store/upkeep/verify.hpp"

#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "cli/named_versions.hpp"
#include "ledger/lookup.hpp"
#include "report/table.hpp"

namespace tonnage::cli {
namespace {

class Verify final : public Command {
public:
  explicit Verify(CLI::App& app)
      : Command(app, "verify", "Check that every stored version could be pulled", "tonnage verify --full") {
    option("GLOB", glob_, "", "Only the artifacts whose names match; GLOB@REF means one version of each");
    flag("--full", full_, "Read every byte, and not only the structure");
  }

  Reply run(Session& session) override {
    const store::Store& store = session.store();
    const store::Listing listing =
        list_matching_versions(session, glob_, [&] { return store::list_all_versions(store); });
    if (!store.exists() && listing.artifacts.empty() && listing.damage.empty())
      throw ledger::no_such_store(store);
    if (listing.artifacts.empty() && glob_ != "*")
      throw Error(ErrorKind::not_found, "no artifact matches {}", quote(glob_));

    const std::string scope_of_reference =
        listing.artifacts.empty() ? store.scope() : listing.artifacts.front().address.scope;
    const std::vector<std::string> scopes = contains(store.readable_scopes(), scope_of_reference)
                                                ? store.readable_scopes()
                                                : std::vector{scope_of_reference};
    const ProgressHandler on_progress = ci::console().track("verifying");
    const store::Verified verified = store::verify(
        store, listing.artifacts, full_ ? store::Depth::full : store::Depth::quick, on_progress);
    Reply reply{.json = {{"versions", verified.versions},
                         {"scopes", scopes},
                         {"damaged", Json::array()},
                         {"unsupported", Json::array()},
                         {"unreadable_roots", listing.damage}}};
    report::Table table({{"damaged"}, {"run"}, {"scope"}, {"problem"}});
    for (const auto& [artifact, problem] : verified.damaged) {
      table.add_row({artifact.header.name, artifact.header.provenance.run, artifact.address.scope, problem});
      reply.json["damaged"].emplace_back(artifact)["problem"] = problem;
    }
    for (const std::string& problem : listing.damage) table.add_row({"a root", "", "", problem});
    const std::size_t damaged = verified.damaged.size() + listing.damage.size();
    reply.text = fmt::format(
        "{}checked {} of {}: {} damaged (in {})\n", table.text(), full_ ? "every byte" : "the structure",
        count_of(verified.versions - verified.unsupported.size() + listing.damage.size(), "version"), damaged,
        describe_scopes(scopes));
    for (const auto& [artifact, problem] : verified.unsupported) {
      ci::console().report_error(problem, "upgrade tonnage to check it");
      reply.json["unsupported"].emplace_back(artifact)["problem"] = problem;
      reply.exit_code = static_cast<int>(ErrorKind::unsupported);
    }
    if (damaged == 0) return reply;
    std::vector<std::string> remedies;
    if (!verified.damaged.empty() && store.scope() != store::main_scope)
      remedies.emplace_back(
          "main learns of damage to its packs from the next gc, or a verify in the scope main");
    if (!verified.damaged.empty())
      remedies.emplace_back("to mend a version, push the same files under the same name");
    if (!listing.damage.empty())
      remedies.emplace_back("restore a damaged root from a backup, or delete that one object");
    ci::console().report_error("the store is damaged", join(remedies, "; "));
    reply.exit_code = static_cast<int>(ErrorKind::damaged);
    return reply;
  }

private:
  std::string glob_ = "*";
  bool full_ = false;
};

}  // namespace

CommandPointer add_verify(CLI::App& app) {
  return std::make_unique<Verify>(app);
}

}  // namespace tonnage::cli
