#include "ci/job.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"

namespace tonnage::ci {
namespace {

std::string variable(const std::string& name) {
  return os::env(name).value_or("");
}

struct Trigger {
  std::string pull_request;
  std::string tag;
  std::string branch;
  std::string default_branch;
  std::string event;
  std::string_view trusted_events;  // those that run only code which is already on the branch
};

std::string scope_of(const Trigger& trigger) {
  if (!trigger.pull_request.empty()) return "pr-" + trigger.pull_request;
  if (!trigger.tag.empty()) return "tag-" + trigger.tag;
  if (trigger.branch.empty()) return "ci";
  if (trigger.branch != trigger.default_branch) return "branch-" + trigger.branch;
  return contains(split_list(trigger.trusted_events), trigger.event) ? "main" : "event-" + trigger.event;
}

std::string after_prefix(const std::string& text, std::string_view prefix) {
  return text.starts_with(prefix) ? text.substr(prefix.size()) : "";
}

// The webhook that started the workflow. A job in a container may not have it.
class GitHubEvent {
public:
  GitHubEvent() {
    const auto path = os::env("GITHUB_EVENT_PATH");
    if (const auto text = path ? os::read_file(*path) : std::nullopt) payload_ = parse_json(*text);
  }

  [[nodiscard]] std::string at(const std::string& pointer) const {
    const Json::json_pointer place(pointer);
    if (!payload_.contains(place) || payload_[place].is_null()) return "";
    return payload_[place].is_string() ? payload_[place].get<std::string>() : dump(payload_[place]);
  }

private:
  Json payload_;
};

Job github_job() {
  const GitHubEvent event;
  Job job{os::env("GITHUB_RUN_ID"), count_in("GITHUB_RUN_ATTEMPT", 1), variable("GITHUB_SHA"),
          variable("GITHUB_REF")};
  Trigger trigger{.pull_request = event.at("/pull_request/number"),
                  .tag = after_prefix(job.ref, "refs/tags/"),
                  .branch = after_prefix(job.ref, "refs/heads/"),
                  .default_branch = event.at("/repository/default_branch"),
                  .event = variable("GITHUB_EVENT_NAME"),
                  .trusted_events = "push,schedule,workflow_dispatch,repository_dispatch"};
  if (trigger.pull_request.empty())
    trigger.pull_request = split(after_prefix(job.ref, "refs/pull/"), '/').front();
  // A schedule always runs on the default branch, and its payload does not name that.
  if (trigger.default_branch.empty())
    trigger.default_branch = trigger.event == "schedule" ? trigger.branch : "main";
  job.scope = scope_of(trigger);
  job.actor = variable("GITHUB_ACTOR");
  // GITHUB_SHA is a merge commit that nobody can look up later.
  if (const std::string head = event.at("/pull_request/head/sha"); !head.empty()) job.commit = head;
  job.is_fork = !trigger.pull_request.empty() && (event.at("/pull_request/head/repo/full_name") !=
                                                      event.at("/pull_request/base/repo/full_name") ||
                                                  job.actor == "dependabot[bot]");
  return job;
}

// GitLab does not count a job's retries. The last write wins among them.
Job gitlab_job() {
  const std::string merge_request = variable("CI_MERGE_REQUEST_IID");
  const std::string pull_request =
      merge_request.empty() ? variable("CI_EXTERNAL_PULL_REQUEST_IID") : merge_request;
  return {
      .run = os::env("CI_PIPELINE_ID"),
      .commit = variable("CI_COMMIT_SHA"),
      .ref = variable("CI_COMMIT_REF_NAME"),
      .name = variable("CI_JOB_NAME"),
      .id = variable("CI_JOB_ID"),
      .actor = variable("GITLAB_USER_LOGIN"),
      .scope =
          scope_of({pull_request, variable("CI_COMMIT_TAG"), variable("CI_COMMIT_BRANCH"),
                    variable("CI_DEFAULT_BRANCH"), variable("CI_PIPELINE_SOURCE"), "push,schedule,web,api"}),
      .is_fork = variable("CI_MERGE_REQUEST_SOURCE_PROJECT_ID") != variable("CI_MERGE_REQUEST_PROJECT_ID")};
}

Job buildkite_job() {
  const std::string pull_request = variable("BUILDKITE_PULL_REQUEST");
  // The two repositories' URLs may differ in scheme, so compare their ends.
  const auto owner_and_name = [](const std::string& url) {
    const std::size_t name = url.rfind('/');
    return name == std::string::npos ? url : url.substr(url.find_last_of("/:", name - 1) + 1);
  };
  const std::string commit = variable("BUILDKITE_COMMIT");
  const std::string source_repository = variable("BUILDKITE_PULL_REQUEST_REPO");
  return {.run = os::env("BUILDKITE_BUILD_ID"),
          .attempt = count_in("BUILDKITE_RETRY_COUNT", 0) + 1,
          .commit = commit == "HEAD" ? "" : commit,
          .ref = variable("BUILDKITE_BRANCH"),
          .actor = variable("BUILDKITE_BUILD_CREATOR"),
          // Whoever starts a build by hand or through the API may name any commit, on the branch or not.
          .scope = scope_of({pull_request == "false" ? "" : pull_request, variable("BUILDKITE_TAG"),
                             variable("BUILDKITE_BRANCH"), variable("BUILDKITE_PIPELINE_DEFAULT_BRANCH"),
                             variable("BUILDKITE_SOURCE"), "webhook,schedule"}),
          .is_fork = !source_repository.empty() &&
                     owner_and_name(source_repository) != owner_and_name(variable("BUILDKITE_REPO"))};
}

Job provider_job() {
  if (os::env("GITHUB_ACTIONS") || os::env("GITHUB_RUN_ID")) return github_job();
  if (os::env("GITLAB_CI")) return gitlab_job();
  if (os::env("BUILDKITE")) return buildkite_job();
  const auto is_on = [](const std::string& name) {
    return !contains(split("0,false,", ','), to_lower(variable(name)));
  };
  if (std::ranges::any_of(split_list("CI,JENKINS_URL,TF_BUILD,TEAMCITY_VERSION,CODEBUILD_BUILD_ID"), is_on))
    return {.scope = "ci"};
  return {};
}

}  // namespace

std::uint32_t count_in(const std::string& name, std::uint32_t otherwise) {
  const auto text = os::env(name);
  const auto count = text ? parse_unsigned(*text) : otherwise;
  if (!count || *count >= UINT32_MAX)
    throw Error(ErrorKind::usage, "{} is {}, not a count", name, quote(*text));
  return *count;
}

Job detect_job() {
  Job job = provider_job();
  job.attempt = count_in("TONNAGE_ATTEMPT", job.attempt);
  job.commit = os::env("TONNAGE_COMMIT").value_or(job.commit);
  return job;
}

}  // namespace tonnage::ci
