#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "inspect/subject.hpp"
#include "pipeline/transfers.hpp"

namespace tonnage::cli {
namespace {

class Push final : public Command {
public:
  explicit Push(CLI::App& app)
      : Command(app, "push", "Store a file, or a directory's contents",
                "tonnage push whisper/cuda out/ --store s3://ci-artifacts/models") {
    argument("NAME", name_, "The artifact's name");
    argument("PATH", path_, "A file or a directory");
  }

  Reply run(Session& session) override {
    check_name("artifact name", name_);
    const store::Source source =
        store::list_source(path_, {.excluded_directories = session.own_directories()});
    if (!std::filesystem::is_directory(path_) && inspect::list_local(path_, {}).files.size() > 1)
      ci::warn(fmt::format("{} keeps its weights in other files; push its directory to store those too",
                           quote(path_)));
    const store::Provenance provenance = session.provenance();
    store::Store& store = session.store();
    store.prepare_for_writing();
    const store::Pushed pushed = pipeline::push_and_tell(store, name_, source, provenance, {});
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
};

}  // namespace

CommandPointer add_push(CLI::App& app) {
  return std::make_unique<Push>(app);
}

}  // namespace tonnage::cli
