#include "ci/git.hpp"

#include <re2/re2.h>

#include "base/text.hpp"
#include "os/process.hpp"

namespace tonnage::ci {
namespace {

// Returns the lines that Git prints, or none if it fails.
std::vector<std::string> ask_git(const os::Path& directory, std::vector<std::string> arguments) {
  // Look for a repository first, because starting Git costs as much as the rest of `tonnage time`.
  os::Path above = std::filesystem::absolute(directory);
  while (above.has_relative_path() && !os::info(above / ".git")) above = above.parent_path();
  if (!os::info(above / ".git")) return {};

  arguments.insert(arguments.begin(), "git");
  os::Command git{
      .arguments = arguments, .directory = directory, .separate_streams = true, .timeout = Seconds(5)};
  // A partial clone would otherwise ask its server for a commit that it lacks.
  git.environment["GIT_ALLOW_PROTOCOL"] = "";
  std::string output;
  const auto collect = [&](os::Stream stream, std::string_view text) {
    output += stream == os::Stream::out ? text : "";
  };
  if (!os::run(git, collect).succeeded()) return {};
  const std::vector<std::string_view> lines = split(trim(output), '\n');
  return {lines.begin(), lines.end()};
}

// A shallow clone hides a commit's parents from everything but its raw text.
std::optional<std::string> first_parent_of_merge(const os::Path& directory, const std::string& merge) {
  static const RE2 parents(R"(tree \w+\nparent (\w+)\nparent )");
  if (merge.empty() || describe_checkout(directory).commit != merge) return std::nullopt;
  std::string first;
  const std::string text = join(ask_git(directory, {"cat-file", "commit", "HEAD"}), "\n");
  return RE2::PartialMatch(text, parents, &first) ? std::optional(first) : std::nullopt;
}

}  // namespace

Checkout describe_checkout(const os::Path& directory) {
  const auto lines = ask_git(directory, {"rev-parse", "HEAD", "--symbolic-full-name", "HEAD"});
  if (lines.empty()) return {};
  return {lines.front(), lines.back() == "HEAD" ? "" : lines.back()};
}

Ancestry find_ancestry(const Base& base, const os::Path& directory) {
  constexpr std::size_t max_commits = 5000;
  if (base.commit.empty()) return {};
  std::optional<std::string> commit = first_parent_of_merge(directory, base.merge);
  if (!commit) {
    const auto fork = ask_git(directory, {"merge-base", "--end-of-options", "HEAD", base.commit});
    commit = fork.empty() ? base.commit : fork.front();
  }
  auto commits = ask_git(
      directory, {"rev-list", fmt::format("--max-count={}", max_commits), "--end-of-options", *commit, "--"});
  if (commits.empty()) return {{*commit}, false, base.tip_at};
  const bool is_whole = commits.size() < max_commits &&
                        contains(ask_git(directory, {"rev-parse", "--is-shallow-repository"}), "false");
  return {std::move(commits), is_whole, base.tip_at};
}

os::Path place_in_repository(const os::Path& file) {
  os::Path whole =
      std::filesystem::weakly_canonical(std::filesystem::absolute(file).parent_path()) / file.filename();
  for (os::Path top = whole; top.has_relative_path();) {
    top = top.parent_path();
    const auto git = os::info(top / ".git");
    // Two submodules may each have a file at the same place, so a submodule counts as part of its parent.
    const bool is_submodule = git && git->type == os::FileType::regular &&
                              os::read_file(top / ".git").value_or("").find("/modules/") != std::string::npos;
    if (git && !is_submodule) return whole.lexically_relative(top);
  }
  return whole;
}

}  // namespace tonnage::ci
