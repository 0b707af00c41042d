#include "ledger/lookup.hpp"

#include "base/text.hpp"
#include "ledger/runs.hpp"
#include "store/format/document.hpp"

namespace tonnage::ledger {
namespace {

std::string explain(const Record& record) {
  switch (record.status) {
    case Status::skipped: return "it was skipped: " + record.reason;
    case Status::cancelled: return "its export was cancelled";
    case Status::missing:
      return "it was planned but never reported: its job has not finished, or its runner died";
    case Status::failed:
    case Status::timed_out:
      return fmt::format("its export {}: {}", record.status == Status::failed ? "failed" : "timed out",
                         record.failure ? record.failure->message : "");
    default:
      return record.stored ? "it was stored, and has since been removed" : "it ran with uploading turned off";
  }
}

// The error of a failed upload offers a `push` that finishes it, which writes no record.
void apply_finished_upload(const Store& store, Record& record) {
  if (!record.failure || record.failure->cause != "upload") return;
  const auto is_its = [&](const store::StoredVersion& version) {
    const store::RootHeader& header = version.header;
    return (header.writer.runner.empty() || header.writer.runner == record.runner) &&
           header.provenance.time >= record.started;
  };
  const auto version =
      find_version(store, record.name, {.run = record.provenance.run, .admits = is_its}).version;
  if (!version) return;
  const bool is_over_budget = std::ranges::count(record.findings, Level::fail, &Finding::level) > 0;
  record.status = is_over_budget ? Status::over_budget : Status::passed;
  record.reason = "uploaded afterwards";
  record.failure.reset();
  record.stored = true;
  record.digest = version->header.digest;
}

std::optional<std::string> latest_run_of(const std::vector<const Store*>& stores, const std::string& author) {
  std::optional<RunStart> latest;
  for (const Store* store : stores) {
    const auto start = latest_run(*store, author);
    if (start && (!latest || start->order() > latest->order())) latest = start;
  }
  return latest ? std::optional(latest->run) : std::nullopt;
}

void refuse_if_only_promoted(const Store& store, const std::string& name) {
  const store::RunVersions variants = find_version(store, name, {.with_promoted = true}).variants;
  if (variants.empty() || variants.front().header.promoted_from.empty()) return;
  const store::RootHeader& header = variants.front().header;
  const std::string reference =
      header.tag_names().empty() ? "digest:" + abbreviate(header.digest) : *header.tag_names().begin();
  throw Error(ErrorKind::not_found, "main has only promoted versions of {}, and none of its own", quote(name))
      .with_hint("name one, as in {}", shell_word(name + "@" + reference));
}

}  // namespace

store::FoundVersion require_any_variant(const Store& store, const std::string& name,
                                        const store::VersionQuery& wanted) {
  store::FoundVersion found = find_version(store, name, wanted);
  if (found.has_run()) return found;
  const auto is_bad = [](const store::PassedOver& one) { return !one.version.header.is_good(); };
  if (const auto bad = std::ranges::find_if(found.passed_over, is_bad); bad != found.passed_over.end()) {
    throw Error(ErrorKind::not_found, "{} has no good version: in run {} {}", quote(name),
                printable(bad->version.header.provenance.run), printable(bad->reason))
        .with_hint(
            "{} takes the latest whatever its status{}", shell_word(name + "@latest"),
            bad->version.address.scope == main_scope ? ", and `tonnage accept` makes that one good" : "");
  }

  const std::optional<std::string>& run = wanted.run;
  if (!run) refuse_if_only_promoted(store, name);
  if (store.is_published()) {
    throw Error(ErrorKind::not_found, "no artifact {} in {}{}", quote(name),
                run ? fmt::format("run {} of ", *run) : "", store.location())
        .with_hint("{}", run ? "`--run latest` takes the newest from any run"
                             : "a web server lists no names, so check the spelling");
  }
  const auto explaining_run =
      run ? run : store::if_readable([&] { return latest_run_of({&store}, wanted.reader.author); });
  RunLog log;
  if (explaining_run) log.gather(store, *explaining_run);
  std::vector<std::string> names;
  for (const Record& record : log.resolve()) {
    if (record.name == name) {
      throw Error(ErrorKind::not_found, "run {} has no artifact {}, because {}", *explaining_run, quote(name),
                  printable(explain(record)));
    }
    names.push_back(record.name);
  }
  for (const store::StoredVersion& artifact : list_chosen_versions(store, {}).artifacts) {
    if (!contains(names, artifact.header.name)) names.push_back(artifact.header.name);
  }
  if (names.empty() && !store.exists()) throw no_such_store(store).within("cannot find " + quote(name));

  const Error error(ErrorKind::not_found, "no artifact {} in {}{}, as seen from scope {}", quote(name),
                    run ? fmt::format("run {} of ", *run) : "", store.location(), store.scope());
  if (contains(names, name)) throw error.with_hint("another run stored it; `--run latest` takes the newest");
  throw error.with_hint("{}", names.empty() ? "nothing is stored there yet" : suggest(name, names));
}

void require_stored_name(const Store& store, const std::string& name) {
  std::ignore = require_any_variant(store, name, {.with_promoted = true});
}

store::Root require_one_variant(store::FoundVersion found) {
  if (found.root) return *std::move(found.root);
  if (found.version) require_supported(found.version->header);
  const store::RootHeader& first = found.variants.front().header;
  std::string message = fmt::format("run {} stored different files as {}, and none is for this machine:",
                                    printable(first.provenance.run), quote(first.name));
  for (const auto& [address, header] : found.variants) {
    message +=
        fmt::format("\n  runner class {} on {}: {}, digest {}", quote(header.writer.runner),
                    printable(header.writer.platform), format_size(header.bytes), abbreviate(header.digest));
  }
  throw Error(ErrorKind::usage, "{}", message)
      .with_hint("name one of these classes with --runner or TONNAGE_RUNNER");
}

RunReport require_run(const std::vector<const Store*>& stores, const std::optional<std::string>& run,
                      const std::string& author) {
  const Store& first = *stores.front();
  const std::optional<std::string> wanted = run ? run : latest_run_of(stores, author);
  if (!wanted && !first.exists() && stores.size() == 1) throw no_such_store(first);
  if (!wanted) {
    throw Error(ErrorKind::not_found, "no run in {} has cells, as seen from scope {}", first.location(),
                first.scope())
        .with_hint(
            "`run` and `time` record them; a pull request's are under its own --scope, such as pr-123");
  }
  RunLog log;
  for (const Store* store : stores) log.gather(*store, *wanted);
  if (log.empty()) throw no_such_run(first, *wanted);
  RunReport report{*wanted, log.resolve(), log.damage};
  for (Record& record : report.cells) {
    apply_finished_upload(first, record);
    mask_secrets_in(record);
  }
  return report;
}

std::vector<Series> require_series(const Store& store, const std::optional<std::string>& name,
                                   const std::string& runner) {
  std::vector<Series> found = list_series(store, name);
  std::vector<std::string> others;
  others.reserve(found.size());
  for (const Series& series : found) others.push_back(series.runner);
  std::erase_if(found, [&](const Series& series) { return !runner.empty() && series.runner != runner; });
  for (Series& series : found) {
    for (Sample& sample : series.samples) mask_secrets_in(sample);
  }
  if (!found.empty()) return found;
  if (!others.empty())
    throw Error(ErrorKind::not_found, "there is no history on {}", quote(runner))
        .with_hint("{}", suggest(runner, others));
  if (!store.exists()) throw no_such_store(store);

  for (const Series& series : list_series(store, std::nullopt)) others.push_back(series.name);
  const auto meant = name ? nearest(*name, others) : std::nullopt;
  const Error error(ErrorKind::not_found, "{} has no history", name ? quote(*name) : store.location());
  if (meant) throw error.with_hint("did you mean {}?", quote(*meant));
  throw error.with_hint("only successful, uncached exports that ran alone in the scope main add to it");
}

Error no_such_run(const Store& store, const std::string& run) {
  if (!store.exists() && !latest_run(store, "")) return no_such_store(store);
  return Error(ErrorKind::not_found, "{} has nothing of run {}, as seen from scope {}", store.location(),
               quote(run), store.scope())
      .with_hint("`tonnage list` shows the runs; a pull request's are under its own --scope, such as pr-123");
}

Error no_such_store(const Store& store) {
  return Error(ErrorKind::not_found, "there is no store at {}", store.location())
      .with_hint("name it with --store, TONNAGE_STORE, or `store` in tonnage.yaml");
}

}  // namespace tonnage::ledger
