#include "cli/command.hpp"
#include "cli/named_versions.hpp"
#include "inspect/difference.hpp"
#include "report/escaping.hpp"

namespace tonnage::cli {
namespace {

class Diff final : public Command {
public:
  explicit Diff(CLI::App& app)
      : Command(app, "diff", "Show which files, tensors and bytes differ between two exports",
                "tonnage diff mv3/xnnpack_q8@previous mv3/xnnpack_q8") {
    argument("A", before_, std::string(subject_help));
    argument("B", after_, "The same, for the newer side");
    flag("--all", all_, "List every change, not only the costliest");
    flag("--values", values_, "Also read the changed tensors, and show how far their values moved");
    flag("--check", check_, "Exit with 1 if they differ");
    runner_option();
  }

  Reply run(Session& session) override {
    const bool names_a_file =
        std::filesystem::is_regular_file(before_) || std::filesystem::is_regular_file(after_);
    const auto lone_names = names_a_file ? inspect::LoneNames::ignore : inspect::LoneNames::count;
    const auto before = open_subject(session, before_, {}, inspect::StoredSizes::skip);
    const auto after = open_subject(session, after_, {}, inspect::StoredSizes::skip);
    const inspect::Difference difference =
        compare(*before, *after, lone_names, values_ ? inspect::Values::measure : inspect::Values::skip);
    Reply reply{report::escape_lines(as_text(difference, all_ ? SIZE_MAX : usual_list_length))};
    if (session.options().json) reply.json = difference;
    reply.json.update(session.received());
    if (check_ && !difference.files.empty()) reply.exit_code = static_cast<int>(ErrorKind::failed);
    return reply;
  }

private:
  std::string before_;
  std::string after_;
  bool all_ = false;
  bool values_ = false;
  bool check_ = false;
};

}  // namespace

CommandPointer add_diff(CLI::App& app) {
  return std::make_unique<Diff>(app);
}

}  // namespace tonnage::cli
