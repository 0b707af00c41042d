#include "store/upkeep/verify.hpp"

#include <map>
#include <numeric>

#include "store/format/document.hpp"
#include "store/protocol/damage_notes.hpp"
#include "store/protocol/heads.hpp"
#include "store/read/chunk_reader.hpp"

namespace tonnage::store {
namespace {

struct CheckedPack {
  PackTable table;
  std::string problem;                              // with the whole pack
  std::optional<Error> unsupported;                 // it has a chunk of a later version
  std::map<std::uint32_t, std::string> bad_chunks;  // by index

  [[nodiscard]] bool is_intact() const { return problem.empty() && bad_chunks.empty(); }
};

// One damaged chunk must not hide the state of the others, since versions use different ones. Returns
// false if the pack is absent.
bool check_chunks(const Store& store, const PackRef& pack, CheckedPack& checked) {
  constexpr std::size_t max_bad_chunks = 16;
  std::vector<std::uint32_t> rest(checked.table.size());
  std::iota(rest.begin(), rest.end(), 0);
  while (!rest.empty()) {
    std::ptrdiff_t good = 0;
    try {
      return read_pack_chunks(store, pack, checked.table, rest, [&](std::uint32_t, Bytes) { ++good; });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::damaged || checked.bad_chunks.size() == max_bad_chunks) throw;
      checked.bad_chunks[rest[good]] = error.what();
      rest.erase(rest.begin(), rest.begin() + good + 1);
    }
  }
  return true;
}

CheckedPack check_pack(const Store& store, const PackRef& pack, Depth depth) {
  CheckedPack checked;
  try {
    const auto found = store.backend().stat(pack.key());
    if (found && found->size != pack.size) {
      throw Error(ErrorKind::damaged, "{} is damaged: it has {} bytes, not {}", pack.key(), found->size,
                  pack.size);
    }
    const auto table = read_pack_table(store, pack);
    if (table) checked.table = *table;
    if (!table || (depth == Depth::full && !check_chunks(store, pack, checked)))
      checked.problem = pack.key() + " is missing";
  } catch (const Error& error) {
    if (!is_unreadable(error)) throw;
    if (error.kind() == ErrorKind::damaged) checked.problem = error.what();
    if (error.kind() == ErrorKind::unsupported) checked.unsupported = error;
  }
  if (!checked.problem.empty()) note_damaged_pack(store, pack.key());
  return checked;
}

// Restoring objects from a backup can leave a head that hides a version.
std::vector<VersionProblem> find_hidden_versions(const Store& store,
                                                 const std::vector<StoredVersion>& versions) {
  if (!store.has_heads()) return {};
  std::vector<VersionProblem> hidden;
  Key key;
  std::optional<RootList> head;
  for (const StoredVersion& version : versions) {
    const RootAddress& address = version.address;
    if (const Key next = keys::of(Kind::head, address.scope, {address.name});
        std::exchange(key, next) != next)
      head = if_readable([&] { return read_document<RootList>(store, key); });
    // The version may have been collected since it was listed.
    if (head && is_missing_from(*head, address.id) && store.backend().stat(address.key()))
      hidden.push_back({version, key + " does not list it; `tonnage gc` corrects that"});
  }
  return hidden;
}

class Verifier {
public:
  Verifier(const Store& store, Depth depth) : store_(store), depth_(depth), noted_(read_damage_notes(store)) {
    if (store.scope() == main_scope) noted_.merge(list_untrusted_damage_notes(store));
  }

  // Empty when the version is sound, or has been removed.
  std::string find_problem(const RootAddress& address) {
    std::optional<std::uint64_t> checked_revision;
    std::string problem;
    try {
      // A pack may be missing only because a collector has moved the version to others.
      for (auto root = read_root(store_, address); root && root->header.state == RootState::committed;
           root = read_root(store_, address)) {
        if (std::exchange(checked_revision, root->header.revision) == root->header.revision) return problem;
        root->tree.prune_packs();
        problem = check_tree(root->tree);
        if (problem.empty()) break;
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::damaged) throw;
      return error.what();
    }
    return "";
  }

private:
  std::string check_tree(const Tree& tree) {
    std::vector<std::pair<const PackRef*, CheckedPack*>> unchecked;
    std::vector<const CheckedPack*> packs;
    for (const PackRef& pack : tree.packs) {
      const auto [place, is_new] = packs_.try_emplace({pack.key(), pack.table_digest});
      if (is_new) unchecked.emplace_back(&pack, &place->second);
      packs.push_back(&place->second);
    }
    store_.in_parallel(unchecked.size(), [&](std::size_t i) {
      const auto [pack, checked] = unchecked[i];
      const bool is_noted = noted_.contains(pack->id);
      *checked = check_pack(store_, *pack, is_noted ? Depth::full : depth_);
      if (is_noted && checked->is_intact()) remove_damage_note(store_, pack->id);
    });

    std::vector<PackTable> tables;
    for (const CheckedPack* pack : packs) {
      if (!pack->problem.empty()) return pack->problem;
      if (pack->unsupported) throw Error(*pack->unsupported);
      tables.push_back(pack->table);
    }
    const Contents contents(tree, std::move(tables));
    std::string problem;
    for_each_chunk_range(contents.tree(), [&](const ChunkRange& range) {
      const auto& bad_chunks = packs[range.pack]->bad_chunks;
      const auto bad = bad_chunks.lower_bound(range.first);
      if (problem.empty() && bad != bad_chunks.end() && bad->first < range.end()) problem = bad->second;
    });
    return problem;
  }

  const Store& store_;
  Depth depth_;
  std::set<std::string> noted_;  // packs in which damage was found before, which are always read whole
  std::map<std::pair<Key, chunk::Digest>, CheckedPack> packs_;
};

}  // namespace

bool is_intact(const Store& store, const PackRef& pack) {
  return check_pack(store, pack, Depth::full).is_intact();
}

Verified verify(const Store& store, const std::vector<StoredVersion>& artifacts, Depth depth,
                const ProgressHandler& on_progress) {
  std::uint64_t total = 0;
  std::uint64_t done = 0;
  for (const StoredVersion& artifact : artifacts) total += artifact.header.bytes;
  Verifier verifier(store, depth);
  Verified verified{.versions = artifacts.size()};
  const auto check_versions = [&] {
    for (const StoredVersion& artifact : artifacts) {
      try {
        if (std::string problem = verifier.find_problem(artifact.address); !problem.empty())
          verified.damaged.push_back({artifact, std::move(problem)});
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::unsupported) throw;
        verified.unsupported.push_back({artifact, error.what()});
      }
      on_progress(done += artifact.header.bytes, total);
    }
  };
  std::vector<VersionProblem> hidden;
  store.in_parallel({check_versions, [&] { hidden = find_hidden_versions(store, artifacts); }});
  verified.damaged.insert(verified.damaged.end(), hidden.begin(), hidden.end());
  return verified;
}

}  // namespace tonnage::store
