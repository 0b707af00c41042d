#include "store/write/hints.hpp"

#include "base/text.hpp"

namespace tonnage::store {
namespace {

// A hint names no scope, so it can only lead to a root in the scope where it lies.
struct StoredHint {
  std::string name;
  std::string root;
  std::string pack;
};
TONNAGE_JSON_FIELDS(StoredHint, name, root, pack)

}  // namespace

void ChunkSample::offer(const chunk::Digest& digest, std::uint64_t chunk_size) {
  if (digest == chunk::Digest{}) return;
  lowest_.emplace(chunk_size < 16 * kib, digest);
  if (lowest_.size() > size_) lowest_.erase(std::prev(lowest_.end()));
}

std::vector<chunk::Digest> ChunkSample::digests() const {
  std::vector<chunk::Digest> digests;
  digests.reserve(lowest_.size());
  for (const auto& [is_tiny, digest] : lowest_) digests.push_back(digest);
  return digests;
}

bool HintReader::own_scope_may_hold(const Key& key) {
  constexpr std::size_t one_page = 1000;
  // A job beside this one may commit the same weights during a long push.
  constexpr Seconds max_listing_age(5);
  const std::scoped_lock lock(mutex_);
  if (listed_.size() < one_page && (!since_listed_ || since_listed_->elapsed() > max_listing_age)) {
    listed_ = list_keys(store_, keys::of(Kind::hint, store_.scope()), one_page);
    since_listed_.emplace();
  }
  return listed_.size() == one_page || contains(listed_, key);
}

std::optional<ChunkHint> HintReader::read(const chunk::Digest& digest) {
  for (const std::string& scope : store_.readable_scopes()) {
    const Key key = keys::of(Kind::hint, scope, {digest.hex()});
    if (scope != main_scope && !own_scope_may_hold(key)) continue;
    const auto hint = if_readable([&] { return read_document<StoredHint>(store_, key); });
    if (hint && !hint->name.empty() && keys::is_id(hint->root))
      return ChunkHint{{scope, hint->name, hint->root}, hint->pack};
  }
  return std::nullopt;
}

void write_chunk_hint(const Store& store, const chunk::Digest& digest, const ChunkHint& hint) {
  best_effort([&] {
    write_document(store, keys::of(Kind::hint, store.scope(), {digest.hex()}),
                   StoredHint{hint.root.name, hint.root.id, hint.pack}, backend::Durability::optional);
  });
}

std::vector<PackRef> read_checkpoint(const Store& store, const std::string& name) {
  const Key key = keys::of(Kind::checkpoint, store.scope(), {name});
  return if_readable([&] {
    const auto object = store.backend().get(key);
    if (!object) return std::vector<PackRef>();
    return parse_stored(key, [&] {
      const auto [fields, body] = decode_document(object->contents);
      // A later version's packs may hold chunks that this one could not read back.
      if (fields.contains("features") && !fields["features"].empty()) return std::vector<PackRef>();
      // The body needs no checksum: a pack's table is checked against its reference before use.
      BinaryReader in(bytes_of(body));
      return read_pack_refs(in, store.scope());
    });
  });
}

void write_checkpoint(const Store& store, const std::string& name, const std::vector<PackRef>& packs) {
  BinaryWriter body;
  write_pack_refs(body, packs);
  best_effort([&] {
    store.backend().put(keys::of(Kind::checkpoint, store.scope(), {name}),
                        bytes_of(encode_document({{"name", name}}, body.written())),
                        backend::Durability::optional);
  });
}

void remove_checkpoint(const Store& store, const std::string& name) {
  best_effort([&] { store.backend().remove(keys::of(Kind::checkpoint, store.scope(), {name})); });
}

}  // namespace tonnage::store
