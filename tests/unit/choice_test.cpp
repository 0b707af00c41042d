#include "store/protocol/choice.hpp"

#include "base/text.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

// A run is a number, and the higher began later. A version's files are its label unless they are given.
struct Stored {
  std::string label;
  int run = 1;
  std::string runner = "x86";
  std::string platform = "linux-x86_64";
  std::uint32_t attempt = 1;
  bool good = true;
  std::string scope = "main";
  std::string author = "ci";
  int after_main = 0;
  std::string job;
  std::string job_id;
  std::string files;
};

// `stored` is in the order of writing.
std::vector<store::StoredVersion> versions_of(const std::vector<Stored>& stored) {
  std::vector<store::StoredVersion> versions;
  for (const Stored& one : stored) {
    const store::Provenance provenance{.run = std::to_string(one.run),
                                       .attempt = one.attempt,
                                       .job = one.job,
                                       .job_id = one.job_id,
                                       .run_order = static_cast<std::uint64_t>(one.run),
                                       .after_main = static_cast<std::uint64_t>(one.after_main)};
    const std::uint64_t written = (std::uint64_t{1} << 60) + versions.size();
    versions.push_back({{one.scope, "m", store::make_root_id(provenance, written)},
                        {.name = one.label,
                         .provenance = provenance,
                         .writer = {one.author, one.runner, one.platform},
                         .failed_budget = one.good ? "" : "too large",
                         .digest = one.files.empty() ? one.label : one.files}});
  }
  std::ranges::sort(versions, {}, [](const auto& version) { return version.address.id; });
  return versions;
}

struct ChoiceCase {
  std::string rule;
  std::vector<Stored> stored;
  std::string chosen;       // a label, "none", or "ambiguous"
  std::string passed_over;  // labels
  std::string scope = "main";
  store::Identity reader = {"ada", "x86", "linux-x86_64"};
  std::optional<std::string> run;
  bool only_good = true;
};

Stored on_arm(Stored stored) {
  stored.runner = "arm";
  stored.platform = "linux-aarch64";
  return stored;
}

Stored pushed_by(const std::string& author, int run, int after_main, bool good = true) {
  return {.label = author,
          .run = run,
          .good = good,
          .scope = "local",
          .author = author,
          .after_main = after_main};
}

std::vector<ChoiceCase> choice_cases() {
  const Stored bad{.label = "bad", .run = 2, .good = false};
  const store::Identity other_x86{"ada", "other", "linux-x86_64"};
  const store::Identity mac{"ada", "mac", "darwin-arm64"};
  return {
      {"nothing is stored", {}, "none"},
      {"the run that began last", {{"a", 1}, {"b", 2}}, "b"},
      {"a re-run does not make an old run new", {{"b", 2}, {.label = "a", .attempt = 2}}, "b"},
      {"the highest attempt", {{.label = "second", .attempt = 2}, {"first"}}, "second"},
      {"the last write", {{"first"}, {"second"}}, "second"},

      {.rule = "a known run alone", .stored = {{"a", 1}, {"b", 2}}, .chosen = "a", .run = "1"},
      {.rule = "a known run never falls back", .stored = {{"a", 1}}, .chosen = "none", .run = "2"},
      {.rule = "a known run gives a bad version", .stored = {{"a", 1}, bad}, .chosen = "bad", .run = "2"},

      {"the newest good version", {{"a", 1}, bad}, "a", "bad"},
      {"no good version", {bad}, "none", "bad"},
      {.rule = "latest ignores status", .stored = {{"a", 1}, bad}, .chosen = "bad", .only_good = false},
      {"a good version that a bad one replaced", {{"a", 1}, {"b", 2}, bad}, "b", "bad"},
      {"never another platform's for a bad one", {{"a", 1}, on_arm({"arm", 2}), bad}, "a", "bad,arm"},
      {"another class's bad version hides nothing", {{"a", 1}, {"b", 2}, on_arm(bad)}, "b", "bad"},

      {"a pull request's own", {{"main", 1}, {.label = "pr", .run = 2, .scope = "pr-1"}}, "pr", "", "pr-1"},
      {"its own, although older", {{.label = "pr", .scope = "pr-1"}, {"main", 2}}, "pr", "main", "pr-1"},
      {"main's, for want of its own", {{"main"}, {.label = "pr", .scope = "pr-2"}}, "main", "", "pr-1"},
      {"main's, for want of a good one",
       {{"main"}, {.label = "pr", .run = 2, .good = false, .scope = "pr-1"}},
       "main",
       "pr",
       "pr-1"},
      {"main reads no other scope", {{.label = "pr", .scope = "pr-1"}}, "none"},

      {"a laptop's own newer push", {{"main", 1}, pushed_by("ada", 2, 1)}, "ada", "", "local"},
      {"main, which is newer than its push", {pushed_by("ada", 1, 0), {"main", 2}}, "main", "", "local"},
      {"even if the laptop's clock is ahead", {pushed_by("ada", 99, 1), {"main", 2}}, "main", "", "local"},
      {"its push, if main's clock is ahead", {{"main", 99}, pushed_by("ada", 1, 99)}, "ada", "", "local"},
      {"not another author's", {{"main", 1}, pushed_by("bob", 2, 1)}, "main", "bob", "local"},
      {"its own, behind another author's",
       {{"main", 1}, pushed_by("ada", 2, 1), pushed_by("bob", 3, 1)},
       "ada",
       "bob",
       "local"},
      {"another author's, where main has none",
       {pushed_by("ada", 1, 0), pushed_by("bob", 2, 0)},
       "bob",
       "",
       "local"},
      {"not where main has only a bad one", {bad, pushed_by("bob", 3, 2)}, "none", "bob,bad", "local"},
      {"its own, where main's newer one is bad", {pushed_by("ada", 1, 0), bad}, "ada", "bad", "local"},
      {"main's, where its own is bad", {{"main", 1}, pushed_by("ada", 2, 1, false)}, "main", "ada", "local"},
      {.rule = "any author's in a known run",
       .stored = {{"main", 1}, pushed_by("bob", 2, 1)},
       .chosen = "bob",
       .scope = "local",
       .run = "2"},

      {"its own class's", {{"x86"}, on_arm({"arm"})}, "x86", "arm"},
      {"its own class's, from a lower attempt",
       {{"x86"}, on_arm({.label = "arm", .attempt = 2})},
       "x86",
       "arm"},
      {"the newest of its platform",
       {{"old"}, {"new", 1, "gpu"}, on_arm({"arm"})},
       "new",
       "arm,old",
       "main",
       other_x86},
      {"the newest of the only platform", {{"old"}, {"new", 1, "gpu"}}, "new", "old", "main", mac},
      {"two platforms, and neither its own", {{"x86"}, on_arm({"arm"})}, "ambiguous", "", "main", mac},
      {"two platforms that agree",
       {{.label = "x86", .files = "f"}, on_arm({.label = "arm", .files = "f"})},
       "arm",
       "",
       "main",
       mac},
      {"two platforms that are both bad", {{"a", 1}, bad, on_arm(bad)}, "a", "bad,bad", "main", mac},
      {"a job's retry on another class",
       {{.label = "first", .job = "j", .job_id = "1"}, on_arm({.label = "retry", .job = "j", .job_id = "2"})},
       "retry"},
      {"one job that stores for two classes",
       {{.label = "x86", .job = "j", .job_id = "1"}, on_arm({.label = "arm", .job = "j", .job_id = "1"})},
       "x86",
       "arm"},
      {.rule = "a re-run on another CPU, where no class is named",
       .stored = {{"first", 1, "p slow", "p"}, {"second", 1, "p fast", "p", 2}},
       .chosen = "second",
       .reader = {"ada", "p slow", "p"}},
      {"the only platform of an older run", {on_arm({"arm", 1}), bad}, "arm", "bad"},
      {"two jobs", {{.label = "x86", .job = "a"}, on_arm({.label = "arm", .job = "b"})}, "x86", "arm"},
  };
}

TEST(Choice, FollowsTheRules) {
  for (const ChoiceCase& one : choice_cases()) {
    SCOPED_TRACE(one.rule);
    std::vector<store::StoredVersion> versions = versions_of(one.stored);
    std::erase_if(versions,
                  [&](const auto& version) { return one.run && version.header.provenance.run != one.run; });
    std::vector<std::string> scopes = {one.scope};
    if (one.scope != "main") scopes.emplace_back("main");
    const store::Choice choice =
        choose_version({one.reader, one.run, one.only_good}, scopes, store::walk_through(versions));
    const std::string nothing = choice.has_run() ? "ambiguous" : "none";
    EXPECT_EQ(choice.version ? choice.version->header.name : nothing, one.chosen);
    std::vector<std::string> passed_over;
    passed_over.reserve(choice.passed_over.size());
    for (const store::PassedOver& passed : choice.passed_over)
      passed_over.push_back(passed.version.header.name);
    EXPECT_EQ(join(passed_over, ","), one.passed_over);
  }
}

TEST(Choice, IsTheSameForEveryReaderOnceOnlyTheCurrentVersionsRemain) {
  const auto draw_machine = [](std::size_t classes) {
    const std::size_t runner = draw(0, classes - 1);
    return store::Identity{"", fmt::format("class {}", runner), fmt::format("platform {}", runner / 2)};
  };
  check_property(1000, [&] {
    std::vector<Stored> stored(draw(1, 8));
    for (std::size_t i = 0; i < stored.size(); ++i) {
      const store::Identity machine = draw_machine(4);
      stored[i] = {std::to_string(i), static_cast<int>(draw(1, 4)), machine.runner, machine.platform, 1,
                   draw(0, 1) == 0};
    }
    const std::vector<store::StoredVersion> all = versions_of(stored);
    const std::set<std::string> current = store::find_current_versions("main", store::walk_through(all));
    std::vector<store::StoredVersion> kept = all;
    std::erase_if(kept, [&](const auto& version) { return !current.contains(version.address.id); });

    const store::VersionQuery wanted{.reader = draw_machine(6), .only_good = draw(0, 1) == 0};
    const auto chosen_from = [&](const std::vector<store::StoredVersion>& versions) {
      const store::Choice choice = choose_version(wanted, {"main"}, store::walk_through(versions));
      return choice.version ? choice.version->header.name : "";
    };
    RC_ASSERT(chosen_from(kept) == chosen_from(all));
  });
}

}  // namespace
}  // namespace tonnage::test
