#include "share/share.hpp"

#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "cli/named_versions.hpp"

namespace tonnage::cli {
namespace {

void check_manifest_name(const std::string& name) {
  check_name("manifest name", name);
  if (contains(name, '/') || name == "." || name == "..")
    throw Error(ErrorKind::usage, "--manifest takes a file's name, and {} is a path", quote(name));
}

class Share final : public Command {
public:
  explicit Share(CLI::App& app)
      : Command(app, "share", "Copy an artifact out as plain files or a zip, for machines without tonnage",
                "tonnage share mv3/xnnpack_q8 s3://public/mv3/model.zip --only '*.pte'") {
    argument("NAME", name_, std::string(reference_help));
    argument("TARGET", target_, "A path or s3:// URL: the files' directory, or the zip");
    flag("--zip", options_.zip,
         "One uncompressed archive, without directories; implied by a TARGET that ends in .zip");
    flag("--keep-paths", options_.keep_paths, "Keep the directories in a zip");
    option("--only", options_.only, "GLOB", "Only the paths that match; may be repeated").take_all();
    option("--manifest", options_.manifest_name, "NAME",
           "Another name for manifest.json, where the artifact has its own");
    runner_option();
  }

  Reply run(Session& session) override {
    check_manifest_name(options_.manifest_name);
    if (target_.empty()) throw Error(ErrorKind::usage, "the target's name is empty");
    options_.zip = options_.zip || to_lower(target_).ends_with(".zip");
    const store::Store& store = session.store();
    const store::Root root = require_referenced(session, name_, Purpose::use);
    const share::Shared shared = share::share_and_report(ci::console(), store, root, target_, options_);
    Reply reply{.json = describe_version(root)};
    reply.json.update({{"target", target_}, {"files", shared.files}, {"bytes", shared.bytes}});
    reply.json.update(session.received());
    return reply;
  }

private:
  std::string name_;
  std::string target_;
  share::ShareOptions options_;
};

}  // namespace

CommandPointer add_share(CLI::App& app) {
  return std::make_unique<Share>(app);
}

}  // namespace tonnage::cli
