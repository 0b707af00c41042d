#include "cli/named_versions.hpp"

#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/resolve.hpp"
#include "ledger/lookup.hpp"
#include "os/directory.hpp"
#include "store/format/document.hpp"

namespace tonnage::cli {
namespace {

bool is_stored(const store::Store& store, const std::string& name,
               store::Search search = store::Search::thorough) {
  return store::find_version(store, name, {}, {}, search).has_run();
}

std::pair<std::string, Reference> split_reference(const store::Store& store, const std::string& text,
                                                  Purpose purpose) {
  const auto [name, reference] = split_at_reference(text);
  if (name == text) return {text, {}};
  // A store that lies could otherwise answer a whole digest with an artifact of that very name.
  if (const auto exact = find_digest_reference(text); exact && exact->is_whole_digest())
    return {name, *exact};
  if (purpose == Purpose::use && is_stored(store, text, store::Search::quick)) return {text, {}};
  const Reference parsed = Reference::parse(reference);
  if (purpose == Purpose::look || !parsed.scope.empty()) return {name, parsed};
  // Damage to the newest version must not stand in the way of an older one.
  const bool is_unknown = store::if_readable([&, &plain = name] { return !is_stored(store, plain); });
  // With neither name stored, the whole text may be a cell whose export failed, and the error should say so.
  const bool is_whole =
      is_unknown && (Reference::is_keyword(reference) ? is_stored(store, text)
                                                      : store::find_other_scopes(store, name).empty());
  return is_whole ? std::pair(text, Reference()) : std::pair(name, parsed);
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
  auto [glob, typed_reference] = split_at_reference(text);
  if (glob.find_first_of("*?[") == std::string::npos || is_stored(store, glob, store::Search::quick))
    return require_referenced_variants(session, text);
  const auto names_matching = [](const store::Store& listed, const std::string& pattern) {
    const store::Listing listing = store::list_chosen_versions(listed, {});
    if (!listing.damage.empty()) throw Error(ErrorKind::damaged, "{}", listing.damage.front());
    std::set<std::string> names;
    for (const store::StoredVersion& version : listing.artifacts) {
      if (os::glob_matches(pattern, version.header.name)) names.insert(version.header.name);
    }
    return std::vector(names.begin(), names.end());
  };
  std::vector<std::string> names = names_matching(store, text);
  const Reference reference = names.empty() && glob != text ? Reference::parse(typed_reference) : Reference();
  if (names.empty() && glob != text)
    names = names_matching(reference.scope.empty() ? store : store.as_scope(reference.scope), glob);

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
