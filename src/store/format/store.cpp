#include "store/format/store.hpp"

#include "store/format/document.hpp"

namespace tonnage::store {

Store::Store(std::shared_ptr<backend::Backend> backend, std::string location, std::string scope)
    : backend_(std::move(backend)), location_(std::move(location)), scope_(std::move(scope)) {
  read_marker();
  existed_ = exists();
}

void Store::read_marker() {
  const auto read = [this] {
    const auto object = backend_->get(Key(keys::format_marker));
    if (!object) return;
    const Json fields = parse_json(object->contents);
    if (!fields.contains("format_version") || !fields["format_version"].is_number_unsigned() ||
        fields["format_version"] == 0)
      throw Error(ErrorKind::damaged, "{} in {} is not a format marker", keys::format_marker, location_);
    marker_ = {fields["format_version"], fields.value("heads", Json()) == true,
               fields.value("migrating", Json()) == true};
    marker_version_ = object->version;
  };
  reread_if_damaged(read);
  // A digit may have been garbled in transit.
  if (exists() && format() != format_version) reread_if_damaged(read);
  if (format() > format_version)
    throw needs_upgrade(fmt::format("{} has store format version {}", location_, format()));
}

Store Store::as_scope(std::string scope) const {
  Store view = *this;
  view.scope_ = std::move(scope);
  return view;
}

bool Store::swap_marker(const Marker& marker, const std::optional<backend::Version>& expected) {
  const auto written = backend_->put_if(Key(keys::format_marker), bytes_of(dump(marker) + "\n"), expected);
  if (written.version) std::tie(marker_, marker_version_) = std::tie(marker, written.version);
  return written.version.has_value();
}

void Store::write_marker() {
  for (int attempt = 0; !exists() || (format() < format_version && scope_ == main_scope); ++attempt) {
    if (attempt == max_protocol_attempts)
      throw Error(ErrorKind::unreachable, "{} refused every attempt to write {}", location_,
                  keys::format_marker);
    if (!swap_marker({format_version, true, exists()}, marker_version_)) read_marker();
  }
}

// Two writers could undo each other's change to a head on a store that ignores conditions, and only such a
// store accepts this write.
void Store::drop_heads_if_unsafe() {
  if (has_heads()) swap_marker({format_version, false}, R"("0")");
}

void Store::end_migration() {
  if (!swap_marker({format_version, has_heads()}, marker_version_)) read_marker();
}

std::vector<std::string> Store::readable_scopes() const {
  if (scope_ == main_scope) return {scope_};
  return {scope_, std::string(main_scope)};
}

}  // namespace tonnage::store
