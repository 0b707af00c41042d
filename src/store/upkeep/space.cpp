#include "store/upkeep/space.hpp"

#include <mutex>

#include "base/text.hpp"
#include "store/format/document.hpp"
#include "store/protocol/inventory.hpp"

namespace tonnage::store {
namespace {

struct ScopeObjects {
  std::uint64_t bytes = 0;
  std::uint64_t pack_bytes = 0;
  std::vector<gc::StoredObject> roots;
};

struct ChunkUse {
  std::uint32_t footprint = 0;
  std::uint32_t last_group = 0;  // counted from 1, so that 0 means unused
  bool is_shared = false;
};

class SpaceMeter {
public:
  explicit SpaceMeter(const Store& store) : store_(store) {}

  Space measure(const std::function<std::string(const StoredVersion&)>& group_of) && {
    list_scopes();
    std::uint64_t pack_bytes = 0;
    for (const auto& [scope, objects] : scopes_) {
      if (!read_roots(scope, objects.roots)) continue;
      space_.scopes.push_back(scope);
      space_.stored_bytes += objects.bytes;
      pack_bytes += objects.pack_bytes;
    }
    read_tables();
    std::map<std::string, std::vector<const gc::SurveyedRoot*>> by_group;
    for (const gc::SurveyedRoot& root : roots_)
      by_group[group_of({root.address, root.header})].push_back(&root);
    for (const auto& [name, roots] : by_group) add_group(name, roots);

    std::uint64_t used_bytes = 0;
    for (const auto& [key, chunks] : chunks_) {
      used_bytes += pack_footer_size;
      for (const ChunkUse& use : chunks) {
        if (use.last_group != 0) used_bytes += use.footprint;
        if (use.last_group != 0 && !use.is_shared)
          space_.groups[use.last_group - 1].unique_bytes += use.footprint;
      }
    }
    space_.unused_bytes = pack_bytes - std::min(pack_bytes, used_bytes);
    std::ranges::stable_sort(space_.groups, std::greater(), &GroupSpace::stored_bytes);
    return std::move(space_);
  }

private:
  void list(const std::string& prefix) {
    std::map<std::string, ScopeObjects> listed;
    store_.backend().list(prefix, [&](const backend::ObjectInfo& object) {
      const auto parsed = keys::parse(object.key);
      if (!parsed) return true;
      ScopeObjects& scope = listed[parsed->scope];
      scope.bytes += object.size;
      if (parsed->kind == Kind::pack) scope.pack_bytes += object.size;
      if (parsed->kind == Kind::root) scope.roots.push_back({object, *parsed});
      return true;
    });
    scopes_.merge(listed);
  }

  void list_scopes() {
    list(keys::scope_prefix(main_scope));
    try {
      list(std::string(keys::untrusted_scopes));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unreachable) throw;
      space_.omissions.push_back(fmt::format("other scopes are not counted: {}", error.what()));
      if (store_.scope() != main_scope) list(keys::scope_prefix(store_.scope()));
    }
  }

  // Returns whether the scope may be read.
  bool read_roots(const std::string& scope, const std::vector<gc::StoredObject>& objects) {
    const std::size_t earlier_count = roots_.size();
    try {
      store_.in_parallel(objects.size(), [&](std::size_t i) {
        const auto root = or_omit([&] {
          auto found = read_any_root(store_, scope, objects[i].key);
          if (found) require_supported(found->header);
          return found;
        });
        if (!root || root->header.state != RootState::committed) return;
        gc::SurveyedRoot surveyed = gc::survey_root(objects[i], *root);
        const std::scoped_lock lock(mutex_);
        roots_.push_back(std::move(surveyed));
      });
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unreachable || scope == main_scope) throw;
      roots_.resize(earlier_count);
      space_.omissions.push_back(fmt::format("the scope {} is not counted: {}", scope, error.what()));
      return false;
    }
  }

  // Main's own references to its packs come first, since another scope's may say anything.
  void read_tables() {
    std::vector<std::pair<const PackRef*, std::vector<ChunkUse>*>> packs;
    for (const bool of_main : {true, false}) {
      for (const gc::SurveyedRoot& root : roots_) {
        if ((root.address.scope == main_scope) != of_main) continue;
        for (const PackRef& pack : root.packs) {
          if (const auto [chunks, is_new] = chunks_.try_emplace(pack.key()); is_new)
            packs.emplace_back(&pack, &chunks->second);
        }
      }
    }
    store_.in_parallel(packs.size(), [&](std::size_t i) {
      const auto table = or_omit([&] { return read_pack_table(store_, *packs[i].first); });
      for (const StoredChunk& stored : table.value_or(PackTable()))
        packs[i].second->push_back({stored.footprint()});
    });
  }

  void add_group(const std::string& name, const std::vector<const gc::SurveyedRoot*>& roots) {
    GroupSpace& group = space_.groups.emplace_back(GroupSpace{name, roots.size()});
    const auto number = static_cast<std::uint32_t>(space_.groups.size());
    for (const gc::SurveyedRoot* root : roots) {
      group.bytes += root->header.bytes;
      for (const ChunkRange& range : root->ranges) {
        std::vector<ChunkUse>& chunks = chunks_.at(root->packs[range.pack].key());
        for (std::size_t i = range.first; i < std::min<std::size_t>(range.end(), chunks.size()); ++i) {
          if (chunks[i].last_group == number) continue;
          chunks[i].is_shared = chunks[i].last_group != 0;
          chunks[i].last_group = number;
          group.stored_bytes += chunks[i].footprint;
        }
      }
    }
  }

  template <typename Read>
  auto or_omit(const Read& read) -> decltype(read()) {
    try {
      return read();
    } catch (const Error& error) {
      if (!is_unreadable(error)) throw;
      const std::scoped_lock lock(mutex_);
      space_.omissions.push_back(fmt::format("something is not counted: {}", error.what()));
      return {};
    }
  }

  const Store& store_;
  std::mutex mutex_;
  std::map<std::string, ScopeObjects> scopes_;
  std::vector<gc::SurveyedRoot> roots_;
  std::map<Key, std::vector<ChunkUse>> chunks_;  // by pack
  Space space_;
};

}  // namespace

Space measure_space(const Store& store, const std::function<std::string(const StoredVersion&)>& group_of) {
  return SpaceMeter(store).measure(group_of);
}

}  // namespace tonnage::store
