#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "ledger/lookup.hpp"
#include "store/protocol/versions.hpp"

namespace tonnage::cli {
namespace {

class Forget final : public Command {
public:
  explicit Forget(CLI::App& app)
      : Command(app, "forget", "Drop this run's version of an artifact, for gc to free",
                "tonnage forget whisper/cuda --run 12345") {
    argument("NAME", name_, "The artifact's name");
    flag("--all", all_, "Every version in this scope that has no pin or tag, even main's latest");
  }

  Reply run(Session& session) override {
    const std::optional<std::string> run = all_ ? std::nullopt : session.known_run();
    if (!all_ && !run)
      throw Error(ErrorKind::usage, "no run is known").with_hint("name one with --run, or pass --all");
    const store::Store& store = session.store_to_change();
    const store::Forgotten forgotten = store::forget(store, name_, run);
    const std::size_t dropped = forgotten.dropped.size() + forgotten.unreadable_dropped;
    if (dropped == 0 && forgotten.pinned.empty() && !forgotten.kept_as_latest) {
      // This throws a more helpful error if the name itself is unknown.
      std::ignore = ledger::require_any_variant(store, name_, {});
      throw Error(ErrorKind::not_found, "the scope {} has no version of {}{}", store.scope(), quote(name_),
                  run ? " from run " + *run : "")
          .with_hint("`tonnage list --all` shows each version's run and scope");
    }
    for (const store::RootHeader& header : forgotten.pinned) {
      ci::console().say(fmt::format("the version of run {} stays, because it is {}",
                                    printable(header.provenance.run), header.pinned ? "pinned" : "tagged"));
    }
    if (forgotten.kept_as_latest)
      ci::console().say("this run's version stays, because it is main's latest, or its newest good one");
    ci::console().say(
        fmt::format("forgot {} of {} in scope {}", count_of(dropped, "version"), name_, store.scope()));
    return {.json = {{"name", name_},
                     {"scope", store.scope()},
                     {"forgotten", dropped},
                     {"pinned", forgotten.pinned.size()},
                     {"kept_as_latest", forgotten.kept_as_latest}}};
  }

private:
  std::string name_;
  bool all_ = false;
};

}  // namespace

CommandPointer add_forget(CLI::App& app) {
  return std::make_unique<Forget>(app);
}

}  // namespace tonnage::cli
