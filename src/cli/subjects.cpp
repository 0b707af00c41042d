#include "cli/subjects.hpp"

#include "base/text.hpp"
#include "store/catalog.hpp"
#include "store/lookup.hpp"

namespace tonnage::cli {
namespace {

store::Root require_version(Session& session, const std::string& what) {
  const std::size_t at = what.rfind('@');
  const std::string name = what.substr(0, at);
  const std::string run = at == std::string::npos ? "" : what.substr(at + 1);
  check_name("artifact name", name);
  const store::Store& store = session.store();
  if (run == "latest") return store::require_latest(store, name, std::nullopt);
  if (!run.empty() && run != "previous") return store::require_latest(store, name, run);
  store::Root current = store::require_latest(store, name, session.known_run());
  if (run.empty()) return current;
  if (auto previous = store::find_previous(store, current)) return *std::move(previous);
  throw Error(ErrorKind::not_found, "{} has no version before that of run {}", quote(name),
              printable(current.header.provenance.run));
}

}  // namespace

void with_subject(Session& session, const std::string& what, const std::vector<std::string>& only,
                  inspect::StoredSizes sizes, const std::function<void(inspect::Subject&)>& use) {
  const bool is_surely_a_path = what.starts_with('/') || what.starts_with("./") || what.starts_with("../");
  if (is_surely_a_path || os::info(what)) {
    const store::SourceFilter filter{{session.state_directory(), session.store_location()}, only};
    return use(*inspect::open_local(printable(what), inspect::list_local(what, filter), sizes));
  }
  std::optional<store::Root> root;
  try {
    root = require_version(session, what);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::not_found || contains(what, '@')) throw;
    if (!session.store().exists())
      throw Error(ErrorKind::not_found, "{} is not a file here, and there is no store at {}", quote(what),
                  session.store().location());
    throw error.within(quote(what) + " is not a file here");
  }
  store::follow_moves(session.store(), *root, [&](const store::Root& current) {
    use(*inspect::open_stored(session.store(), current, only));
  });
}

}  // namespace tonnage::cli
