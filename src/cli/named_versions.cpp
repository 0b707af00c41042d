#include "cli/named_versions.hpp"

#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/resolve.hpp"
#include "ledger/lookup.hpp"
#include "os/directory.hpp"
#include "store/format/document.hpp"
#include "store/protocol/tags.hpp"

namespace tonnage::cli {
namespace {

bool is_stored(const store::Store& store, const std::string& name,
               store::Search search = store::Search::thorough) {
  return store::find_version(store, name, {.with_promoted = true}, {}, search).has_run();
}

// Whether `text`, which has an @, is an artifact's own name. Such a name cannot hide a tag of main's from
// another scope, where anyone may have stored it.
bool is_whole_name(const store::Store& store, const std::string& text) {
  const store::FoundVersion whole =
      store::find_version(store, text, {.with_promoted = true}, {}, store::Search::quick);
  if (!whole.has_run()) return false;
  const auto [name, tag] = split_at_reference(text);
  if (!store::find_by_tag(store, {name, tag}, {std::string(store::main_scope)}).has_run()) return true;
  if (whole.variants.front().address.scope != store::main_scope) return false;
  ci::console().warn(fmt::format("taking the artifact that is named {}; write {} for the tag", quote(text),
                                 shell_word(name + "@tag:" + tag)));
  return true;
}

// With neither `name` nor `text` stored, the whole text may be a cell whose export failed, and the error
// should say so.
bool may_be_name_of_cell(const store::Store& store, const std::string& text) {
  const std::string name = split_at_reference(text).first;
  // Damage to the newest version must not stand in the way of an older one.
  if (!store::if_readable([&] { return !is_stored(store, name); })) return false;
  if (Reference::is_keyword(split_at_reference(text).second)) return is_stored(store, text);
  return store::find_other_scopes(store, name).empty();
}

std::pair<std::string, Reference> split_reference(const store::Store& store, const std::string& text,
                                                  Purpose purpose) {
  const auto [name, reference] = split_at_reference(text);
  if (name == text) return {text, {}};
  // A store that lies could otherwise answer a whole digest with an artifact of that very name.
  if (const auto exact = find_digest_reference(text); exact && exact->is_whole_digest())
    return {name, *exact};
  if (purpose == Purpose::use && is_whole_name(store, text)) return {text, {}};
  const Reference parsed = Reference::parse(reference);
  if (purpose == Purpose::use && parsed.scope.empty() && may_be_name_of_cell(store, text)) return {text, {}};
  return {name, parsed};
}

std::vector<std::string> list_names(const store::Store& store, const std::string& glob) {
  const store::Listing listing = store::list_chosen_versions(store, {});
  if (!listing.damage.empty()) throw Error(ErrorKind::damaged, "{}", listing.damage.front());
  std::set<std::string> names;
  for (const store::StoredVersion& version : listing.artifacts) {
    if (os::glob_matches(glob, version.header.name)) names.insert(version.header.name);
  }
  return {names.begin(), names.end()};
}

// As split_reference, for a glob: names that match the whole text win.
std::pair<std::vector<std::string>, Reference> expand_glob(const store::Store& store,
                                                           const std::string& text) {
  const auto [glob, typed] = split_at_reference(text);
  if (std::vector<std::string> names = list_names(store, text); !names.empty() || glob == text)
    return {names, {}};
  const Reference reference = Reference::parse(typed);
  return {list_names(reference.scope.empty() ? store : store.as_scope(reference.scope), glob), reference};
}

// The good version may be one that a bad retry replaced.
store::RunVersions variants_in(store::FoundVersion found) {
  const auto is_chosen = [&](const auto& variant) { return variant.address.id == found.version->address.id; };
  if (found.version && std::ranges::none_of(found.variants, is_chosen)) return {*found.version};
  return std::move(found.variants);
}

store::VersionQuery bare_query(Session& session, Purpose purpose) {
  return {session.identity(), session.run_to_read(), purpose == Purpose::use};
}

void report_passed_over(const std::vector<store::PassedOver>& passed_over) {
  constexpr std::size_t max_told = 5;
  for (const auto& [version, reason] : std::span(passed_over).first(std::min(passed_over.size(), max_told))) {
    ci::console().say(
        printable(fmt::format("note: passing over {} of run {}, scope {}, because {}", version.header.name,
                              version.header.provenance.run, version.address.scope, reason)));
  }
  if (passed_over.size() > max_told)
    ci::console().say(fmt::format("note: and over {} more, which `tonnage list --all` shows",
                                  passed_over.size() - max_told));
}

}  // namespace

std::optional<Reference> find_digest_reference(const std::string& text) {
  std::optional<Reference> reference;
  best_effort([&] { reference = Reference::parse(split_at_reference(text).second); });
  return reference && reference->kind == Reference::Kind::digest ? reference : std::nullopt;
}

store::FoundVersion find_referenced(Session& session, const std::string& text, Purpose purpose) {
  check_name("artifact name", text.substr(0, std::max<std::size_t>(text.rfind('@'), 1)));
  const store::Store& store = session.store();
  const auto [name, reference] = split_reference(store, text, purpose);
  store::FoundVersion found = resolve(store, name, reference, bare_query(session, purpose));
  report_passed_over(found.passed_over);
  return found;
}

store::RunVersions require_referenced_variants(Session& session, const std::string& text) {
  return variants_in(find_referenced(session, text, Purpose::use));
}

bool has_reference(Session& session, const std::string& text) {
  return !split_reference(session.store(), text, Purpose::use).second.is_empty();
}

std::pair<std::string, std::optional<std::string>> name_and_run_of(Session& session,
                                                                   const std::string& text) {
  const auto [name, reference] = split_at_reference(text);
  if (name == text || !ledger::list_series(session.store(), text).empty() || is_stored(session.store(), text))
    return {text, {}};
  const Reference parsed = Reference::parse(reference);
  // A timed command has runs, but no versions.
  const bool may_be_run = parsed.kind == Reference::Kind::run || parsed.kind == Reference::Kind::run_or_tag;
  if (may_be_run && !is_stored(session.store(), name)) return {name, parsed.value};
  return {name, find_referenced(session, text, Purpose::look).variants.front().header.provenance.run};
}

std::vector<store::StoredVersion> select_versions(Session& session, const std::string& text) {
  const store::Store& store = session.store();
  const std::string glob = split_at_reference(text).first;
  if (glob.find_first_of("*?[") == std::string::npos || is_stored(store, glob, store::Search::quick))
    return require_referenced_variants(session, text);
  std::vector<std::string> names;
  Reference reference;
  std::tie(names, reference) = expand_glob(store, text);
  const store::VersionQuery wanted = bare_query(session, Purpose::use);
  std::vector<store::FoundVersion> found(names.size());
  store.in_parallel(names.size(), [&](std::size_t i) {
    found[i] = try_resolve(store, names[i], reference, wanted);
    found[i].root.reset();
  });
  std::vector<store::StoredVersion> versions;
  for (store::FoundVersion& one : found) {
    report_passed_over(one.passed_over);
    std::ranges::move(variants_in(std::move(one)), std::back_inserter(versions));
  }
  if (!versions.empty()) return versions;
  if (!store.exists()) throw ledger::no_such_store(store);
  throw Error(ErrorKind::not_found, "no version matches {}{}, as seen from scope {}", quote(text),
              wanted.run && reference.is_empty() ? " in run " + printable(*wanted.run) : "", store.scope())
      .with_hint("`tonnage list --all` shows every version");
}

store::Listing list_matching_versions(Session& session, const std::string& text,
                                      const std::function<store::Listing()>& list) {
  const auto [glob, reference] = split_at_reference(text);
  if (glob != text && session.store().is_published()) return {select_versions(session, text)};
  store::Listing listing = list();
  std::erase_if(listing.artifacts,
                [&](const auto& version) { return !os::glob_matches(text, version.header.name); });
  return glob != text && listing.artifacts.empty() ? store::Listing{select_versions(session, text)} : listing;
}

void warn_if_not_good(const store::RootHeader& header) {
  if (header.is_good()) return;
  ci::console().warn(printable(fmt::format("{} of run {} failed a budget: {}", header.name,
                                           header.provenance.run, header.failed_budget)));
}

store::Root require_referenced(Session& session, const std::string& text, Purpose purpose) {
  store::Root root = ledger::require_one_variant(find_referenced(session, text, purpose));
  const store::RootHeader& header = root.header;
  const store::Identity reader = session.identity();
  const bool is_by_run =
      text == header.name || (header.tags.empty() && text.find("@digest:") == std::string::npos);
  if (purpose == Purpose::use && !header.writer.runner.empty() && header.writer.family() != reader.family()) {
    ci::console().say(
        printable(fmt::format("note: {} has no {} from {}, so this one is from {}",
                              is_by_run ? "run " + header.provenance.run : "that reference", header.name,
                              quote(reader.family()), quote(header.writer.family()))));
  }
  if (purpose == Purpose::use) warn_if_not_good(header);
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
