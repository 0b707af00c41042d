#include "store/format/root.hpp"

#include "codec/zstd.hpp"
#include "store/format/document.hpp"

namespace tonnage::store {
namespace {

// Names are limited so that any header fits.
constexpr std::uint64_t max_header_size = 16 * kib;
constexpr std::uint64_t max_tree_size = 192 * mib;

// A small object may not stand for a vast tree, or junk could exhaust a collector's memory.
constexpr std::uint64_t least_body_size(std::uint64_t tree_size) {
  constexpr std::uint64_t always_allowed = 64 * kib;
  constexpr std::uint64_t most_expansion = 64;
  return tree_size > always_allowed ? tree_size / most_expansion : 0;
}

std::string attempt_prefix(const Provenance& provenance) {
  return root_id_prefix(provenance.run, provenance.order()) + keys::descending(provenance.attempt) + "-";
}

}  // namespace

std::string root_id_run_mark(std::string_view run) {
  return fmt::format("-{}-", chunk::digest_of(bytes_of(run)).hex().substr(0, 12));
}

std::string root_id_prefix(std::string_view run, std::uint64_t run_order) {
  return keys::descending(run_order) + root_id_run_mark(run);
}

std::uint64_t find_last_write(const Store& store, const std::string& name, const Provenance& provenance) {
  const std::string prefix = keys::of(Kind::root, store.scope(), {name}) + attempt_prefix(provenance);
  const std::vector<Key> newest = list_keys(store, prefix, 1);
  return newest.empty() ? 0 : keys::parse_descending(newest[0].substr(prefix.size())).value_or(0);
}

std::string make_root_id(const Provenance& provenance, std::uint64_t last_write) {
  const std::uint64_t written = std::max<std::uint64_t>(now().time_since_epoch().count(), last_write + 1);
  return fmt::format("{}{}-{}", attempt_prefix(provenance), keys::descending(written), random_hex(4));
}

std::string encode_root_body(RootHeader& header, const Tree& tree) {
  const std::string plain = serialize(tree);
  if (plain.size() > max_tree_size) {
    throw Error(ErrorKind::usage, "the list of files takes more than {}", format_size(max_tree_size));
  }
  std::string body(plain.size() + plain.size() / 64 + kib, '\0');
  body.resize(
      codec::zstd_compress(bytes_of(plain), mutable_bytes_of(body), codec::ZstdMode::matches).value());
  codec::zstd_pad(body, least_body_size(plain.size()));
  header.bytes = tree.total_size();
  header.files = tree.file_count();
  header.digest = tree.content_digest().hex();
  header.tree_size = plain.size();
  header.body_digest = chunk::digest_of(bytes_of(body)).hex();
  return body;
}

Root parse_root(const std::string& scope, const Key& key, const backend::Object& object) {
  const auto [fields, body] = unseal(object.contents);
  Root root{.header = fields.get<RootHeader>(), .version = object.version};
  root.address = {scope, root.header.name, keys::id_of(key)};
  if (root.address.key() != key) throw Error(ErrorKind::damaged, "it belongs to another artifact");
  if (root.header.tree_size > max_tree_size ||
      chunk::digest_of(bytes_of(body)).hex() != root.header.body_digest) {
    throw Error(ErrorKind::damaged, "its list of files does not match its digest");
  }
  if (body.size() < least_body_size(root.header.tree_size))
    throw Error(ErrorKind::damaged, "its list of files is too large for it");
  std::string plain(root.header.tree_size, '\0');
  codec::zstd_decompress(bytes_of(body), mutable_bytes_of(plain));
  root.tree = parse_tree(bytes_of(plain), scope);
  // Each has a digest of its own, which no compression shrinks.
  if (root.tree.packs.size() * sizeof(chunk::Digest) > object.contents.size())
    throw Error(ErrorKind::damaged, "it names more packs than it could");
  return root;
}

std::optional<Root> read_root(const Store& store, const RootAddress& address) {
  return read_root_at(store, address.scope, address.key());
}

std::optional<Root> read_root_at(const Store& store, const std::string& scope, const Key& key) {
  return with_rereads([&]() -> std::optional<Root> {
    const auto object = store.backend().get(key);
    if (!object) return std::nullopt;
    return parse_stored(key, [&] { return parse_root(scope, key, *object); });
  });
}

std::optional<RootHeader> read_root_header(const Store& store, const Key& key) {
  return with_rereads([&]() -> std::optional<RootHeader> {
    std::string start;
    if (!store.backend().read(key, {0, max_header_size}, [&](Bytes piece) { start += text_of(piece); })) {
      return std::nullopt;
    }
    return parse_stored(key, [&] { return unseal(start).fields.get<RootHeader>(); });
  });
}

bool swap_root(const Store& store, Root& root, RootHeader header, const Tree& tree) {
  header.revision = root.header.revision + 1;
  const std::string body = encode_root_body(header, tree);
  const std::string sealed = seal(header, body);
  backend::Version expected = root.version;
  for (int attempt = 0; attempt < max_protocol_attempts; ++attempt) {
    if (auto version = store.backend().put_if(root.address.key(), bytes_of(sealed), expected).version) {
      root = {root.address, header, tree, *std::move(version)};
      return true;
    }
    // The refusal may have been of a retry whose first attempt succeeded, or of a version garbled in transit.
    auto current = read_root(store, root.address);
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
