#include "ci/console.hpp"
#include "cli/command.hpp"
#include "cli/named_versions.hpp"
#include "report/escaping.hpp"
#include "report/inspection.hpp"

namespace tonnage::cli {
namespace {

class Inspect final : public Command {
public:
  explicit Inspect(CLI::App& app)
      : Command(app, "inspect", "Show the files and tensors of an export, and what they take in the store",
                "tonnage inspect mv3/xnnpack_q8 --only '*.pte'") {
    argument("WHAT", what_, std::string(subject_help));
    option("--only", only_, "GLOB", "Only the paths that match; may be repeated").take_all();
    flag("--all", all_, "List everything, not only the largest");
    flag("--no-sharing", no_sharing_, "Do not look for other artifacts with the same chunks");
    runner_option();
  }

  Reply run(Session& session) override {
    const auto subject = open_subject(session, what_, only_, inspect::StoredSizes::measure);
    const inspect::Inspection inspection =
        describe(*subject, no_sharing_ ? inspect::Sharing() : sharing_of(session, *subject));
    Reply reply{
        report::escape_lines(report::inspection_text(inspection, all_ ? SIZE_MAX : usual_list_length))};
    if (session.options().json) reply.json = inspection;
    reply.json.update(session.received());
    return reply;
  }

private:
  static inspect::Sharing sharing_of(Session& session, const inspect::Subject& subject) {
    try {
      if (session.store().is_published()) return {};
      return find_sharing(session.store(), subject);
    } catch (const Error& error) {
      if (subject.root() != nullptr) throw;
      ci::console().warn(fmt::format("sharing with stored artifacts is not shown: {}", error.what()));
      return {};
    }
  }

  std::string what_;
  std::vector<std::string> only_;
  bool all_ = false;
  bool no_sharing_ = false;
};

}  // namespace

CommandPointer add_inspect(CLI::App& app) {
  return std::make_unique<Inspect>(app);
}

}  // namespace tonnage::cli
