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

bool is_claim_of(const Tag& tag, const std::string& scope, const TagClaim& claim) {
  return claim.tag == tag.tag && claim.author == owner_in(scope, tag);
}

// Returns how many claims it removed. A version that has gone meanwhile has none.
std::size_t drop_claims(const Store& store, const RootAddress& address,
                        const std::function<bool(const TagClaim&)>& is_dropped) {
  std::size_t count = 0;
  change_version(store, address, [&](Root& root) { count = std::erase_if(root.header.tags, is_dropped); });
  return count;
}

void release(const Store& store, const Tag& tag, const RootList& pointer) {
  for (const std::string& id : pointer.roots) {
    if (keys::is_id(id))
      drop_claims(store, {store.scope(), tag.name, id},
                  [&](const TagClaim& claim) { return claim.id == pointer.claim; });
  }
}

}  // namespace

FoundVersion find_by_tag(const Store& store, const Tag& tag, const std::vector<std::string>& scopes) {
  for (const std::string& scope : scopes) {
    const auto has_claim = [&](const StoredVersion& version) {
      return std::ranges::any_of(version.header.tags,
                                 [&](const TagClaim& claim) { return is_claim_of(tag, scope, claim); });
    };
    FoundVersion found = find_listed_version(store, scope, tag.name, key_in(scope, tag),
                                             {.reader = tag.user, .admits = has_claim});
    if (found.has_run()) return found;
    // A damaged tag throws here, so that another scope's tag of the same name is not taken for it.
    std::ignore = read_document<RootList>(store, key_in(scope, tag));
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
      throw Error(ErrorKind::failed, "the tag {} already names {} of run {}", quote(tag.tag), quote(tag.name),
                  printable(holder.variants.front().header.provenance.run))
          .with_hint("pass --force to move it");
    }
    ours.claim = random_hex(8);
    for (const StoredVersion& variant : variants)
      protect_version(store, variant.address, [&](RootHeader& header) {
        header.tags.push_back({ours.claim, tag.tag, owner_in(store.scope(), tag)});
      });
    replaced = std::exchange(pointer, ours);
  });
  release(store, tag, replaced);
}

bool remove_tag(const Store& store, const Tag& tag) {
  store.backend().remove(key_in(store.scope(), tag));
  // Every version is looked at, since a tagger that died may have left a claim in any of them.
  const std::vector<RootAddress> addresses = list_own_roots(store, tag.name);
  std::atomic<std::size_t> count = 0;
  store.in_parallel(addresses.size(), [&](std::size_t i) {
    count += if_readable([&] {
      return drop_claims(store, addresses[i],
                         [&](const TagClaim& claim) { return is_claim_of(tag, store.scope(), claim); });
    });
  });
  return count > 0;
}

}  // namespace tonnage::store
