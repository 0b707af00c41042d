#include "store/protocol/catalog.hpp"

#include <algorithm>
#include <atomic>
#include <map>

#include "base/text.hpp"
#include "store/format/document.hpp"
#include "store/protocol/heads.hpp"

namespace tonnage::store {
namespace {

// Returns whether to go on.
using KeyVisitor = std::function<bool(const Key&)>;

// Visits the keys of one name's roots in order.
using KeyLister = std::function<void(const KeyVisitor&)>;

bool is_root_of(const Key& key, const std::optional<std::string>& run) {
  const std::string id = keys::id_of(key);
  return keys::is_id(id) && (!run || is_root_of_run(id, *run));
}

// Reads roots a run at a time, and notices when a listing has gone out of date.
class RootReader {
public:
  // With a `run`, only that run's roots are read. With `damage`, only headers are read, and each damaged one
  // is reported there.
  RootReader(const Store& store, std::optional<std::string> run, std::vector<std::string>* damage = nullptr)
      : store_(store), run_(std::move(run)), damage_(damage) {}

  // One run may store a name thousands of times. If `is_enough` holds for one of its newest versions, the
  // older ones cannot change the choice, and are not read.
  void stop_reading_a_run_at(std::function<bool(const StoredVersion&)> is_enough) {
    is_enough_ = std::move(is_enough);
  }

  // Returns whether the visitor has seen all that it needs.
  bool walk(const std::string& scope, const KeyLister& list, const RunVisitor& visit) {
    constexpr std::size_t newest_count = 16;
    bool is_done = false;
    std::vector<Key> listed;
    std::size_t read_count = 0;
    RunVersions versions;
    const auto read_listed = [&] {
      std::ranges::move(
          read_roots(scope, std::span(listed).subspan(std::exchange(read_count, listed.size()))),
          std::back_inserter(versions));
    };
    const auto end_run = [&] {
      read_listed();
      listed.clear();
      read_count = 0;
      if (!versions.empty()) is_done = !visit(std::exchange(versions, {})) || run_;
      return !is_done;
    };
    list([&](const Key& key) {
      if (!is_root_of(key, run_)) return true;
      const bool starts_a_run =
          !run_ && !listed.empty() && !is_same_run(keys::id_of(listed[0]), keys::id_of(key));
      if (starts_a_run && !end_run()) return false;
      listed.push_back(key);
      if (listed.size() != newest_count || !is_enough_) return true;
      read_listed();
      return std::ranges::none_of(variants_of(versions), is_enough_);
    });
    end_run();
    return is_done;
  }

  // Walks the roots that the RootList at `list_key` names, and then all the others if `search` says so.
  void walk_name(const std::string& scope, const std::string& name, const std::optional<Key>& list_key,
                 Search search, const RunVisitor& visit) {
    std::set<Key> named;
    bool is_absent = false;
    const auto read_list = [&] {
      auto found = list_key ? read_document<RootList>(store_, *list_key) : std::nullopt;
      is_absent = !found;
      return found;
    };
    // On a web server no listing can stand in for a damaged head.
    const auto list = store_.is_published() ? read_list() : if_readable(read_list);
    for (const std::string& id : list.value_or(RootList()).roots) {
      if (keys::is_id(id) && named.size() < max_roots_in_head)
        named.insert(RootAddress{scope, name, id}.key());
    }
    is_reading_a_list_ = true;
    // A search that has passed a few runs, such as one for a commit, is likely to pass many more.
    constexpr int runs_read_singly = 3;
    int passed_runs = 0;
    const auto visit_or_read_ahead = [&](const RunVersions& run) {
      if (!visit(run)) return false;
      if (++passed_runs == runs_read_singly)
        read_ahead({named.upper_bound(run.back().address.key()), named.end()});
      return true;
    };
    const bool is_done = walk(
        scope, [&](const KeyVisitor& visit_key) { std::ranges::all_of(named, visit_key); },
        visit_or_read_ahead);
    ahead_.clear();
    is_reading_a_list_ = false;
    const auto list_others = [&](const KeyVisitor& visit_key) {
      store_.backend().list(
          keys::of(Kind::root, scope, {name}),
          [&](const auto& object) { return named.contains(object.key) || visit_key(object.key); },
          run_ ? 1000 : named.size() + 8);
    };
    // Only in main does a missing head prove that a name has no versions. A web server has to be believed.
    const bool is_complete =
        list ? list->floor.empty()
             : is_absent && (scope == main_scope || store_.is_published()) && !store_.is_migrating();
    const bool may_list =
        !list_key || search == Search::thorough || (search == Search::quick && !is_complete);
    if (!is_done && may_list) walk(scope, list_others, visit);
  }

  // Makes the choice, again while the roots change under it.
  FoundVersion choose(const VersionQuery& wanted, const std::vector<std::string>& scopes,
                      const RunWalker& walker) {
    FoundVersion found;
    relist_until_consistent([&] {
      found = {choose_version(wanted, scopes, walker)};
      if (found.version) found.root = take_root(found.version->address);
      if (found.version && !found.root) found = {};
      // The root was read twice, and a server that lies could have given two answers.
      if (found.root && found.root->header.digest != found.version->header.digest)
        throw Error(ErrorKind::damaged, "{} now lists other files", found.root->address.key());
      return end_pass(found.has_run());
    });
    // Of an unsupported root only the header was understood.
    if (found.root && !found.root->header.is_supported())
      found.version->header = std::exchange(found.root, std::nullopt)->header;
    return found;
  }

  // Empty if it is no longer committed.
  std::optional<Root> take_root(const RootAddress& address) {
    auto root = last_ && last_->address.key() == address.key()
                    ? std::move(last_)
                    : read_any_root(store_, address.scope, address.key());
    if (root && root->header.may_be_committed()) return root;
    met_absent_ = true;
    return std::nullopt;
  }

  [[nodiscard]] bool met_absent() const { return met_absent_; }

  // Ends a pass over the roots, and returns whether its result can be trusted. A listed version may have been
  // retired in favour of one that came after the listing. A second pass that skips the same roots rules that
  // out.
  bool end_pass(bool found) {
    const bool is_settled = !met_absent_ && ((found && !met_retired_) || skipped_ == skipped_before_);
    skipped_before_ = std::exchange(skipped_, {});
    met_absent_ = met_retired_ = false;
    last_.reset();
    return is_settled;
  }

private:
  void read_ahead(const std::vector<Key>& listed) {
    std::vector<std::optional<RootHeader>> headers(listed.size());
    store_.in_parallel(listed.size(), [&](std::size_t i) {
      headers[i] = if_readable([&] { return read_root_header(store_, listed[i]); });
    });
    for (std::size_t i = 0; i < listed.size(); ++i) {
      if (headers[i]) ahead_.emplace(listed[i], *std::move(headers[i]));
    }
  }

  RunVersions read_roots(const std::string& scope, std::span<const Key> listed) {
    std::vector<std::optional<RootHeader>> headers(listed.size());
    std::vector<std::string> errors(listed.size());
    store_.in_parallel(listed.size(), [&](std::size_t i) {
      if (ahead_.contains(listed[i])) {
        headers[i] = ahead_.at(listed[i]);
        return;
      }
      try {
        // A run's first root is nearly always the one that is wanted whole.
        const bool is_read_whole = i == 0 && damage_ == nullptr;
        auto root = is_read_whole ? read_any_root(store_, scope, listed[i]) : std::nullopt;
        if (!is_read_whole) headers[i] = read_root_header(store_, listed[i]);
        if (root) headers[i] = last_.emplace(*std::move(root)).header;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::damaged || damage_ == nullptr) throw;
        errors[i] = error.what();
      }
    });
    RunVersions versions;
    for (std::size_t i = 0; i < listed.size(); ++i) {
      if (!errors[i].empty()) {
        damage_->push_back(errors[i]);
      } else if (!headers[i] && !is_reading_a_list_) {
        met_absent_ = true;
      } else if (!headers[i]) {
        met_retired_ = true;
        skipped_.push_back(listed[i]);
      } else if (headers[i]->may_be_committed()) {
        versions.push_back({{scope, headers[i]->name, keys::id_of(listed[i])}, *headers[i]});
      } else {
        met_retired_ = met_retired_ || headers[i]->state == RootState::aborted;
        skipped_.push_back(listed[i]);
      }
    }
    return versions;
  }

  const Store& store_;
  const std::optional<std::string> run_;
  std::vector<std::string>* damage_;
  std::function<bool(const StoredVersion&)> is_enough_;
  std::optional<Root> last_;
  std::map<Key, RootHeader> ahead_;
  std::vector<Key> skipped_;
  std::vector<Key> skipped_before_;
  bool is_reading_a_list_ = false;  // a RootList, unlike a listing, may name a removed root for a long time
  bool met_absent_ = false;
  bool met_retired_ = false;
};

// Calls `pick` on the roots of each name, and joins what it returns.
Listing list_by_name(const Store& store, const std::optional<std::string>& run,
                     const std::function<std::vector<StoredVersion>(const RunWalker&)>& pick) {
  using KeysByScope = std::map<std::string, std::vector<Key>>;
  std::vector<Listing> parts;
  relist_until_consistent([&] {
    std::map<std::string, KeysByScope> by_name;
    for (const std::string& scope : store.readable_scopes()) {
      for (Key& key : list_keys(store, keys::of(Kind::root, scope))) {
        if (is_root_of(key, run)) by_name[keys::id_of(parent_of(key))][scope].push_back(key);
      }
    }
    std::vector<KeysByScope> names;
    names.reserve(by_name.size());
    for (auto& [name, listed] : by_name) names.push_back(std::move(listed));
    parts.assign(names.size(), {});
    std::atomic<bool> consistent = true;
    store.in_parallel(names.size(), [&](std::size_t i) {
      RootReader reader(store, run, &parts[i].damage);
      parts[i].artifacts = pick([&](const std::string& scope, const RunVisitor& visit) {
        const auto list = [&](const KeyVisitor& visit_key) {
          std::ranges::all_of(names[i][scope], visit_key);
        };
        reader.walk(scope, list, visit);
      });
      if (reader.met_absent()) consistent = false;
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

}  // namespace

FoundVersion find_version(const Store& store, const std::string& name, const VersionQuery& wanted,
                          std::vector<std::string> scopes, Search search) {
  if (scopes.empty()) scopes = store.readable_scopes();
  if (store.is_published()) search = search == Search::thorough ? Search::quick : Search::guess;
  RootReader reader(store, wanted.run);
  reader.stop_reading_a_run_at([&](const StoredVersion& version) {
    const Identity& writer = version.header.writer;
    return writer.runner == wanted.reader.runner && version.header.is_good() && wanted.considers(version) &&
           (version.address.scope != local_scope || writer.author == wanted.reader.author);
  });
  return reader.choose(wanted, scopes, [&](const std::string& scope, const RunVisitor& visit) {
    // Listing a directory is as quick as reading a head, and stays right when files are copied into the
    // store.
    const bool uses_head = store.has_heads() && !store.backend().capabilities().is_local;
    const auto head = uses_head ? std::optional(keys::of(Kind::head, scope, {name})) : std::nullopt;
    reader.walk_name(scope, name, head, search, visit);
  });
}

FoundVersion find_listed_version(const Store& store, const std::string& scope, const std::string& name,
                                 const Key& list_key, const VersionQuery& wanted) {
  RootReader reader(store, std::nullopt);
  return reader.choose(wanted, {scope}, [&](const std::string& /*scope*/, const RunVisitor& visit) {
    reader.walk_name(scope, name, list_key, Search::guess, visit);
  });
}

FoundVersion find_by_digest(const Store& store, const std::string& name, const std::string& digits,
                            std::vector<std::string> scopes) {
  const VersionQuery wanted{
      .admits = [&](const StoredVersion& version) { return version.header.digest.starts_with(digits); },
      .with_promoted = true};
  // Main comes first, because another scope could make files whose digest starts with the same few digits.
  std::ranges::reverse(scopes);
  for (const std::string& scope : scopes) {
    FoundVersion found = find_listed_version(store, scope, name, digest_key(scope, name, digits), wanted);
    if (!found.has_run()) found = find_version(store, name, wanted, {scope});
    if (found.has_run()) return found;
  }
  return {};
}

FoundVersion find_previous(const Store& store, const Root& root, const Identity& reader) {
  const auto is_earlier = [&](const StoredVersion& version) {
    const RootAddress& other = version.address;
    return other.scope != root.address.scope ||
           (other.id > root.address.id && !is_same_run(other.id, root.address.id));
  };
  return find_version(store.as_scope(root.address.scope), root.header.name,
                      {.reader = reader, .admits = is_earlier});
}

std::set<std::string> find_other_scopes(const Store& store, const std::string& name) {
  constexpr std::size_t max_keys = 5000;
  std::set<std::string> scopes;
  best_effort([&] {
    for (const Key& key : list_keys(store, std::string(keys::untrusted_scopes), max_keys)) {
      const std::string scope(split(key, '/')[1]);
      if (key.starts_with(keys::of(Kind::root, scope, {name})) &&
          !key.starts_with(keys::scope_prefix(store.scope())))
        scopes.insert(scope);
    }
  });
  return scopes;
}

std::set<std::string> find_current_versions(const Store& store, const std::string& name) {
  RootReader reader(store, std::nullopt);
  std::set<std::string> ids;
  relist_until_consistent([&] {
    ids = find_current_versions(store.scope(), [&](const std::string& scope, const RunVisitor& visit) {
      reader.walk_name(scope, name, std::nullopt, Search::thorough, visit);
    });
    return reader.end_pass(!ids.empty());
  });
  return ids;
}

void to_json(Json& json, const StoredVersion& version) {
  const RootHeader& header = version.header;
  json = {{"name", header.name},        {"scope", version.address.scope},
          {"bytes", header.bytes},      {"files", header.files},
          {"digest", header.digest},    {"pinned", header.pinned},
          {"tags", header.tag_names()}, {"expires", header.expires},
          {"status", header.status()},  {"promoted_from", header.promoted_from}};
  json.update(header.writer);
  json.update(header.provenance);
}

Listing list_all_versions(const Store& store, const std::optional<std::string>& run) {
  return list_by_name(store, run, [&](const RunWalker& walk) {
    std::vector<StoredVersion> all;
    for (const std::string& scope : store.readable_scopes()) {
      walk(scope, [&](const RunVersions& versions) {
        all.insert(all.end(), versions.begin(), versions.end());
        return true;
      });
    }
    return all;
  });
}

Listing list_chosen_versions(const Store& store, const VersionQuery& wanted) {
  return list_by_name(store, wanted.run, [&](const RunWalker& walk) {
    Choice choice = choose_version(wanted, store.readable_scopes(), walk);
    if (!choice.has_run())
      choice = choose_version({wanted.reader, wanted.run, wanted.only_good, wanted.admits, true},
                              store.readable_scopes(), walk);
    return choice.version ? std::vector{*choice.version} : choice.variants;
  });
}

}  // namespace tonnage::store
