#include "ledger/main_exports.hpp"

#include <set>

#include "base/text.hpp"
#include "chunk/digest.hpp"
#include "store/format/document.hpp"

namespace tonnage::ledger {
namespace {

// The newest first.
using Candidates = std::vector<const MainExport*>;

Key exports_key(const std::string& name) {
  return keys::of(Kind::main_exports, main_scope, {name});
}

// Where exports of several runner classes are of the same code, this is the same for all of them.
const std::string& origin_of(const MainExport* one) {
  return one->commit.empty() ? one->run : one->commit;
}

// Counts the commits between the base and an export's commit. Either may be abbreviated.
class Distances {
public:
  static constexpr std::size_t unrelated = SIZE_MAX;

  explicit Distances(const ci::Ancestry& ancestry) : commits_(ancestry.commits) {
    for (std::size_t i = 0; i < commits_.size(); ++i) by_start_.emplace(start_of(commits_[i]), i);
  }

  std::size_t operator()(const MainExport* one) const {
    for (auto [found, end] = by_start_.equal_range(start_of(one->commit)); found != end; ++found) {
      const std::string& commit = commits_[found->second];
      if (commit.starts_with(one->commit) || one->commit.starts_with(commit)) return found->second;
    }
    return unrelated;
  }

private:
  // Git abbreviates to no fewer than seven digits.
  static std::string_view start_of(std::string_view commit) { return commit.substr(0, 7); }

  const std::vector<std::string>& commits_;
  std::multimap<std::string_view, std::size_t> by_start_;
};

// An export is placed by its commit where Git knows that, and otherwise by when its run began.
Placement keep_up_to_base(Candidates& candidates, const ci::Ancestry& ancestry) {
  const Distances distance_of(ancestry);
  const auto nearest = std::ranges::min_element(candidates, {}, std::cref(distance_of));
  const bool has_ancestor = nearest != candidates.end() && distance_of(*nearest) != Distances::unrelated;
  const bool has_time = ancestry.tip_at != Timestamp();
  if (has_ancestor) candidates.erase(candidates.begin(), nearest);
  std::erase_if(candidates, [&](const MainExport* one) {
    if (distance_of(one) != Distances::unrelated) return false;
    if (ancestry.is_whole && !one->commit.empty()) return true;
    return !has_ancestor && has_time && one->run_began > ancestry.tip_at;
  });
  return has_ancestor || has_time || ancestry.commits.empty() ? Placement::up_to_base : Placement::unknown;
}

// Of the first run among `candidates`, returns the export of this runner class, or else any.
const MainExport* first_of(const Candidates& candidates, const std::string& runner) {
  if (candidates.empty()) return nullptr;
  const auto own = std::ranges::find_if(candidates, [&](const MainExport* one) {
    return one->run == candidates.front()->run && one->runner == runner;
  });
  return own != candidates.end() ? *own : candidates.front();
}

// Where main lately exported the same code on this kind of machine and on another, the two may well differ,
// and neither may stand in for the other.
bool is_one_of_several_variants(const Candidates& candidates, const std::string& family) {
  constexpr std::size_t recent_origins = 5;
  std::map<std::string_view, std::set<bool>> is_own_by_origin;
  for (const MainExport* one : candidates) {
    if (!is_own_by_origin.contains(origin_of(one)) && is_own_by_origin.size() == recent_origins) break;
    if (!one->runner_family.empty()) is_own_by_origin[origin_of(one)].insert(one->runner_family == family);
  }
  return std::ranges::any_of(is_own_by_origin, [](const auto& origin) { return origin.second.size() > 1; });
}

// The newest good export of each runner family stays, however many bad ones have followed it.
void drop_oldest(MainExports& all) {
  while (all.exports.size() > MainExports::max_exports) {
    const auto is_replaced = [&](const MainExport& one) {
      return one.rejected ||
             std::any_of(&one + 1, std::to_address(all.exports.cend()), [&](const MainExport& later) {
               return !later.rejected && later.runner_family == one.runner_family && later.timed == one.timed;
             });
    };
    const auto oldest = std::ranges::find_if(all.exports, is_replaced);
    all.exports.erase(oldest != all.exports.end() ? oldest : all.exports.begin());
  }
  std::erase_if(all.compositions, [&](const auto& composition) {
    return std::ranges::count(all.exports, composition.first, &MainExport::composition) == 0;
  });
}

std::vector<MainExport> accept_in(MainExports& all, std::optional<std::string> run,
                                  const std::string& runner) {
  std::vector<MainExport> accepted;
  std::set<std::string> seen_runners;
  for (std::size_t i = all.exports.size(); i-- > 0;) {
    MainExport* one = &all.exports[i];
    if (!runner.empty() && one->runner != runner) continue;
    if (!run) run = one->run;
    if (one->run == run) {
      if (!seen_runners.insert(one->runner).second || !one->rejected) continue;
    } else if (seen_runners.empty()) {
      continue;
    } else if (!one->rejected || std::ranges::none_of(accepted, [&](const MainExport& later) {
                 return is_like(*one, later);
               })) {
      break;
    }
    one->rejected = false;
    one->accepted_afterwards = true;
    accepted.push_back(*one);
  }
  return accepted;
}

}  // namespace

void MainExports::extend_with(const Series& series) {
  std::vector<MainExport> older;
  for (const Sample& sample : std::span(series.samples).subspan(series.baseline_start())) {
    if (!exports.empty() && (sample.time >= exports.front().time || sample.run == exports.front().run)) break;
    older.push_back({sample, store::order_or_time(0, sample.time), sample.time, series.runner});
    older.back().timed = sample.bytes == 0;
  }
  exports.insert(exports.begin(), older.begin(), older.end());
}

BaselineChoice MainExports::choose_baseline(const BaselineQuery& query) const {
  Candidates all;
  for (const MainExport& one : exports) {
    if (one.timed == query.timed) all.push_back(&one);
  }
  std::ranges::reverse(all);
  const bool needs_own_family = is_one_of_several_variants(all, query.runner_family);
  const auto is_other_variant = [&](const MainExport* one) {
    return needs_own_family && one->runner_family != query.runner_family && one->runner != query.runner;
  };
  // A run on main is compared with earlier runs. Once it has been accepted, running it again must pass.
  std::erase_if(all, [&](const MainExport* one) {
    return query.own_order && (one->run_order > query.own_order ||
                               (one->run_order == query.own_order && !one->accepted_afterwards));
  });
  Candidates candidates = all;
  BaselineChoice choice{.placement = keep_up_to_base(candidates, query.ancestry)};
  std::erase_if(candidates, is_other_variant);
  if (const MainExport* newest = first_of(candidates, query.runner); newest != nullptr && newest->rejected)
    choice.later_failure = newest;
  std::erase_if(candidates, std::mem_fn(&MainExport::rejected));
  if (candidates.empty()) {
    std::copy_if(all.rbegin(), all.rend(), std::back_inserter(candidates),
                 [&](const MainExport* one) { return !one->rejected && !is_other_variant(one); });
    choice.placement = Placement::after_base;
  }
  choice.baseline = first_of(candidates, query.runner);
  return choice;
}

MainExports read_main_exports(const Store& store, const std::string& name) {
  return read_document<MainExports>(store, exports_key(name)).value_or(MainExports{name});
}

void add_main_export(const Store& store, const Record& record, bool is_good,
                     const std::optional<formats::Composition>& composition) {
  const Provenance& provenance = record.provenance;
  const MainExport added{
      {record, record.finished, provenance.run, provenance.commit, !is_good, record.accepted},
      provenance.order(),
      provenance.run_began,
      record.runner,
      record.runner_family,
      record.digest,
      composition ? abbreviate(chunk::digest_of(bytes_of(dump(*composition))).hex()) : "",
      false,
      record.model.empty()};
  update_document<MainExports>(store, exports_key(record.name), [&](MainExports& all) {
    all.name = record.name;
    std::erase_if(all.exports, [&](const MainExport& other) {
      return other.time == added.time && other.run == added.run;
    });
    all.exports.insert(std::ranges::upper_bound(all.exports, added.run_order, {}, &MainExport::run_order),
                       added);
    if (composition) all.compositions[added.composition] = *composition;
    drop_oldest(all);
  });
}

std::vector<MainExport> accept_main_exports(const Store& store, const std::string& name,
                                            const std::optional<std::string>& run,
                                            const std::string& runner) {
  std::vector<MainExport> accepted;
  // Only an export creates the object, or starts a damaged one afresh.
  if (store::if_readable([&] { return read_main_exports(store, name); }).exports.empty()) return accepted;
  update_document<MainExports>(store, exports_key(name), [&](MainExports& all) {
    // After a lost reply, this sees its own result.
    if (std::vector<MainExport> changed = accept_in(all, run, runner); !changed.empty())
      accepted = std::move(changed);
  });
  return accepted;
}

}  // namespace tonnage::ledger
