// The envelope of every object but packs: a line of JSON, a line with its digest, then any binary body.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/thread_pool.hpp"
#include "store/format/store.hpp"

namespace tonnage::store {

// How often a step of the protocol is tried before the store is taken to be broken.
inline constexpr int max_protocol_attempts = 20;

std::string encode_document(const Json& fields, std::string_view body = {});

struct DecodedDocument {
  Json fields;
  std::string_view body;
};

// Throws ErrorKind::damaged.
DecodedDocument decode_document(std::string_view text);

// Whether the error is about what an object holds, and not about reaching it.
inline bool is_unreadable(const Error& error) {
  return error.kind() == ErrorKind::damaged || error.kind() == ErrorKind::unsupported;
}

// Copies into `changed` the fields of `stored` that a later version added. Those are the ones that
// `understood`, which is `stored` after a trip through this version's structs, lacks. A list's item is
// recognised by its first field.
void keep_unknown_fields(const Json& stored, const Json& understood, Json& changed);

// Runs `read` a few more times while it finds bad data, because the data may have been damaged in transit.
template <typename Read>
auto reread_if_damaged(const Read& read) {
  constexpr int attempts = 5;
  for (int attempt = 1;; ++attempt) {
    try {
      return read();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::damaged || attempt == attempts) throw;
    }
  }
}

// Runs `parse` on what `key` held, and reports whatever it rejects as damage to that object.
template <typename Parse>
auto parse_stored(const Key& key, const Parse& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::unsupported) throw error.within("cannot read " + key);
    throw Error(ErrorKind::damaged, "{} is damaged: {}", key, error.what());
  } catch (const Json::exception& error) {
    throw Error(ErrorKind::damaged, "{} is damaged: {}", key, error.what());
  }
}

// Runs `read`, and takes an object that is damaged, or is from a later version, for absent.
template <typename Read>
auto if_readable(const Read& read) -> decltype(read()) {
  try {
    return read();
  } catch (const Error& error) {
    if (!is_unreadable(error)) throw;
    return {};
  }
}

template <typename Document>
Document parse_document(const Key& key, const backend::Object& object) {
  return parse_stored(key, [&] { return decode_document(object.contents).fields.template get<Document>(); });
}

template <typename Document>
std::optional<Document> read_document(const Store& store, const Key& key) {
  return reread_if_damaged([&]() -> std::optional<Document> {
    const auto object = store.backend().get(key);
    return object ? std::optional(parse_document<Document>(key, *object)) : std::nullopt;
  });
}

void write_document(const Store& store, const Key& key, const Json& fields,
                    backend::Durability durability = backend::Durability::required);

// Creates the document unless it exists. Every caller gets back the one that was written first.
template <typename Document>
Document create_or_read_document(const Store& store, const Key& key, const Document& proposal) {
  while (true) {
    if (auto existing = read_document<Document>(store, key)) return *std::move(existing);
    if (store.backend().put_if(key, bytes_of(encode_document(proposal)), {}).version) return proposal;
  }
}

// Reads a document, lets `change` edit it, and writes it back, again if another writer came between. An
// absent or damaged one starts afresh. A lost reply can make `change` see its own result, so it must be
// idempotent.
template <typename Document, typename Change>
void update_document(const Store& store, const Key& key, const Change& change) {
  constexpr int attempts = 100;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    std::optional<backend::Object> object;
    std::optional<Document> document = if_readable([&] {
      return reread_if_damaged([&] {
        object = store.backend().get(key);
        return object ? std::optional(parse_document<Document>(key, *object)) : std::nullopt;
      });
    });
    const Json understood = document;
    change(document ? *document : document.emplace());
    Json changed = *document;
    if (changed == understood) return;
    if (!understood.is_null())
      keep_unknown_fields(decode_document(object->contents).fields, understood, changed);
    const auto expected = object ? std::optional(object->version) : std::nullopt;
    if (store.backend().put_if(key, bytes_of(encode_document(changed)), expected).version) return;
  }
  throw Error(ErrorKind::unreachable, "{} keeps changing while it is updated", key);
}

// The first `most` keys under `prefix`.
std::vector<Key> list_keys(const Store& store, const std::string& prefix, std::size_t most = SIZE_MAX);

// Calls `visit`, which lists keys and reads them, until it returns true to say that none was absent. A listed
// key that is absent was deleted meanwhile or garbled in transit, and only a new listing tells which.
void relist_until_consistent(const std::function<bool()>& visit);

// The documents at the keys that `list` gives, in that order. Given `damage`, a damaged one is left out
// and reported there.
template <typename Document>
std::vector<Document> read_documents(const Store& store, const std::function<std::vector<Key>()>& list,
                                     std::vector<std::string>* damage = nullptr) {
  std::vector<Document> documents;
  std::vector<std::string> errors;
  relist_until_consistent([&] {
    const std::vector<Key> listed = list();
    std::vector<std::optional<Document>> read(listed.size());
    errors.assign(listed.size(), "");
    store.in_parallel(listed.size(), [&](std::size_t i) {
      try {
        read[i] = read_document<Document>(store, listed[i]);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::damaged || damage == nullptr) throw;
        errors[i] = error.what();
      }
    });
    documents.clear();
    for (auto& document : read) {
      if (document) documents.push_back(*std::move(document));
    }
    std::erase(errors, "");
    return documents.size() + errors.size() == listed.size();
  });
  if (damage != nullptr) damage->insert(damage->end(), errors.begin(), errors.end());
  return documents;
}

// The first `most` documents under `prefix`.
template <typename Document>
std::vector<Document> read_documents(const Store& store, const std::string& prefix,
                                     std::size_t most = SIZE_MAX,
                                     std::vector<std::string>* damage = nullptr) {
  return read_documents<Document>(
      store, [&] { return list_keys(store, prefix, most); }, damage);
}

}  // namespace tonnage::store
