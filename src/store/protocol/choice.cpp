#include "store/protocol/choice.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tonnage::store {
namespace {

bool is_same_class(const StoredVersion& a, const StoredVersion& b) {
  return a.header.writer.runner == b.header.writer.runner;
}

bool is_retry(const StoredVersion& later, const StoredVersion& earlier) {
  const Identity& earlier_writer = earlier.header.writer;
  // A version from an older tonnage has no class.
  const bool is_same_family =
      earlier_writer.runner.empty() || earlier_writer.family() == later.header.writer.family();
  return later.header.provenance.is_retry_of(earlier.header.provenance) ||
         (is_same_family && later.header.provenance.attempt > earlier.header.provenance.attempt);
}

bool is_good(const StoredVersion& version) {
  return version.header.is_good();
}

RunVersions only(RunVersions versions, const std::function<bool(const StoredVersion&)>& is_kept) {
  std::erase_if(versions, std::not_fn(is_kept));
  return versions;
}

// The variants that would be right for this reader. The result is empty when the reader has to pick one.
RunVersions suitable_variants(const RunVersions& variants, const Identity& reader) {
  const auto all_agree = [&](const auto& property) {
    return std::ranges::all_of(variants,
                               [&](const auto& one) { return property(one) == property(variants[0]); });
  };
  const auto platform = [](const StoredVersion& version) { return version.header.writer.platform; };
  RunVersions own =
      only(variants, [&](const auto& one) { return one.header.writer.runner == reader.runner; });
  if (!own.empty()) return own;
  if (all_agree([](const StoredVersion& version) { return version.header.digest; })) return variants;
  own = only(variants, [&](const auto& one) { return platform(one) == reader.platform; });
  return own.empty() && all_agree(platform) ? variants : own;
}

// A bad version gives way to a good one that it replaced, and never to one for another kind of machine.
std::optional<StoredVersion> find_good(const RunVersions& run, const RunVersions& suitable) {
  if (const auto good = std::ranges::find_if(suitable, is_good); good != suitable.end()) return *good;
  for (const StoredVersion& version : only(run, is_good)) {
    const auto replaced_it = [&](const auto& bad) {
      return is_same_class(bad, version) || is_retry(bad, version);
    };
    if (std::ranges::any_of(suitable, replaced_it)) return version;
  }
  return std::nullopt;
}

// Returns whether the run settles the choice.
bool choose_in_run(const RunVersions& run, const VersionQuery& wanted, Choice& choice) {
  const RunVersions variants = variants_of(run);
  const RunVersions suitable = suitable_variants(variants, wanted.reader);
  const bool needs_good = wanted.only_good && !wanted.run;
  if (!suitable.empty()) choice.version = needs_good ? find_good(run, suitable) : suitable.front();
  const bool is_ambiguous = suitable.empty() && (!needs_good || std::ranges::any_of(variants, is_good));
  if (choice.version || is_ambiguous) choice.variants = variants;
  if (is_ambiguous) return true;
  for (const StoredVersion& variant : variants) {
    const RootHeader& header = variant.header;
    if (needs_good && !header.is_good()) {
      choice.passed_over.push_back({variant, "it failed a budget: " + header.failed_budget});
    } else if (!choice.version || choice.version->header.digest != header.digest) {
      choice.passed_over.push_back({variant, header.writer.runner.empty() ? "it names no runner class"
                                                                          : "it is for the runner class " +
                                                                                quote(header.writer.runner)});
    }
  }
  return choice.has_run();
}

class Chooser {
public:
  Chooser(const VersionQuery& wanted, const RunWalker& walk) : wanted_(wanted), walk_(walk) {}

  [[nodiscard]] Choice in_scope(const std::string& scope) const {
    Choice choice;
    for_each_run(scope, [&](const RunVersions& run) { return !choose_in_run(run, wanted_, choice); });
    return choice;
  }

  [[nodiscard]] Choice own_scope_or_main(const std::string& scope) const {
    Choice own = in_scope(scope);
    if (own.has_run() && wanted_.run) return own;
    if (!own.has_run()) return with_passed_over(in_scope(main_), own);
    // Main is read only to tell the user of a newer version, so a failure does not matter.
    Choice mains;
    best_effort([&] { mains = in_scope(main_); });
    if (mains.version && order_of(mains) > order_of(own))
      own.passed_over.push_back(
          {*mains.version, fmt::format("the scope {} has a version of its own", scope)});
    return own;
  }

  // Every laptop writes to the scope `local`, so there a version has to be the reader's own, and newer.
  [[nodiscard]] Choice in_local_scope(const std::string& scope) const {
    Choice mains = in_scope(main_);
    if (!mains.has_run() && mains.passed_over.empty()) return in_scope(scope);
    const auto is_own = [&](const auto& version) {
      return version.header.writer.author == wanted_.reader.author;
    };
    Choice own;
    for_each_run(scope, [&](const RunVersions& run) {
      if (mains.has_run() && !began_after(run.front(), mains.variants.front())) return false;
      if (const RunVersions mine = only(run, is_own); !mine.empty())
        return !choose_in_run(mine, wanted_, own);
      const std::string& author = run.front().header.writer.author;
      own.passed_over.push_back({run.front(), (author.empty() ? "another author" : author) + " pushed it"});
      return true;
    });
    if (!own.has_run()) return with_passed_over(std::move(mains), own);
    std::erase_if(mains.passed_over,
                  [&](const auto& one) { return began_after(own.variants.front(), one.version); });
    return with_passed_over(std::move(own), mains);
  }

private:
  static std::uint64_t order_of(const Choice& choice) {
    return choice.variants.front().header.provenance.order();
  }

  static bool began_after(const StoredVersion& local, const StoredVersion& mains) {
    return local.header.provenance.after_main >= mains.header.provenance.order();
  }

  static Choice with_passed_over(Choice choice, const Choice& other) {
    choice.passed_over.insert(choice.passed_over.begin(), other.passed_over.begin(), other.passed_over.end());
    return choice;
  }

  void for_each_run(const std::string& scope, const RunVisitor& visit) const {
    walk_(scope, [&](const RunVersions& run) {
      const RunVersions admitted =
          only(run, [&](const StoredVersion& version) { return wanted_.considers(version); });
      return admitted.empty() || visit(admitted);
    });
  }

  const std::string main_{main_scope};
  const VersionQuery& wanted_;
  const RunWalker& walk_;
};

}  // namespace

RunWalker walk_through(std::span<const StoredVersion> versions) {
  return [versions](const std::string& scope, const RunVisitor& visit) {
    RunVersions run;
    for (const StoredVersion& version : versions) {
      if (version.address.scope != scope) continue;
      const bool starts_a_run = !run.empty() && !is_same_run(run.front().address.id, version.address.id);
      if (starts_a_run && !visit(std::exchange(run, {}))) return;
      run.push_back(version);
    }
    if (!run.empty()) visit(run);
  };
}

Choice choose_version(const VersionQuery& wanted, const std::vector<std::string>& scopes,
                      const RunWalker& walk) {
  const Chooser chooser(wanted, walk);
  const std::string& own = scopes.front();
  if (scopes.size() == 1) return chooser.in_scope(own);
  return own == local_scope && !wanted.run ? chooser.in_local_scope(own) : chooser.own_scope_or_main(own);
}

RunVersions variants_of(const RunVersions& run) {
  RunVersions variants;
  for (auto version = run.begin(); version != run.end(); ++version) {
    if (std::ranges::any_of(variants, [&](const auto& later) { return is_same_class(later, *version); }))
      continue;
    if (std::none_of(run.begin(), version, [&](const auto& later) { return is_retry(later, *version); }))
      variants.push_back(*version);
  }
  return variants;
}

std::set<std::string> find_current_versions(const std::string& scope, const RunWalker& walk) {
  // No read goes past a run whose variants are all good.
  std::vector<StoredVersion> reachable;
  walk(scope, [&](const RunVersions& run) {
    reachable.insert(reachable.end(), run.begin(), run.end());
    return !std::ranges::all_of(variants_of(run), is_good);
  });
  // A reader of a class that wrote nothing takes what a writer of the same platform would, or what one of no
  // known platform would.
  std::set<std::pair<std::string, std::string>> readers = {{}};
  for (const StoredVersion& version : reachable) {
    readers.emplace(version.header.writer.runner, version.header.writer.platform);
    readers.emplace("", version.header.writer.platform);
  }
  std::set<std::string> ids;
  for (const auto& [runner, platform] : readers) {
    for (const bool only_good : {false, true}) {
      const VersionQuery wanted{.reader = {.runner = runner, .platform = platform}, .only_good = only_good};
      const Choice choice = choose_version(wanted, {scope}, walk_through(reachable));
      if (choice.version) ids.insert(choice.version->address.id);
      for (const StoredVersion& variant : choice.variants) ids.insert(variant.address.id);
    }
  }
  return ids;
}

}  // namespace tonnage::store
