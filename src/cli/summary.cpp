#include "report/summary.hpp"

#include "base/text.hpp"
#include "chunk/digest.hpp"
#include "ci/comment.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "os/environment.hpp"
#include "report/summary.hpp"
#include "share/destination.hpp"

namespace tonnage::cli {
namespace {

void publish_summary(const report::Summary& summary, const std::string& target) {
  Json document = {{"version", 1}};
  document.update(as_json(summary));
  const auto place = share::open_place(target);
  place->put("summary.md", bytes_of(as_markdown(summary)), backend::Durability::required);
  place->put("summary.json", bytes_of(dump(document, 2) + "\n"), backend::Durability::required);
  ci::console().say(fmt::format("published summary.md and summary.json in {}", printable(target)));
}

void report_to_github(const report::Summary& summary) {
  for (const ci::Annotation& annotation : annotations_of(summary)) ci::console().annotate(annotation);
  try {
    ci::append_step_summary([&](std::size_t max_bytes) { return as_markdown(summary, max_bytes); });
  } catch (const Error& error) {
    ci::console().warn(fmt::format("the run is not in GitHub's step summary: {}", error.what()));
  }
}

// A fork's token may not comment, and the check must not fail for that.
void comment_on_pull_request(const Session& session, const report::Summary& summary) {
  if (session.job().pull_request.empty())
    return ci::console().say("note: this job has no GitHub pull request to comment on");
  // A repository may have several pipelines, which differ in their workflow or their config file.
  const Json pipeline = {os::env("GITHUB_WORKFLOW"), ci::place_in_repository(session.config_file())};
  const std::string topic = abbreviate(chunk::digest_of(bytes_of(dump(pipeline))).hex());
  try {
    const bool is_posted =
        ci::post_comment({session.job().pull_request, topic, as_markdown(summary, ci::max_comment_size)});
    ci::console().say(is_posted ? "the summary is now a comment on the pull request"
                                : "note: the comment on the pull request is from a later run, and stays");
  } catch (const Error& error) {
    ci::console().warn(
        fmt::format("the summary is not on the pull request: {}; commenting needs a GITHUB_TOKEN with "
                    "`pull-requests: write`",
                    error.what()));
  }
}

class Summary final : public ReportingCommand {
public:
  explicit Summary(CLI::App& app)
      : ReportingCommand(app, "summary", "Report every cell of a run, whatever became of it",
                         "tonnage summary --format junit > exports.xml") {
    choice("--format", format_, {"table", "markdown", "junit", "benchmark-v3"}, "How to print it");
    option("--benchmark", benchmark_, "NAME",
           "The benchmark's name in benchmark-v3 records; tonnage by default");
    choice("--github", github_, {"auto", "always", "never"},
           "In GitHub Actions, write the step summary and annotations; auto means with a table or Markdown");
    option("--publish", published_, "TARGET",
           "Also write summary.md and summary.json to this directory or s3:// prefix");
    flag("--comment", comment_, "In GitHub Actions, keep the summary as one comment on the pull request");
    flag("--check", check_,
         "Exit as `run` would have: 1 for a failed or missing cell, 3 for one over budget; 6 for a damaged "
         "record");
  }

  Reply run(Session& session) override {
    const report::Summary summary = gather(session).summary;
    if (!published_.empty()) publish_summary(summary, published_);
    if (comment_) comment_on_pull_request(session, summary);
    Reply reply{.exit_code = check_ ? summary.exit_code() : 0};
    const bool is_json = session.options().json;
    const bool is_for_people = !is_json && (format_ == "table" || format_ == "markdown");
    if (ci::in_github_actions() && (github_ == "always" || (github_ == "auto" && is_for_people))) {
      report_to_github(summary);
      // The summary has just been written to that file, within its size limit, so it is not printed as well.
      if (is_for_people && ci::prints_to_step_summary()) return reply;
    }
    if (is_json) {
      reply.json = as_json(summary);
    } else {
      reply.text = formatted(summary);
    }
    return reply;
  }

private:
  [[nodiscard]] std::string formatted(const report::Summary& summary) const {
    if (format_ == "markdown") return as_markdown(summary);
    if (format_ == "junit") return as_junit(summary);
    if (format_ == "benchmark-v3")
      return as_benchmark_v3(summary, benchmark_.empty() ? "tonnage" : benchmark_);
    return as_text(summary);
  }

  std::string format_;
  std::string benchmark_;
  std::string github_;
  std::string published_;
  bool comment_ = false;
  bool check_ = false;
};

}  // namespace

CommandPointer add_summary(CLI::App& app) {
  return std::make_unique<Summary>(app);
}

}  // namespace tonnage::cli
