#include "store/upkeep/copy.hpp"

#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "cli/named_versions.hpp"
#include "ledger/lookup.hpp"
#include "ledger/runs.hpp"
#include "store/protocol/heads.hpp"

namespace tonnage::cli {
namespace {

class Copy final : public Command {
public:
  explicit Copy(CLI::App& app)
      : Command(app, "copy", "Copy versions to another store, sending only what that lacks",
                "tonnage copy 'mv3/*@v1.0' --to s3://public/models") {
    argument("GLOB", glob_, "The artifacts, as GLOB or GLOB@REF; REF is as for `pull`");
    option("--to", location_, "STORE", "A directory or s3://BUCKET/PREFIX").required();
    option("--to-profile", profile_, "NAME", "The AWS profile with the target's endpoint and credentials");
    flag("--all", all_, "Every version, and not only the one that a pull would take");
    flag("--force", force_, "Move a tag that names another version in the target");
  }

  Reply run(Session& session) override {
    if (location_.empty()) throw Error(ErrorKind::usage, "the target's name is empty");
    const std::shared_ptr<backend::Backend> backend =
        backend::open_for_writing(location_, {.aws_profile = profile_});
    std::map<std::string, std::map<std::string, std::vector<store::StoredVersion>>> by_scope_and_name;
    for (const store::StoredVersion& version : choose(session))
      by_scope_and_name[version.address.scope][version.header.name].push_back(version);

    const Stopwatch clock;
    for (const auto& [scope, by_name] : by_scope_and_name) {
      store::Store target(backend, location_, scope);
      store::prepare_for_writing(target);
      std::set<std::string> adopted;
      for (const auto& [name, versions] : by_name) {
        for (const store::StoredVersion& version : versions) {
          if (version.header.promoted_from.empty() && adopted.insert(version.header.provenance.run).second)
            ledger::adopt_run(target, version.header.provenance);
        }
        add(store::copy_versions(session.store(), versions, target, force_,
                                 ci::console().track("copying " + name)));
      }
    }
    const std::uint64_t sent = backend->traffic().sent_bytes;
    ci::console().say(fmt::format("{} has {} after {}: {} was new, sent {}", printable(location_),
                                  count_of(reply_.json["versions"].size(), "chosen version"),
                                  format_duration(clock.elapsed()), format_size(new_bytes_),
                                  format_size(sent)));
    reply_.json.update({{"to", location_}, {"new_bytes", new_bytes_}, {"sent_bytes", sent}});
    reply_.json.update(session.received());
    return reply_;
  }

private:
  std::vector<store::StoredVersion> choose(Session& session) const {
    if (!all_) return select_versions(session, glob_);
    const store::Store& store = session.store();
    const store::Listing listing = list_matching_versions(
        session, glob_, [&] { return store::list_all_versions(store, session.named_run()); });
    if (!listing.damage.empty()) throw Error(ErrorKind::damaged, "{}", listing.damage.front());
    if (!listing.artifacts.empty()) return listing.artifacts;
    if (!store.exists()) throw ledger::no_such_store(store);
    throw Error(ErrorKind::not_found, "no artifact matches {}, as seen from scope {}", quote(glob_),
                store.scope());
  }

  void add(const store::Copied& copied) {
    for (const auto& [version, was_there, new_bytes] : copied.versions) {
      std::string text =
          fmt::format("{} {} of run {}, scope {}", was_there ? "found" : "copied", version.header.name,
                      version.header.provenance.run, version.address.scope);
      for (const std::string& tag : version.header.tag_names()) text += ", tag " + tag;
      ci::console().say(printable(text) + (was_there ? ", in the target already" : ""));
      if (!all_) warn_if_not_good(version.header);
      reply_.json["versions"].emplace_back(version)["copied"] = !was_there;
      new_bytes_ += new_bytes;
    }
    for (const store::StoredVersion& version : copied.removed) {
      const std::string message = printable(fmt::format("{} of run {} was removed before it could be copied",
                                                        version.header.name, version.header.provenance.run));
      if (all_) ci::console().say("note: " + message);
      if (!all_) fail(Error(ErrorKind::not_found, "{}", message));
    }
    for (const Error& refusal : copied.refused_tags) fail(refusal.within("in " + printable(location_)));
  }

  // The other versions are still copied.
  void fail(const Error& error) {
    ci::console().report_error(error.what(), error.hint());
    reply_.json["error"] = {{"message", error.what()}, {"hint", error.hint()}};
    reply_.exit_code = static_cast<int>(error.kind());
  }

  std::string glob_;
  std::string location_;
  std::string profile_;
  bool all_ = false;
  bool force_ = false;
  Reply reply_{.json = {{"versions", Json::array()}}};
  std::uint64_t new_bytes_ = 0;
};

}  // namespace

CommandPointer add_copy(CLI::App& app) {
  return std::make_unique<Copy>(app);
}

}  // namespace tonnage::cli
