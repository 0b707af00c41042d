#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "cli/reference.hpp"
#include "inspect/data_files.hpp"
#include "runner/transfers.hpp"
#include "store/format/document.hpp"
#include "store/protocol/catalog.hpp"
#include "store/protocol/heads.hpp"

namespace tonnage::cli {
namespace {

class Push final : public Command {
public:
  explicit Push(CLI::App& app)
      : Command(app, "push", "Store a file, or a directory's contents",
                "tonnage push whisper/cuda out/ --store s3://ci-artifacts/models") {
    argument("NAME", name_, "The artifact's name");
    argument("PATH", path_, "A file or a directory");
    runner_option();
    option("--failed-budget", failed_budget_, "TEXT",
           "Store it as a version that is not good, for this reason");
  }

  Reply run(Session& session) override {
    check_name("artifact name", name_);
    session.project();  // for the secrets that it names
    const store::Source source =
        store::list_source(path_, {.excluded_directories = session.own_directories()});
    if (!std::filesystem::is_directory(path_) && source.files.size() > 1)
      ci::console().say(
          fmt::format("{} keeps its weights in other files, which are stored with it", quote(path_)));
    for (const inspect::DataFileUse& use : inspect::find_data_files(source)) {
      if (!use.is_met_by(source.tree))
        ci::console().warn(use.describe() + ", which is not there, or is cut short");
    }
    const store::Provenance provenance = session.provenance();
    store::Store& store = session.writable_store();
    if (const auto [name, tag] = split_at_reference(name_);
        name != name_ &&
        store::if_readable([&, &plain = name] { return store::find_version(store, plain, {}).has_run(); })) {
      ci::console().warn(
          fmt::format("{} will be an artifact of its own; for a version of {} with a tag, push to that name "
                      "and run `tonnage tag`",
                      quote(name_), quote(name)));
    }
    const store::RootHeader header{.name = name_,
                                   .provenance = provenance,
                                   .writer = session.identity(),
                                   .failed_budget = failed_budget_};
    store::Pushed pushed;
    store::prepare_for_writing(
        store, [&] { pushed = runner::push_and_report(ci::console(), store, header, source, {}); });
    const backend::Traffic traffic = store.backend().traffic();
    return {.json = {{"name", name_},
                     {"run", provenance.run},
                     {"scope", store.scope()},
                     {"digest", pushed.tree.content_digest().hex()},
                     {"files", pushed.tree.file_count()},
                     {"bytes", pushed.tree.total_size()},
                     {"new_bytes", pushed.new_bytes},
                     {"sent_bytes", traffic.sent_bytes},
                     {"received_bytes", traffic.received_bytes},
                     {"requests", traffic.requests}}};
  }

private:
  std::string name_;
  std::string path_;
  std::string failed_budget_;
};

}  // namespace

CommandPointer add_push(CLI::App& app) {
  return std::make_unique<Push>(app);
}

}  // namespace tonnage::cli
