#include "ci/job.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"

namespace tonnage::ci {
namespace {

std::string variable(const std::string& name) {
  return os::env(name).value_or("");
}

// Returns the number in a variable, or `otherwise` when it is unset. Throws ErrorKind::usage for other text.
std::uint32_t count_from_env(const std::string& name, std::uint32_t otherwise) {
  const auto text = os::env(name);
  const auto count = text ? parse_unsigned(*text) : otherwise;
  if (!count || *count >= UINT32_MAX)
    throw Error(ErrorKind::usage, "{} is {}, not a count", name, quote(*text));
  return *count;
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

// Returns the payload of the webhook that started the workflow. A job in a container may not have it.
Json read_github_event() {
  const auto path = os::env("GITHUB_EVENT_PATH");
  const auto text = path ? os::read_file(*path) : std::nullopt;
  return text ? parse_json(*text) : Json();
}

Job github_job() {
  const Json event = read_github_event();
  Job job{os::env("GITHUB_RUN_ID"), count_from_env("GITHUB_RUN_ATTEMPT", 1), variable("GITHUB_SHA"),
          variable("GITHUB_REF")};
  Trigger trigger{.pull_request = text_at(event, "/pull_request/number"),
                  .tag = after_prefix(job.ref, "refs/tags/"),
                  .branch = after_prefix(job.ref, "refs/heads/"),
                  .default_branch = text_at(event, "/repository/default_branch"),
                  .event = variable("GITHUB_EVENT_NAME"),
                  .trusted_events = "push,schedule,workflow_dispatch,repository_dispatch"};
  if (trigger.pull_request.empty())
    trigger.pull_request = split(after_prefix(job.ref, "refs/pull/"), '/').front();
  // A schedule always runs on the default branch, which its payload does not name.
  if (trigger.default_branch.empty())
    trigger.default_branch = trigger.event == "schedule" ? trigger.branch : "main";
  job.scope = scope_of(trigger);
  job.actor = variable("GITHUB_ACTOR");
  // For a pull request, GITHUB_SHA is a merge commit that nobody can look up later.
  if (const std::string head = text_at(event, "/pull_request/head/sha"); !head.empty()) job.commit = head;
  job.pull_request = trigger.pull_request;
  job.base = {text_at(event, "/merge_group/base_sha")};
  if (const std::string base = text_at(event, "/pull_request/base/sha"); !base.empty()) {
    job.base = {base, parse_timestamp(text_at(event, "/pull_request/updated_at")).value_or(Timestamp()),
                trigger.event == "pull_request_target" ? "" : variable("GITHUB_SHA")};
  }
  job.is_fork = !trigger.pull_request.empty() && (text_at(event, "/pull_request/head/repo/full_name") !=
                                                      text_at(event, "/pull_request/base/repo/full_name") ||
                                                  job.actor == "dependabot[bot]");
  return job;
}

// GitLab does not number a job's retries, so the job's name and id are recorded to order them.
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
      .is_fork = variable("CI_MERGE_REQUEST_SOURCE_PROJECT_ID") != variable("CI_MERGE_REQUEST_PROJECT_ID"),
      // The target's commit is given only to a pipeline that runs on the result of the merge.
      .base = {os::env("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
                   .value_or(variable("CI_MERGE_REQUEST_DIFF_BASE_SHA"))}};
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
          .attempt = count_from_env("BUILDKITE_RETRY_COUNT", 0) + 1,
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

// The indices that a scheduler gives its parallel jobs.
struct JobIndices {
  std::uint64_t count;
  std::uint64_t first = 0;
  std::uint64_t step = 1;
};

std::uint32_t required_count(const std::string& name) {
  if (!os::env(name)) throw Error(ErrorKind::usage, "--shard auto needs {}, which is not set", name);
  return count_from_env(name, 0);
}

// A Slurm array may start anywhere and have a stride, as in --array=10-40:10. A list such as 1,2,7 is
// refused, because a task is not told its position in it.
JobIndices slurm_indices() {
  JobIndices indices{required_count("SLURM_ARRAY_TASK_COUNT"), required_count("SLURM_ARRAY_TASK_MIN")};
  const std::uint64_t last = required_count("SLURM_ARRAY_TASK_MAX");
  indices.step = std::max(count_from_env("SLURM_ARRAY_TASK_STEP", 1), 1U);
  if (indices.first + (indices.count - 1) * indices.step == last) return indices;
  throw Error(ErrorKind::usage, "the {} tasks of this Slurm array, from {} to {}, are not a range",
              indices.count, indices.first, last)
      .with_hint("submit a range, such as --array=1-{}, or give each task its --shard I/N", indices.count);
}

JobIndices kubernetes_indices() {
  if (os::env("TONNAGE_SHARDS")) return {required_count("TONNAGE_SHARDS")};
  throw Error(ErrorKind::usage, "Kubernetes does not tell a pod how many completions its Job has")
      .with_hint("set TONNAGE_SHARDS to the Job's `completions`");
}

// The key is the variable that holds a job's own index.
const std::map<std::string, JobIndices (*)()>& schedulers() {
  static const std::map<std::string, JobIndices (*)()> table = {
      {"BUILDKITE_PARALLEL_JOB", [] { return JobIndices{required_count("BUILDKITE_PARALLEL_JOB_COUNT")}; }},
      {"CI_NODE_INDEX", [] { return JobIndices{.count = required_count("CI_NODE_TOTAL"), .first = 1}; }},
      {"JOB_COMPLETION_INDEX", kubernetes_indices},
      {"SLURM_ARRAY_TASK_ID", slurm_indices},
  };
  return table;
}

// Exactly one scheduler must be active: when one starts another, nothing tells which should divide the cells.
std::string index_variable() {
  std::vector<std::string> known;
  std::vector<std::string> set;
  for (const auto& [name, indices] : schedulers()) {
    known.push_back(name);
    if (os::env(name)) set.push_back(name);
  }
  if (set.size() == 1) return set.front();
  if (set.empty()) {
    throw Error(ErrorKind::usage, "--shard auto found no parallel job: none of {} is set",
                fmt::join(known, ", "))
        .with_hint("write --shard I/N, or leave it out to run every cell");
  }
  throw Error(ErrorKind::usage, "--shard auto cannot choose between {}", fmt::join(set, " and "))
      .with_hint("unset the outer scheduler's variable, or write --shard I/N");
}

}  // namespace

Job detect_job() {
  Job job = provider_job();
  job.attempt = count_from_env("TONNAGE_ATTEMPT", job.attempt);
  job.commit = os::env("TONNAGE_COMMIT").value_or(job.commit);
  if (const auto base = os::env("TONNAGE_BASE_COMMIT")) job.base = {*base};
  return job;
}

std::string detect_shard() {
  const std::string name = index_variable();
  const std::uint64_t index = required_count(name);
  const auto [count, first, step] = schedulers().at(name)();
  if (index < first || (index - first) % step != 0 || (index - first) / step >= count) {
    throw Error(ErrorKind::usage, "{} is {}, which is not among {} counted from {}", name, index,
                count_of(count, "job"), first);
  }
  return fmt::format("{}/{}", (index - first) / step + 1, count);
}

}  // namespace tonnage::ci
