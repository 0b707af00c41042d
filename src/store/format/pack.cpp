#include "store/format/pack.hpp"

#include "codec/codec.hpp"
#include "store/format/document.hpp"

namespace tonnage::store {
namespace {

constexpr std::string_view pack_magic = "TNGP";

// This limit is above any pack that tonnage writes today, to leave later versions room.
constexpr std::uint64_t max_pack_size = 128 * mib;

backend::Range table_range(const PackRef& pack) {
  const std::uint64_t size = pack.chunk_count * table_row_size;
  return {pack.size - pack_footer_size - size, size};
}

}  // namespace

void write_pack_refs(BinaryWriter& out, const std::vector<PackRef>& packs) {
  out.number<std::uint32_t>(packs.size());
  for (const PackRef& pack : packs) {
    out.number<std::uint8_t>(pack.scope == main_scope ? 1 : 0);
    out.text(pack.id);
    out.number(pack.size);
    out.number(pack.chunk_count);
    out.number(pack.table_digest);
  }
}

std::vector<PackRef> read_pack_refs(BinaryReader& in, const std::string& own_scope) {
  std::vector<PackRef> packs;
  for (auto count = in.number<std::uint32_t>(); count > 0; --count) {
    const PackRef& pack = packs.emplace_back(PackRef{
        .scope = in.number<std::uint8_t>() != 0 ? std::string(main_scope) : own_scope,
        .id = std::string(in.text()),
        .size = in.number<std::uint64_t>(),
        .chunk_count = in.number<std::uint32_t>(),
        .table_digest = in.number<chunk::Digest>(),
    });
    if (!keys::is_id(pack.id) || pack.size > max_pack_size ||
        pack.chunk_count * table_row_size + pack_footer_size > pack.size) {
      throw Error(ErrorKind::damaged, "it names an impossible pack");
    }
  }
  return packs;
}

PackTable parse_pack_table(const PackRef& pack, Bytes table) {
  if (chunk::digest_of(table) != pack.table_digest) {
    throw Error(ErrorKind::damaged, "its table does not match its digest");
  }
  PackTable chunks;
  chunks.reserve(table.size() / table_row_size);
  BinaryReader in(table);
  std::uint64_t offset = 0;
  while (chunks.size() < pack.chunk_count) {
    const StoredChunk& entry = chunks.emplace_back(StoredChunk{
        in.number<chunk::Digest>(), in.number<std::uint32_t>(), in.number<std::uint32_t>(), offset});
    offset += entry.stored_size;
    if (entry.plain_size == 0 || entry.plain_size > codec::max_plain_size || entry.stored_size == 0 ||
        entry.stored_size > codec::max_encoded_size(entry.plain_size)) {
      throw Error(ErrorKind::damaged, "its table has an impossible chunk");
    }
  }
  if (offset != table_range(pack).offset) throw Error(ErrorKind::damaged, "its table does not cover it");
  return chunks;
}

std::optional<PackTable> read_pack_table(const Store& store, const PackRef& pack) {
  return reread_if_damaged([&]() -> std::optional<PackTable> {
    std::string table;
    if (!store.backend().read(pack.key(), table_range(pack), [&](Bytes piece) { table += text_of(piece); })) {
      return std::nullopt;
    }
    return parse_stored(pack.key(), [&] { return parse_pack_table(pack, bytes_of(table)); });
  });
}

std::uint32_t PackBuilder::add(const chunk::Digest& digest, std::size_t plain_size, Bytes encoded) {
  append(encoded);
  table_.number(digest);
  table_.number<std::uint32_t>(plain_size);
  table_.number<std::uint32_t>(encoded.size());
  return chunk_count_++;
}

PackBuilder::Finished PackBuilder::finish(const std::string& scope) && {
  const chunk::Digest table_digest = chunk::digest_of(bytes_of(table_.written()));
  table_.number(chunk_count_);
  table_.bytes(bytes_of(pack_magic));
  append(bytes_of(table_.written()));
  return {{scope, "", size_, chunk_count_, table_digest}, std::move(memory_)};
}

void PackBuilder::append(Bytes bytes) {
  std::memcpy(memory_.get() + size_, bytes.data(), bytes.size());
  size_ += bytes.size();
}

}  // namespace tonnage::store
