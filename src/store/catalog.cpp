#include "store/catalog.hpp"

#include <algorithm>
#include <map>

#include "store/document.hpp"
#include "store/runs.hpp"

namespace tonnage::store {
namespace {

// The first committed root whose id starts with `prefix` and contains `mark`.
std::optional<Root> first_committed(const Store& store, const std::string& scope, const std::string& name,
                                    const std::string& prefix, const std::string& mark,
                                    const RootFilter& accepts) {
  std::optional<Root> found;
  std::vector<std::string> passed_over;
  with_relisting([&] {
    const std::vector<std::string> passed_over_before = std::exchange(passed_over, {});
    bool all_present = true;
    const auto try_next = [&](const backend::ObjectInfo& object) {
      const std::string id = keys::id_of(object.key);
      if (!keys::is_id(id) || id.find(mark) == std::string::npos) return true;
      found = read_root(store, {scope, name, id});
      all_present = all_present && found;
      if (found && found->header.state == RootState::committed && accepts(found->header)) return false;
      found.reset();
      passed_over.push_back(id);
      return true;
    };
    store.backend().list(keys::roots(scope, name) + prefix, try_next,
                         mark.empty() || !prefix.empty() ? 8 : 1000);
    // What was listed may have been retired since, in favour of a version that came after the listing.
    return all_present && (found || passed_over == passed_over_before);
  });
  return found;
}

std::optional<Root> find_in_run(const Store& store, const std::string& scope, const std::string& name,
                                const std::string& run, const RootFilter& accepts) {
  if (const auto start = read_run_start(store, scope, run)) {
    if (auto root = first_committed(store, scope, name, root_id_prefix(run, start->began), "", accepts))
      return root;
  }
  // The note of when the run began may have expired, or have been raced on a store without conditions.
  return first_committed(store, scope, name, "", root_id_run_mark(run), accepts);
}

bool any_version(const RootHeader& /*header*/) {
  return true;
}

struct Candidate {
  std::string scope;
  Key key;
};

// One group for each name, with the latest first.
std::vector<std::vector<Candidate>> group_roots(const Store& store, const std::optional<std::string>& run) {
  const std::string mark = run ? root_id_run_mark(*run) : "";
  std::map<std::string, std::vector<Candidate>> by_name;
  for (const std::string& scope : store.readable_scopes()) {
    for (Key& key : list_keys(store, keys::roots(scope))) {
      if (!keys::is_id(keys::id_of(key)) || keys::id_of(key).find(mark) == std::string::npos) continue;
      by_name[keys::id_of(parent_of(key))].push_back({scope, key});
    }
  }
  std::vector<std::vector<Candidate>> groups;
  groups.reserve(by_name.size());
  for (auto& [name, group] : by_name) groups.push_back(std::move(group));
  return groups;
}

// Returns whether every root that it needed was there.
bool read_group(const Store& store, const std::vector<Candidate>& group, Versions versions,
                Listing& listing) {
  bool consistent = true;
  for (const auto& [scope, key] : group) {
    try {
      const auto header = read_root_header(store, key);
      consistent = consistent && header;
      if (!header || header->state != RootState::committed) continue;
      listing.artifacts.push_back({{scope, header->name, keys::id_of(key)}, *header});
      if (versions == Versions::latest) break;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::damaged) throw;
      listing.damage.emplace_back(error.what());
    }
  }
  return consistent;
}

}  // namespace

std::optional<Root> find_latest_in_scope(const Store& store, const std::string& scope,
                                         const std::string& name) {
  return first_committed(store, scope, name, "", "", any_version);
}

std::optional<Root> find_latest(const Store& store, const std::string& name,
                                const std::optional<std::string>& run) {
  return find_latest_where(store, name, run, any_version);
}

std::optional<Root> find_latest_where(const Store& store, const std::string& name,
                                      const std::optional<std::string>& run, const RootFilter& accepts) {
  for (const std::string& scope : store.readable_scopes()) {
    auto root = run ? find_in_run(store, scope, name, *run, accepts)
                    : first_committed(store, scope, name, "", "", accepts);
    if (root) return root;
  }
  return std::nullopt;
}

std::optional<Root> find_previous(const Store& store, const Root& root) {
  const Provenance& own = root.header.provenance;
  const auto is_earlier = [&](const RootHeader& header) {
    return header.provenance.run_began < own.run_began;
  };
  auto previous = first_committed(store, root.address.scope, root.header.name, "", "", is_earlier);
  if (previous || root.address.scope == main_scope) return previous;
  return find_latest_in_scope(store, std::string(main_scope), root.header.name);
}

void to_json(Json& json, const ListedArtifact& artifact) {
  const RootHeader& header = artifact.header;
  json = {{"name", header.name},      {"scope", artifact.address.scope}, {"bytes", header.bytes},
          {"files", header.files},    {"digest", header.digest},         {"pinned", header.pinned},
          {"expires", header.expires}};
  json.update(header.provenance);
}

Listing list_artifacts(const Store& store, Versions versions, const std::optional<std::string>& run) {
  std::vector<Listing> parts;
  with_relisting([&] {
    const auto groups = group_roots(store, run);
    parts.assign(groups.size(), {});
    std::atomic<bool> consistent = true;
    parallel_for(groups.size(), store.backend().concurrency(), [&](std::size_t i) {
      if (!read_group(store, groups[i], versions, parts[i])) consistent = false;
    });
    return consistent.load();
  });
  Listing listing;
  for (Listing& part : parts) {
    std::ranges::move(part.artifacts, std::back_inserter(listing.artifacts));
    std::ranges::move(part.damage, std::back_inserter(listing.damage));
  }
  std::ranges::stable_sort(listing.artifacts, {}, [](const auto& a) -> auto& { return a.header.name; });
  return listing;
}

}  // namespace tonnage::store
