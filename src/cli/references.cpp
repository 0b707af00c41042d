#include "cli/references.hpp"

#include "base/text.hpp"
#include "ci/console.hpp"
#include "ledger/lookup.hpp"

namespace tonnage::cli {
namespace {

// The name and the reference, which may be empty.
std::pair<std::string, std::string> split_reference(const store::Store& store, const std::string& text,
                                                    Purpose purpose) {
  const std::size_t at = text.rfind('@');
  if (at == std::string::npos || at == 0) return {text, ""};
  const auto is_stored = [&](const std::string& name) {
    return store::find_version(store, name, {}).has_run();
  };
  const std::string name = text.substr(0, at);
  const std::string reference = text.substr(at + 1);
  if (purpose == Purpose::look) return {name, reference};
  // With neither name stored, the whole text may be a cell whose export failed, and the error should say so.
  const bool is_keyword = reference == "latest" || reference == "previous";
  if (is_stored(text) || (!is_keyword && !is_stored(name))) return {text, ""};
  return {name, reference};
}

store::Found require_previous(const store::Store& store, const store::Found& current,
                              const store::Identity& reader) {
  const store::StoredVersion& version = current.variants.front();
  store::Found previous = store::find_previous(store, {version.address, version.header}, reader);
  if (previous.has_run()) return previous;
  throw Error(ErrorKind::not_found, "{} has no version before that of run {}", quote(version.header.name),
              printable(version.header.provenance.run));
}

void tell_of_passed_over(const std::vector<store::PassedOver>& passed_over) {
  constexpr std::size_t most_told = 5;
  for (const auto& [version, reason] :
       std::span(passed_over).first(std::min(passed_over.size(), most_told))) {
    ci::console().say(
        printable(fmt::format("note: passing over {} of run {}, scope {}, because {}", version.header.name,
                              version.header.provenance.run, version.address.scope, reason)));
  }
  if (passed_over.size() > most_told)
    ci::console().say(fmt::format("note: and over {} more, which `tonnage list --all` shows",
                                  passed_over.size() - most_told));
}

}  // namespace

store::Found find_referenced(Session& session, const std::string& text, Purpose purpose) {
  check_name("artifact name", text.substr(0, std::max<std::size_t>(text.rfind('@'), 1)));
  const store::Store& store = session.store();
  const auto [name, reference] = split_reference(store, text, purpose);
  store::Wanted wanted{session.identity(), session.known_run(), purpose == Purpose::use && reference.empty()};
  if (reference == "latest") {
    wanted.run.reset();
  } else if (!reference.empty() && reference != "previous") {
    wanted.run = reference;
  }
  store::Found found = ledger::require_any_variant(store, name, wanted);
  if (reference == "previous") found = require_previous(store, found, wanted.reader);
  tell_of_passed_over(found.passed_over);
  return found;
}

store::Root require_referenced(Session& session, const std::string& text, Purpose purpose) {
  store::Root root = ledger::require_one_variant(find_referenced(session, text, purpose));
  const store::RootHeader& header = root.header;
  const store::Identity reader = session.identity();
  if (purpose == Purpose::use && !header.writer.runner.empty() && header.writer.family() != reader.family()) {
    ci::console().say(
        printable(fmt::format("note: run {} has no {} from {}, so this one is from {}", header.provenance.run,
                              header.name, quote(reader.family()), quote(header.writer.family()))));
  }
  if (purpose == Purpose::use && !header.is_good()) {
    ci::console().warn(printable(fmt::format("{} of run {} failed a budget: {}", header.name,
                                             header.provenance.run, header.failed_budget)));
  }
  return root;
}

std::unique_ptr<inspect::Subject> open_subject(Session& session, const std::string& what,
                                               const std::vector<std::string>& only,
                                               inspect::StoredSizes sizes) {
  const bool is_surely_a_path = what.starts_with('/') || what.starts_with("./") || what.starts_with("../");
  if (is_surely_a_path || os::info(what)) {
    const store::SourceFilter filter{{session.state_directory(), session.store_location()}, only};
    return inspect::open_local(printable(what), store::list_source(what, filter), sizes);
  }
  store::Root root;
  try {
    root = require_referenced(session, what, Purpose::look);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::not_found || contains(what, '@')) throw;
    if (session.store().exists()) throw error.within(quote(what) + " is not a file here");
    throw Error(ErrorKind::not_found, "{} is not a file here, and there is no store at {}", quote(what),
                session.store().location());
  }
  return inspect::open_stored(session.store(), root, [only](const store::Root& current) {
    return store::select_files(current, only);
  });
}

}  // namespace tonnage::cli
