#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "cli/named_versions.hpp"
#include "ledger/lookup.hpp"
#include "store/protocol/versions.hpp"

namespace tonnage::cli {
namespace {

class Forget final : public Command {
public:
  explicit Forget(CLI::App& app)
      : Command(app, "forget", "Drop a version of an artifact, for gc to free",
                "tonnage forget whisper/cuda@12345") {
    argument("NAME", name_, "An artifact: NAME for this run's version, or NAME@REF as for `pull`");
    flag("--all", all_, "Every version in this scope that has no pin or tag, even main's latest");
  }

  Reply run(Session& session) override {
    const store::Store& store = session.store_to_change();
    const bool is_referenced = has_reference(session, name_);
    if (is_referenced && all_)
      throw Error(ErrorKind::usage, "--all takes a name without a reference, and not {}", quote(name_));
    const store::Forgotten forgotten = is_referenced ? forget_referenced(session) : forget_by_run(session);
    const std::size_t dropped = forgotten.dropped.size() + forgotten.unreadable_dropped;
    for (const store::RootHeader& header : forgotten.pinned) {
      ci::console().say(fmt::format("the version of run {} stays, because it is {}",
                                    printable(header.provenance.run), header.pinned ? "pinned" : "tagged"));
    }
    if (forgotten.kept_as_latest)
      ci::console().say("that run's version stays, because it is main's latest, or its newest good one");
    ci::console().say(
        fmt::format("forgot {} of {} in scope {}", count_of(dropped, "version"), name_, store.scope()));
    return {.json = {{"name", name_},
                     {"scope", store.scope()},
                     {"forgotten", dropped},
                     {"pinned", forgotten.pinned.size()},
                     {"kept_as_latest", forgotten.kept_as_latest}}};
  }

private:
  [[nodiscard]] store::Forgotten forget_by_run(Session& session) const {
    const std::optional<std::string> run = all_ ? std::nullopt : session.known_run();
    if (!all_ && !run)
      throw Error(ErrorKind::usage, "no run is known")
          .with_hint("name a version as NAME@REF or with --run, or pass --all");
    const store::Store& store = session.store();
    store::Forgotten forgotten = store::forget(store, name_, run);
    if (!forgotten.dropped.empty() || forgotten.unreadable_dropped > 0 || !forgotten.pinned.empty() ||
        forgotten.kept_as_latest)
      return forgotten;
    ledger::require_stored_name(store, name_);
    throw Error(ErrorKind::not_found, "the scope {} has no version of {}{}", store.scope(), quote(name_),
                run ? " from run " + *run : "")
        .with_hint("`tonnage list --all` shows each version's run and scope");
  }

  // A digest means every version with those contents. Any other reference means a run, with the versions that
  // its retries replaced, since one of those would otherwise take the forgotten one's place.
  store::Forgotten forget_referenced(Session& session) {
    const store::Store& store = session.store();
    const store::RunVersions variants = find_referenced(session, name_, Purpose::look).variants;
    const store::StoredVersion& version = variants.front();
    store::require_own_scope(store, version.address);
    const bool is_digest = find_digest_reference(name_).has_value();
    name_ = version.header.name;
    // If the version that was named stays, nothing goes in its place.
    const bool stays = version.header.is_protected();
    std::set<std::string> ids;
    const auto collect = [&](const store::StoredVersion& other) {
      const bool is_meant = is_digest ? other.header.digest == version.header.digest
                                      : store::is_same_run(other.address.id, version.address.id);
      if (is_meant && (!stays || other.header.is_protected())) ids.insert(other.address.id);
      return false;
    };
    store::find_version(store, name_, {.admits = collect, .with_promoted = true}, {store.scope()});
    return store::forget_versions(store, name_, ids);
  }

  std::string name_;
  bool all_ = false;
};

}  // namespace

CommandPointer add_forget(CLI::App& app) {
  return std::make_unique<Forget>(app);
}

}  // namespace tonnage::cli
