#include "store/protocol/tags.hpp"

#include "base/text.hpp"
#include "store/format/document.hpp"
#include "store/protocol/heads.hpp"
#include "store/protocol/versions.hpp"

namespace tonnage::store {
namespace {

std::string owner_in(const std::string& scope, const Tag& tag) {
  return scope == local_scope ? tag.user.author : "";
}

Key key_in(const std::string& scope, const Tag& tag) {
  return keys::of(Kind::tag, scope,
                  {tag.name, scope == local_scope ? dump({tag.user.author, tag.tag}) : tag.tag});
}

void release(const Store& store, const Tag& tag, const RootList& pointer) {
  const auto drop_claim = [&](Root& root) {
    std::erase_if(root.header.tags, [&](const TagClaim& claim) { return claim.id == pointer.claim; });
  };
  for (const std::string& id : pointer.roots) {
    if (keys::is_id(id))
      if_readable([&] { return change_version(store, {store.scope(), tag.name, id}, drop_claim); });
  }
}

}  // namespace

FoundVersion find_by_tag(const Store& store, const Tag& tag, const std::vector<std::string>& scopes) {
  for (const std::string& scope : scopes) {
    FoundVersion found = find_listed_version(store, scope, tag.name, key_in(scope, tag),
                                             {.reader = tag.user, .with_promoted = true});
    if (found.has_run()) return found;
    try {
      // A damaged tag must throw, so that another scope's tag of the same name is not taken for it.
      std::ignore = read_document<RootList>(store, key_in(scope, tag));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::damaged) throw;
      throw error.with_hint(
          "`tonnage list --all` shows which version had the tag, and `tonnage tag --force` sets it again");
    }
  }
  return {};
}

void set_tag(const Store& store, const Tag& tag, const RunVersions& variants, bool may_move) {
  if (store.format() != format_version) {
    throw Error(ErrorKind::failed, "{} has no tags until it is migrated to format {}", store.location(),
                format_version)
        .with_hint("the first write in the scope main does that, and so does `tonnage gc`");
  }
  const Key key = key_in(store.scope(), tag);
  RootList ours;
  for (const StoredVersion& variant : variants) ours.roots.push_back(variant.address.id);
  RootList replaced;
  update_document<RootList>(store, key, [&](RootList& pointer) {
    if (!ours.claim.empty() && pointer.claim == ours.claim) return;
    // Another tagger has come between this one's read and its write.
    if (!ours.claim.empty()) release(store, tag, ours);
    if (const FoundVersion holder = may_move || pointer.roots == ours.roots
                                        ? FoundVersion()
                                        : find_by_tag(store, tag, {store.scope()});
        holder.has_run()) {
      throw tag_is_taken(tag, holder.variants.front());
    }
    ours.claim = random_hex(8);
    for (const StoredVersion& variant : variants)
      protect_version(store, variant.address, [&](RootHeader& header) {
        header.tags.push_back({ours.claim, tag.tag, owner_in(store.scope(), tag)});
        if (dump(header).size() > max_header_size - kib)
          throw Error(ErrorKind::usage, "that version of {} has too many tags", quote(tag.name));
      });
    replaced = std::exchange(pointer, ours);
  });
  release(store, tag, replaced);
}

Error tag_is_taken(const Tag& tag, const StoredVersion& holder) {
  return Error(ErrorKind::failed, "the tag {} already names {} of run {}", quote(tag.tag), quote(tag.name),
               printable(holder.header.provenance.run))
      .with_hint("pass --force to move it");
}

bool remove_tag(const Store& store, const Tag& tag) {
  const auto is_its = [&](const TagClaim& claim) {
    return claim.tag == tag.tag && claim.author == owner_in(store.scope(), tag);
  };
  std::atomic<bool> was_there = store.backend().stat(key_in(store.scope(), tag)).has_value();
  // Every version is looked at, since a tagger that died may have left a claim in any of them.
  const std::vector<RootAddress> addresses = list_own_roots(store, tag.name);
  store.in_parallel(addresses.size(), [&](std::size_t i) {
    const auto header = if_readable([&] { return read_root_header(store, addresses[i].key()); });
    if (!header || std::ranges::none_of(header->tags, is_its)) return;
    if (change_version(store, addresses[i], [&](Root& root) { std::erase_if(root.header.tags, is_its); }))
      was_there = true;
  });
  if (was_there) store.backend().remove(key_in(store.scope(), tag));
  return was_there;
}

}  // namespace tonnage::store
