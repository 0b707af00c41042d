#include "store/protocol/heads.hpp"

#include "base/text.hpp"
#include "store/format/document.hpp"

namespace tonnage::store {
namespace {

bool is_covered_by(const RootList& head, const std::string& id) {
  return head.floor.empty() || id < head.floor;
}

// A head is cut between two runs, because a read chooses among all the versions of a run.
void add_root_id(RootList& head, const std::string& id) {
  if (!is_missing_from(head, id)) return;
  head.roots.insert(std::ranges::lower_bound(head.roots, id), id);
  if (head.roots.size() <= max_roots_in_head) return;
  head.floor = run_part_of(head.roots.back());
  std::erase_if(head.roots, [&](const std::string& one) { return !is_covered_by(head, one); });
}

std::string roots_prefix(const Store& store, const std::string& name_segment) {
  return keys::of(Kind::root, store.scope()) + name_segment + "/";
}

// Lists one id more than a head holds, which shows where to cut the head.
std::vector<std::string> list_newest_ids(const Store& store, const std::string& name_segment) {
  std::vector<std::string> ids;
  const auto collect = [&](const backend::ObjectInfo& object) {
    if (keys::is_id(keys::id_of(object.key))) ids.push_back(keys::id_of(object.key));
    return ids.size() <= max_roots_in_head;
  };
  store.backend().list(roots_prefix(store, name_segment), collect, max_roots_in_head + 1);
  return ids;
}

// A reader lists the roots of a name that has no head, so this may stop at any point. The next writer starts
// it again.
void create_heads(const Store& store) {
  std::set<std::string> listed;
  for (const Key& root : list_keys(store, keys::of(Kind::root, store.scope()))) {
    if (const auto parsed = keys::parse(root)) listed.insert(parsed->name);
  }
  const std::vector<std::string> names(listed.begin(), listed.end());
  store.in_parallel(names.size(), [&](std::size_t i) { refresh_head(store, names[i]); });
}

}  // namespace

void prepare_for_writing(Store& store, const std::function<void()>& first_write) {
  if (store.is_published()) throw backend::read_only(store.location());
  // A policy may well keep the other scopes from writing the marker.
  const auto as_far_as_allowed = [&](const auto& step) {
    return store.scope() == main_scope ? step() : best_effort(step);
  };
  best_effort([&] { store.backend().create_folder(std::string(keys::deletion_lists)); });
  const std::uint64_t old_format = store.format();
  as_far_as_allowed([&] { store.write_marker(); });
  Store checked = store;
  const auto check = [&] {
    if (checked.format() != old_format) as_far_as_allowed([&] { checked.drop_heads_if_unsafe(); });
    if (!checked.is_migrating() || checked.scope() != main_scope) return;
    create_heads(checked);
    checked.end_migration();
  };
  if (checked.format() != old_format || checked.is_migrating()) {
    store.in_parallel({check, first_write});
    store = checked;
  } else {
    first_write();
  }
}

RootList make_head(const std::vector<std::string>& ids) {
  RootList head;
  for (const std::string& id : ids) add_root_id(head, id);
  return head;
}

void add_to_head(const Store& store, const RootAddress& root) {
  const Key key = keys::of(Kind::head, root.scope, {root.name});
  // A store that had format 1 when it was opened may have been migrated since. A later migration will list
  // this root.
  Store current = store;
  if (store.format() < format_version) current.read_marker();
  if (!current.has_heads()) return;
  update_document<RootList>(store, key, [&](RootList& head) {
    if (head == RootList()) head = make_head(list_newest_ids(store, keys::segment(root.name)));
    add_root_id(head, root.id);
  });
}

bool is_missing_from(const RootList& head, const std::string& id) {
  return is_covered_by(head, id) && !contains(head.roots, id);
}

void refresh_head(const Store& store, const std::string& name_segment) {
  const Key key = keys::of(Kind::head, store.scope()) + name_segment;
  if (list_newest_ids(store, name_segment).empty()) {
    // Another program's file could have this key.
    if (if_readable([&] { return read_document<Json>(store, key); })) store.backend().remove(key);
    // A writer may have added a root meanwhile.
    if (list_newest_ids(store, name_segment).empty()) return;
  }
  update_document<RootList>(store, key, [&](RootList& head) {
    // The listing has to follow the read, so that it has every root that the head has.
    RootList old = std::exchange(head, make_head(list_newest_ids(store, name_segment)));
    old.roots.resize(std::min(old.roots.size(), max_roots_in_head));  // an untrusted one may be of any length
    for (const std::string& id : old.roots) {
      if (!contains(head.roots, id) && keys::is_id(id) &&
          store.backend().stat(roots_prefix(store, name_segment) + id))
        add_root_id(head, id);
    }
  });
}

Key digest_key(const std::string& scope, const std::string& name, std::string_view digest) {
  return keys::of(Kind::digest, scope, {name, digest.substr(0, min_digest_digits)});
}

void write_digest_pointer(const Store& store, const RootAddress& root, std::string_view digest) {
  if (store.format() < format_version) return;
  best_effort([&] {
    write_document(store, digest_key(root.scope, root.name, digest), RootList{{root.id}},
                   backend::Durability::optional);
  });
}

}  // namespace tonnage::store
