#include "cli/subjects.hpp"

#include "base/text.hpp"
#include "cli/references.hpp"
#include "inspect/data_files.hpp"

namespace tonnage::cli {

void with_subject(Session& session, const std::string& what, const std::vector<std::string>& only,
                  inspect::StoredSizes sizes, const std::function<void(inspect::Subject&)>& use) {
  const bool is_surely_a_path = what.starts_with('/') || what.starts_with("./") || what.starts_with("../");
  if (is_surely_a_path || os::info(what)) {
    const store::SourceFilter filter{{session.state_directory(), session.store_location()}, only};
    return use(*inspect::open_local(printable(what), inspect::list_with_data_files(what, filter), sizes));
  }
  std::optional<store::Root> root;
  try {
    root = require_referenced(session, what, Purpose::look);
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
