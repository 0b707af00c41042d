#include "store/upkeep/retention.hpp"

#include <re2/re2.h>

#include "store/protocol/choice.hpp"

namespace tonnage::store::gc {
namespace {

// Applies retention to the committed roots of one name in one scope. In `local`, each author's are judged
// apart.
class NameRetention {
public:
  NameRetention(const std::vector<const SurveyedRoot*>& roots, const std::map<Key, Timestamp>& run_starts,
                const Retention& retention)
      : run_starts_(run_starts), retention_(retention), scope_(roots.front()->address.scope) {
    for (const SurveyedRoot* root : roots) {
      versions_.push_back({root->address, root->header});
      unjudged_.emplace(root->address.id, root);
    }
    current_ = find_current_versions(scope_, walk_through(versions_));
  }

  void find_expired(std::vector<const SurveyedRoot*>& expired) && {
    walk_through(versions_)(scope_, [&](const RunVersions& run) {
      // A run's variants count as one version. Each version that they replaced counts as another.
      judge(variants_of(run), expired);
      for (const StoredVersion& version : run) {
        if (unjudged_.contains(version.address.id)) judge({version}, expired);
      }
      return true;
    });
  }

private:
  void judge(const RunVersions& together, std::vector<const SurveyedRoot*>& expired) {
    std::vector<const SurveyedRoot*> roots;
    for (const StoredVersion& version : together)
      roots.push_back(unjudged_.extract(version.address.id).mapped());
    if (std::ranges::none_of(roots, [this](const SurveyedRoot* root) { return is_retained(*root); }))
      expired.insert(expired.end(), roots.begin(), roots.end());
    ++newer_count_;
  }

  [[nodiscard]] bool is_retained(const SurveyedRoot& root) const {
    const bool is_current = current_.contains(root.address.id);
    if (root.header.is_protected() || (is_current && scope_ == main_scope)) return true;
    const Timestamp made = time_made(root);
    if (is_past_untrusted_age(scope_, made, retention_)) return false;
    if (!retention_.age && !retention_.last) return true;
    return (retention_.age && !is_older_than(made, *retention_.age)) ||
           (retention_.last && (is_current ? 0 : newer_count_) < *retention_.last);
  }

  // A writer's clock may be wrong, so its time is held between two of the store's own: when the run's start
  // was written, and when the root last changed.
  [[nodiscard]] Timestamp time_made(const SurveyedRoot& root) const {
    const Provenance& provenance = root.header.provenance;
    const auto start = run_starts_.find(keys::of(Kind::run_start, scope_, {provenance.run}));
    return std::min(std::max(provenance.time, start != run_starts_.end() ? start->second : Timestamp()),
                    root.object.modified);
  }

  const std::map<Key, Timestamp>& run_starts_;
  const Retention& retention_;
  const std::string scope_;
  std::vector<StoredVersion> versions_;
  std::map<std::string, const SurveyedRoot*> unjudged_;
  std::set<std::string> current_;
  std::size_t newer_count_ = 0;
};

}  // namespace

bool is_short_lived(const std::string& scope) {
  static const RE2 request_or_queue(R"(pr-\d+|event-merge_group|branch-gh-readonly-queue[/_].*)");
  return RE2::FullMatch(scope, request_or_queue);
}

bool is_past_untrusted_age(const std::string& scope, Timestamp made, const Retention& retention) {
  if (scope == main_scope || scope == local_scope || scope.starts_with("tag-")) return false;
  if (retention.untrusted_age) return is_older_than(made, *retention.untrusted_age);
  return (retention.age || retention.last) && is_short_lived(scope) &&
         is_older_than(made, std::chrono::days(7));
}

std::vector<const SurveyedRoot*> find_expired(const std::vector<SurveyedRoot>& roots,
                                              const std::vector<StoredObject>& listed_run_starts,
                                              const Retention& retention) {
  std::map<Key, Timestamp> run_starts;
  for (const StoredObject& start : listed_run_starts) run_starts.emplace(start.key, start.modified);
  std::vector<const SurveyedRoot*> expired;
  std::map<std::pair<std::string_view, std::string>, std::vector<const SurveyedRoot*>> by_name;
  for (const SurveyedRoot& root : roots) {
    const std::string author = root.address.scope == local_scope ? root.header.writer.author : "";
    if (root.header.state == RootState::committed)
      by_name[{parent_of(root.object.key), author}].push_back(&root);
    if (root.header.state == RootState::pending && is_older_than(root.object.modified, retention.grace))
      expired.push_back(&root);
  }
  for (const auto& [name, versions] : by_name)
    NameRetention(versions, run_starts, retention).find_expired(expired);
  return expired;
}

}  // namespace tonnage::store::gc
