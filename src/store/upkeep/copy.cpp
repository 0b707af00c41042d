#include "store/upkeep/copy.hpp"

#include "base/text.hpp"
#include "os/signals.hpp"
#include "store/format/document.hpp"
#include "store/protocol/commit.hpp"
#include "store/protocol/versions.hpp"
#include "store/upkeep/repack.hpp"
#include "store/write/push.hpp"

namespace tonnage::store {
namespace {

void drop_provisional_claims(const Store& target, const std::vector<CopiedVersion>& copies) {
  for (const CopiedVersion& copy : copies) {
    if (copy.version.header.tags.empty()) continue;
    change_version(target, copy.version.address, [](Root& root) {
      std::erase_if(root.header.tags, std::mem_fn(&TagClaim::is_provisional));
    });
  }
}

class Copier {
public:
  Copier(const Store& source, const Store& target, const ProgressHandler& on_progress)
      : source_(source), target_(target), on_progress_(on_progress) {}

  // `edit` makes the copy's header from the original's. Throws ErrorKind::not_found if the original is gone.
  CopiedVersion copy(const RootAddress& address, const std::function<void(RootHeader&)>& edit) {
    const auto root = read_root(source_, address);
    if (!root || root->header.state != RootState::committed)
      throw Error(ErrorKind::not_found, "that version of {} has just been removed", quote(address.name));
    RootHeader header = root->header;
    header.tags.clear();
    edit(header);
    const std::uint64_t written = written_part_of(address.id);
    const std::optional<Root> earlier = adopt_earlier_copy(header, written);
    if (earlier && is_sound(earlier->tree.packs)) return {{earlier->address, earlier->header}, true};

    // Within one store, a version of another scope mostly uses main's packs already.
    if (&source_.backend() == &target_.backend())
      std::ranges::copy_if(root->tree.packs, std::back_inserter(likely_packs_),
                           [](const PackRef& pack) { return pack.scope == main_scope; });
    const ChunkReader reader(source_, *root, [](const Root& current) { return current.tree; });
    const auto write_chunks = [&](ChunkIndex& index, const auto& prepare_index, const auto& on_stored) {
      prepare_index();
      return repack(reader, target_, index, on_stored, on_progress_);
    };
    header.bytes = root->tree.total_size();
    const Pushed pushed =
        add_version(target_, {header, header.bytes, write_chunks, {}, written, likely_packs_});
    likely_packs_ = pushed.tree.packs;
    if (!earlier) return {{pushed.root, header}, false, pushed.new_bytes};
    mend(earlier->address, pushed);
    return {{earlier->address, earlier->header}, false, pushed.new_bytes};
  }

private:
  // Versions share most of their packs, so each is looked at once.
  bool is_sound(std::vector<PackRef> packs) {
    std::erase_if(packs, [&](const PackRef& pack) { return sound_packs_.contains(pack.key()); });
    if (has_lost_packs(target_, packs)) return false;
    for (const PackRef& pack : packs) sound_packs_.insert(pack.key());
    return true;
  }

  // The earlier copy has the tags, so it takes the new one's packs, and the new one goes.
  void mend(const RootAddress& earlier, const Pushed& again) const {
    const auto damaged = read_root(target_, earlier);
    if (!damaged || damaged->header.state != RootState::committed ||
        !move_to_packs(target_, *damaged, again.tree))
      throw Error(ErrorKind::failed, "{} changed while it was being mended", earlier.key())
          .with_hint("run the command again");
    if (const auto spare = read_root(target_, again.root)) retire(target_, *spare, Retirement::expired);
  }

  // Finds a copy that is there already, and gives it what the original has gained since.
  [[nodiscard]] std::optional<Root> adopt_earlier_copy(const RootHeader& wanted,
                                                       std::uint64_t written) const {
    const std::string prefix =
        keys::of(Kind::root, target_.scope(), {wanted.name}) + root_id_prefix(wanted.provenance, written);
    for (const Key& key : list_keys(target_, prefix)) {
      const auto found = if_readable([&] { return read_root_header(target_, key); });
      if (!found || found->digest != wanted.digest) continue;
      Root copy;
      const auto update = [&](Root& root) {
        root.header.pinned = root.header.pinned || wanted.pinned;
        if (wanted.is_good()) root.header.failed_budget.clear();
        copy = root;
      };
      if (change_version(target_, {target_.scope(), wanted.name, keys::id_of(key)}, update)) return copy;
    }
    return std::nullopt;
  }

  const Store& source_;
  const Store& target_;
  const ProgressHandler& on_progress_;
  std::vector<PackRef> likely_packs_;  // those of the last copy
  std::set<Key> sound_packs_;
};

std::set<std::string> ids_of(const RunVersions& versions) {
  std::set<std::string> ids;
  for (const StoredVersion& version : versions) ids.insert(version.address.id);
  return ids;
}

struct SourceTag {
  Tag tag;
  std::set<std::string> ids;
};

// A tag that lacked one of its variants would give that variant's readers another kind of machine's files.
std::vector<SourceTag> find_whole_tags(const Store& source, const std::vector<StoredVersion>& versions) {
  std::set<std::pair<std::string, std::string>> claimed;
  for (const StoredVersion& version : versions) {
    for (const TagClaim& claim : version.header.tags) claimed.emplace(claim.tag, claim.author);
  }
  const RootAddress& first = versions.front().address;
  std::vector<SourceTag> tags;
  for (const auto& [text, author] : claimed) {
    const Tag tag{first.name, text, {.author = author}};
    const std::set<std::string> ids = ids_of(find_by_tag(source, tag, {first.scope}).variants);
    if (!ids.empty() && std::ranges::includes(ids_of(versions), ids)) tags.push_back({tag, ids});
  }
  return tags;
}

void copy_tag(const Store& target, const SourceTag& original,
              const std::map<std::string, StoredVersion>& copies_by_id, bool may_move) {
  RunVersions variants;
  for (const std::string& id : original.ids) {
    if (!copies_by_id.contains(id)) return;
    variants.push_back(copies_by_id.at(id));
  }
  const RunVersions tagged =
      if_readable([&] { return find_by_tag(target, original.tag, {target.scope()}).variants; });
  if (ids_of(tagged) != ids_of(variants)) set_tag(target, original.tag, variants, may_move);
}

}  // namespace

Copied copy_versions(const Store& source, std::vector<StoredVersion> versions, const Store& target,
                     bool may_move_tags, const ProgressHandler& on_progress) {
  // With the newest first, the target's readers never take an older one in between.
  std::ranges::sort(versions, {}, [](const StoredVersion& version) -> auto& { return version.address.id; });
  const std::vector<SourceTag> tags = find_whole_tags(source, versions);
  Copier copier(source, target, on_progress);
  Copied copied;
  std::map<std::string, StoredVersion> copies_by_id;
  for (const StoredVersion& version : versions) {
    const auto claim = [&](RootHeader& header) {
      for (const auto& [tag, ids] : tags) {
        if (ids.contains(version.address.id) && header.tags.empty())
          header.tags.push_back({std::string(TagClaim::provisional_id), tag.tag, tag.user.author});
      }
    };
    try {
      copies_by_id[version.address.id] =
          copied.versions.emplace_back(copier.copy(version.address, claim)).version;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::not_found) throw;
      copied.removed.push_back(version);
    }
  }
  for (const SourceTag& tag : tags) {
    try {
      copy_tag(target, tag, copies_by_id, may_move_tags);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::failed) throw;
      copied.refused_tags.push_back(error);
    }
  }
  drop_provisional_claims(target, copied.versions);
  for (CopiedVersion& copy : copied.versions)
    copy.version.header = read_root_header(target, copy.version.address.key()).value_or(copy.version.header);
  return copied;
}

std::vector<CopiedVersion> promote(const Store& store, const RunVersions& variants, const Tag& tag,
                                   bool may_move, const ProgressHandler& on_progress) {
  const auto is_copy = [&](const StoredVersion& tagged) {
    return std::ranges::any_of(variants, [&](const StoredVersion& one) {
      return one.header.digest == tagged.header.digest &&
             one.header.provenance.run == tagged.header.provenance.run;
    });
  };
  if (const RunVersions holder = may_move ? RunVersions() : find_by_tag(store, tag, {store.scope()}).variants;
      !std::ranges::all_of(holder, is_copy))
    throw tag_is_taken(tag, holder.front());

  const auto edit = [&](RootHeader& header) {
    // Orders are in microseconds, so this one is below that of any real run, whatever the other scope claims.
    header.provenance.run_order = 1 + header.provenance.order() / 1'000'000;
    header.promoted_from = variants.front().address.scope;
    header.pinned = false;
    header.tags = {{std::string(TagClaim::provisional_id), tag.tag}};
  };
  Copier copier(store, store, on_progress);
  std::vector<CopiedVersion> copies;
  RunVersions promoted;
  try {
    for (const StoredVersion& variant : variants)
      promoted.push_back(copies.emplace_back(copier.copy(variant.address, edit)).version);
    set_tag(store, tag, promoted, may_move);
  } catch (...) {
    // Nothing that no tag names may stay in main.
    const os::ShutdownGrace grace;
    best_effort([&] {
      drop_provisional_claims(store, copies);
      for (const CopiedVersion& copy : copies) {
        const auto root = copy.was_there ? std::nullopt : read_root(store, copy.version.address);
        if (root && !root->header.is_protected()) retire(store, *root, Retirement::forgotten);
      }
    });
    throw;
  }
  const os::ShutdownGrace grace;
  drop_provisional_claims(store, copies);
  return copies;
}

}  // namespace tonnage::store
