#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "cli/named_versions.hpp"
#include "store/protocol/versions.hpp"

namespace tonnage::cli {
namespace {

// Both `pin` and `unpin`.
class Pin final : public Command {
public:
  Pin(CLI::App& app, const std::string& verb, const std::string& description)
      : Command(app, verb, description, fmt::format("tonnage {} mv3/xnnpack_q8 --run 12345", verb)),
        pinned_(verb == "pin") {
    argument("NAME", name_, std::string(reference_help));
  }

  Reply run(Session& session) override {
    const store::RunVersions variants = choose_variants(session);
    const store::Store& store = session.store_to_change();
    for (const store::StoredVersion& variant : variants) store::set_pinned(store, variant, pinned_);
    const store::RootHeader& header = variants.front().header;
    const std::string& run = header.provenance.run;
    const std::string version =
        fmt::format("{} of run {}, scope {}", header.name, printable(run), store.scope());
    if (std::ranges::all_of(variants,
                            [&](const auto& variant) { return variant.header.pinned == pinned_; })) {
      ci::console().say(version + (pinned_ ? ", was pinned already" : ", was not pinned"));
    } else {
      ci::console().say((pinned_ ? "pinned " : "unpinned ") + version);
    }
    return {.json = {{"name", header.name}, {"run", run}, {"scope", store.scope()}, {"pinned", pinned_}}};
  }

private:
  // To unpin, newer versions that are not pinned are passed over.
  [[nodiscard]] store::RunVersions choose_variants(Session& session) const {
    const auto is_pinned = [](const store::StoredVersion& version) { return version.header.pinned; };
    if (!pinned_) {
      const store::Store& store = session.store();
      store::FoundVersion found = store::find_version(
          store, name_, {.run = session.known_run(), .admits = is_pinned, .with_promoted = true},
          {store.scope()});
      if (found.has_run()) return std::move(found.variants);
    }
    return require_referenced_variants(session, name_);
  }

  bool pinned_;
  std::string name_;
};

}  // namespace

CommandPointer add_pin(CLI::App& app) {
  return std::make_unique<Pin>(app, "pin", "Protect one version from gc and forget");
}

CommandPointer add_unpin(CLI::App& app) {
  return std::make_unique<Pin>(app, "unpin", "Stop protecting it");
}

}  // namespace tonnage::cli
