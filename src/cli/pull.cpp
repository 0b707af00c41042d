#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "cli/named_versions.hpp"
#include "runner/transfers.hpp"
#include "store/cache/cache.hpp"

namespace tonnage::cli {
namespace {

class Pull final : public Command {
public:
  explicit Pull(CLI::App& app)
      : Command(app, "pull", "Restore an artifact into a directory",
                "tonnage pull mv3/xnnpack_q8 models/ --only '*.pte'") {
    argument("NAME", name_, std::string(reference_help));
    argument("DIR", directory_, "Created if need be; other files in it stay, unless --delete is given");
    option("--only", only_, "GLOB", "Only the paths that match; may be repeated").take_all();
    option("--seed", seeds_, "DIR", "Also reuse bytes from the files in DIR; may be repeated").take_all();
    flag("--delete", delete_others_, "Then delete what the version does not have, except .git and stores");
    runner_option();
  }

  Reply run(Session& session) override {
    if (directory_.empty()) throw Error(ErrorKind::usage, "the directory's name is empty");
    for (const std::string& seed : seeds_) {
      // A CI cache that has not been filled yet is no reason to fail.
      if (!os::info(seed)) ci::console().warn(fmt::format("the seed {} does not exist", quote(seed)));
    }
    const store::Store& store = session.store();
    const store::Root root = require_referenced(session, name_, Purpose::use);
    store::PullOptions options{only_, {seeds_.begin(), seeds_.end()}};
    if (const auto cache = store::find_cache_directory())
      options.find_known_files = [cache] { return store::Cache(*cache).list_known_files(); };
    if (delete_others_) options.delete_all_but = session.own_directories();
    const store::Pulled pulled = runner::pull_and_report(ci::console(), store, root, directory_, options, {});
    Reply reply{.json = describe_version(root)};
    reply.json.update({{"files", pulled.files},
                       {"bytes", pulled.bytes},
                       {"reused_bytes", pulled.reused_bytes},
                       {"other_files", pulled.others},
                       {"deleted_files", pulled.deleted}});
    reply.json.update(session.received());
    return reply;
  }

private:
  std::string name_;
  std::string directory_;
  std::vector<std::string> only_;
  std::vector<std::string> seeds_;
  bool delete_others_ = false;
};

}  // namespace

CommandPointer add_pull(CLI::App& app) {
  return std::make_unique<Pull>(app);
}

}  // namespace tonnage::cli
