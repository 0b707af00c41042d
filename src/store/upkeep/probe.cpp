#include "store/upkeep/probe.hpp"

#include "store/format/document.hpp"

namespace tonnage::store {

std::vector<Right> probe_rights(const Store& store) {
  backend::Backend& backend = store.backend();
  const Key key = keys::of(Kind::probe, store.scope(), {random_hex(8)});
  std::vector<Right> rights;
  const auto attempt = [&](const std::string& name, const std::function<bool()>& works) {
    Right& right = rights.emplace_back(Right{name});
    try {
      if (!works())
        right.refusal =
            Error(ErrorKind::unreachable, "the store accepts the request, and does not honour it");
    } catch (const Error& error) {
      right.refusal = error;
    }
    return !right.refusal;
  };
  const bool written =
      attempt("write", [&] { return backend.put(key, bytes_of(key), backend::Durability::optional), true; });
  attempt("read", [&] { return backend.get(key).has_value() == written; });
  attempt("list", [&] { return list_keys(store, key).empty() != written; });
  if (!written) return rights;
  attempt("conditional write", [&] { return honours_conditions(store); });
  attempt("delete", [&] { return backend.remove(key), !backend.stat(key); });
  return rights;
}

bool honours_conditions(const Store& store) {
  backend::Backend& backend = store.backend();
  const Key key = keys::of(Kind::probe, store.scope(), {random_hex(8)});
  const auto version_after = [&](std::string_view contents, const std::optional<backend::Version>& expected) {
    std::ignore = backend.put_if(key, bytes_of(contents), expected);
    // The object is read back, because a retry can be refused although its first attempt was applied.
    const auto object = backend.get(key);
    return object && object->contents == contents ? std::optional(object->version) : std::nullopt;
  };
  const auto first = version_after("created", std::nullopt);
  const bool honoured = first && !version_after("created again", std::nullopt) &&
                        version_after("swapped", first) &&
                        !version_after("swapped from a stale version", first);
  best_effort([&] { backend.remove(key); });
  return honoured;
}

}  // namespace tonnage::store
