#include "store/format/store.hpp"

#include "store/format/document.hpp"

namespace tonnage::store {
namespace {

// The marker is the one object without a checksum, so that every later format can keep it readable.
std::optional<std::uint64_t> read_format_version(backend::Backend& backend, const std::string& location) {
  return with_rereads([&]() -> std::optional<std::uint64_t> {
    const auto object = backend.get(Key(keys::format_marker));
    if (!object) return std::nullopt;
    const Json marker = parse_json(object->contents);
    if (!marker.contains("format_version") || !marker["format_version"].is_number_unsigned()) {
      throw Error(ErrorKind::damaged, "{} in {} is not a format marker", keys::format_marker, location);
    }
    return marker["format_version"].get<std::uint64_t>();
  });
}

}  // namespace

Store::Store(std::shared_ptr<backend::Backend> backend, std::string location, std::string scope)
    : backend_(std::move(backend)), location_(std::move(location)), scope_(std::move(scope)) {
  auto version = read_format_version(*backend_, location_);
  // A digit may have been garbled in transit.
  if (version && version != format_version) version = read_format_version(*backend_, location_);
  if (version && version != format_version) {
    throw Error(ErrorKind::failed, "{} has store format version {}, and tonnage {} reads version {}",
                location_, *version, TONNAGE_VERSION, format_version)
        .with_hint("upgrade tonnage");
  }
  existed_ = exists_ = version.has_value();
}

Store Store::as_scope(std::string scope) const {
  Store view = *this;
  view.scope_ = std::move(scope);
  return view;
}

void Store::prepare_for_writing() {
  best_effort([&] { backend_->create_folder(std::string(keys::deletion_lists)); });
  if (exists_) return;
  const std::string marker = dump({{"format_version", format_version}}) + "\n";
  const auto create = [&] { std::ignore = backend_->put_if(Key(keys::format_marker), bytes_of(marker), {}); };
  if (scope_ == main_scope) {
    create();
  } else {
    best_effort(create);  // a policy may well keep other scopes from writing it
  }
  exists_ = true;
}

std::vector<std::string> Store::readable_scopes() const {
  if (scope_ == main_scope) return {scope_};
  return {scope_, std::string(main_scope)};
}

}  // namespace tonnage::store
