#include "store/format/root.hpp"

#include "base/text.hpp"
#include "codec/zstd.hpp"
#include "store/format/document.hpp"

namespace tonnage::store {
namespace {

constexpr std::uint64_t max_tree_size = 192 * mib;

// A small object may not stand for a vast tree, or junk could exhaust a collector's memory.
constexpr std::uint64_t min_body_size(std::uint64_t tree_size) {
  constexpr std::uint64_t always_allowed = 64 * kib;
  constexpr std::uint64_t max_expansion = 64;
  return tree_size > always_allowed ? tree_size / max_expansion : 0;
}

Tree decode_root_body(const RootHeader& header, std::string_view body, const std::string& scope) {
  if (header.tree_size > max_tree_size || chunk::digest_of(bytes_of(body)).hex() != header.body_digest)
    throw Error(ErrorKind::damaged, "its list of files does not match its digest");
  if (body.size() < min_body_size(header.tree_size))
    throw Error(ErrorKind::damaged, "its list of files is too large for it");
  std::string plain(header.tree_size, '\0');
  codec::zstd_decompress(bytes_of(body), mutable_bytes_of(plain));
  if (header.is_supported()) return parse_tree(bytes_of(plain), scope);
  BinaryReader in(bytes_of(plain));
  return {read_pack_refs(in, scope)};
}

std::string run_mark(std::string_view run) {
  return fmt::format("-{}-", chunk::digest_of(bytes_of(run)).hex().substr(0, 12));
}

std::string attempt_prefix(const Provenance& provenance) {
  return keys::descending(provenance.order()) + run_mark(provenance.run) +
         keys::descending(provenance.attempt) + "-";
}

}  // namespace

std::set<std::string> RootHeader::tag_names() const {
  std::set<std::string> names;
  for (const TagClaim& claim : tags) {
    if (!claim.is_provisional()) names.insert(claim.tag);
  }
  return names;
}

void require_supported(const RootHeader& header) {
  if (header.is_supported()) return;
  throw needs_upgrade(fmt::format(
      "{} of run {} {}", quote(header.name), printable(header.provenance.run),
      header.features.empty() ? "is in a new state" : "needs the feature " + quote(header.features.front())));
}

std::string_view run_part_of(std::string_view root_id) {
  static const std::size_t length = keys::descending(0).size() + run_mark("").size();
  return root_id.substr(0, length);
}

bool is_root_of_run(std::string_view root_id, std::string_view run) {
  return run_part_of(root_id).ends_with(run_mark(run));
}

std::uint64_t find_last_write(const Store& store, const std::string& name, const Provenance& provenance) {
  const std::string prefix = keys::of(Kind::root, store.scope(), {name}) + attempt_prefix(provenance);
  const std::vector<Key> newest = list_keys(store, prefix, 1);
  return newest.empty() ? 0 : written_part_of(keys::id_of(newest[0]));
}

std::uint64_t write_after(std::uint64_t last_write) {
  return std::max<std::uint64_t>(now().time_since_epoch().count(), last_write + 1);
}

std::uint64_t written_part_of(std::string_view root_id) {
  static const std::size_t start = attempt_prefix({}).size();
  return keys::parse_descending(root_id.substr(std::min(start, root_id.size()))).value_or(0);
}

std::string make_root_id(const Provenance& provenance, std::uint64_t written) {
  return root_id_prefix(provenance, written) + random_hex(4);
}

std::string root_id_prefix(const Provenance& provenance, std::uint64_t written) {
  return attempt_prefix(provenance) + keys::descending(written) + "-";
}

std::string encode_root_body(RootHeader& header, const Tree& tree) {
  const std::string plain = serialize(tree);
  if (plain.size() > max_tree_size) {
    throw Error(ErrorKind::usage, "the list of files takes more than {}", format_size(max_tree_size));
  }
  std::string body(plain.size() + plain.size() / 64 + kib, '\0');
  body.resize(
      codec::zstd_compress(bytes_of(plain), mutable_bytes_of(body), codec::ZstdMode::matches).value());
  codec::zstd_pad(body, min_body_size(plain.size()));
  header.bytes = tree.total_size();
  header.files = tree.file_count();
  header.digest = tree.content_digest().hex();
  header.tree_size = plain.size();
  header.body_digest = chunk::digest_of(bytes_of(body)).hex();
  return body;
}

Root parse_root(const std::string& scope, const Key& key, const backend::Object& object) {
  const auto [fields, body] = decode_document(object.contents);
  if (object.contents.size() - body.size() > max_header_size)
    throw Error(ErrorKind::damaged, "its header is too large");
  Root root{.header = fields.get<RootHeader>(), .version = object.version, .stored_header = fields};
  root.address = {scope, root.header.name, keys::id_of(key)};
  if (root.address.key() != key) throw Error(ErrorKind::damaged, "it belongs to another artifact");
  try {
    root.tree = decode_root_body(root.header, body, scope);
  } catch (const Error&) {
    require_supported(root.header);
    throw;
  }
  // Users pin this digest, so a root must not claim one that its files lack.
  if (root.header.is_supported() && root.tree.content_digest().hex() != root.header.digest)
    throw Error(ErrorKind::damaged, "its files do not match its digest");
  // Each pack's reference holds a digest, which no compression shrinks.
  if (root.tree.packs.size() * sizeof(chunk::Digest) > object.contents.size())
    throw Error(ErrorKind::damaged, "it names more packs than it could");
  return root;
}

std::optional<Root> read_root(const Store& store, const RootAddress& address) {
  auto root = read_any_root(store, address.scope, address.key());
  if (root) require_supported(root->header);
  return root;
}

std::optional<Root> read_any_root(const Store& store, const std::string& scope, const Key& key) {
  return reread_if_damaged([&]() -> std::optional<Root> {
    const auto object = store.backend().get(key);
    if (!object) return std::nullopt;
    return parse_stored(key, [&] { return parse_root(scope, key, *object); });
  });
}

std::optional<RootHeader> read_root_header(const Store& store, const Key& key) {
  return reread_if_damaged([&]() -> std::optional<RootHeader> {
    std::string start;
    if (!store.backend().read(key, {0, max_header_size}, [&](Bytes piece) { start += text_of(piece); })) {
      return std::nullopt;
    }
    return parse_stored(key, [&] { return decode_document(start).fields.get<RootHeader>(); });
  });
}

bool swap_root(const Store& store, Root& root, RootHeader header, const Tree& tree) {
  header.revision = root.header.revision + 1;
  const std::string body = encode_root_body(header, tree);
  Json fields = header;
  keep_unknown_fields(root.stored_header, root.header, fields);
  const std::string encoded = encode_document(fields, body);
  backend::Version expected = root.version;
  for (int attempt = 0; attempt < max_protocol_attempts; ++attempt) {
    if (auto version = store.backend().put_if(root.address.key(), bytes_of(encoded), expected).version) {
      root = {root.address, header, tree, *std::move(version), fields};
      return true;
    }
    // A refusal may hide a retry whose first attempt succeeded, or an ETag that was garbled in transit.
    auto current = read_any_root(store, root.address.scope, root.address.key());
    if (current && Json(current->header) == Json(header)) {
      root = *std::move(current);
      return true;
    }
    if (!current || Json(current->header) != Json(root.header)) return false;
    expected = current->version;
  }
  throw Error(ErrorKind::unreachable, "{} refused every attempt to change {}", store.location(),
              root.address.key());
}

}  // namespace tonnage::store
