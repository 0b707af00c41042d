#include "base/text.hpp"
#include "ci/console.hpp"
#include "ci/job.hpp"
#include "cli/command.hpp"
#include "matrix/cells.hpp"
#include "os/machine.hpp"
#include "report/summary.hpp"
#include "runner/planning.hpp"
#include "runner/scheduler.hpp"

namespace tonnage::cli {
namespace {

class Run final : public TimingCommand {
public:
  explicit Run(CLI::App& app)
      : TimingCommand(app, "run", "Export, time, gate and store the cells",
                      "tonnage run --models mv3 --configs xnnpack_q8 --keep out") {
    constexpr std::size_t max_jobs = 256;
    filter_options(filter_);
    option("--shard", shard_, "I/N|auto", "Only shard I of N, counted from 1; auto asks the scheduler");
    option("--jobs,-j", jobs_, "N", "Export up to N cells at once, as memory allows")
        .check(CLI::Range(std::size_t{1}, max_jobs));
    option("--jobs-memory", jobs_memory_, "SIZE",
           "What those may need together; 90% of the memory by default");
    option("--keep", keep_, "DIR", "Also leave each cell's outputs in DIR/MODEL/CONFIG");
    flag("--no-upload", no_upload_, "Record times, sizes and digests, and store no outputs");
    flag("--force", force_, "Export even where the cache has the result");
    flag("--check-determinism", check_determinism_, "Export each cell twice, and report what differs");
  }

  Reply run(Session& session) override {
    const std::optional<matrix::Shard> shard = read_shard(session);
    runner::Context shared = context(session, session.require_project().directory);
    std::vector<matrix::Cell> cells = session.cells(filter_, shared.runner.name);
    for (matrix::Cell& cell : cells) {
      apply_flags(cell.settings);
      if (cell.is_only_needed) ci::console().say(fmt::format("note: a selected cell needs {}", cell.name));
      cell.settings.upload = cell.settings.upload && !no_upload_;
    }
    const runner::RunOptions options = run_options(session, shared);

    store::Store& store = session.writable_store();
    session.pass_on_options("TONNAGE_STORE", store.location());
    runner::open_run(store, shared.provenance, shared.writer.author);
    if (shard) {
      // Every shard's cells are declared, so that a shard whose runner never starts still shows as missing.
      runner::declare_cells(store, shared.provenance, cells);
      const ledger::Split split = runner::split_cells(store, shared.provenance.run, cells, shard->count);
      std::erase_if(cells,
                    [&](const matrix::Cell& cell) { return !contains(split[shard->number - 1], cell.name); });
    }
    runner::declare_cells(store, shared.provenance, cells, shared.runner);
    ci::console().say(fmt::format("run {}, attempt {}, scope {}: {}, store {}", shared.provenance.run,
                                  shared.provenance.attempt, store.scope(), count_of(cells.size(), "cell"),
                                  printable(store.location())));

    auto [records, store_error] = runner::run_cells(cells, store, shared, options);
    const report::Summary summary{shared.provenance.run, std::move(records)};
    Reply reply{as_text(summary), as_json(summary), summary.exit_code()};
    reply.json["scope"] = store.scope();
    if (store_error) reply.exit_code = static_cast<int>(store_error->kind());
    return reply;
  }

private:
  [[nodiscard]] std::optional<matrix::Shard> read_shard(const Session& session) const {
    if (shard_.empty()) return std::nullopt;
    const matrix::Shard shard = matrix::parse_shard(shard_ == "auto" ? ci::detect_shard() : shard_);
    if (!session.known_run()) {
      throw Error(ErrorKind::usage, "shards must share a run, and none is known")
          .with_hint("give every shard the same --run or TONNAGE_RUN");
    }
    return shard;
  }

  runner::RunOptions run_options(Session& session, const runner::Context& shared) const {
    const matrix::Project& project = session.require_project();
    runner::RunOptions options{.directory = project.directory,
                               .config_place = ci::place_in_repository(project.file),
                               .secrets = project.secrets,
                               .state_directory = session.state_directory(),
                               .jobs = jobs_,
                               .force = force_ || check_determinism_,
                               .check_determinism = check_determinism_};
    options.jobs_memory = jobs_memory_.empty() ? os::memory_limit() / 10 * 9 : parse_size(jobs_memory_);
    if (!keep_.empty()) options.keep_directory = keep_;
    if (!session.options().file.empty())
      options.invocation += " --file " + shell_word(session.options().file);
    try {
      const auto base =
          shared.base ? matrix::load_project(*shared.base / project.file.filename()) : std::nullopt;
      if (base) options.base_cells = matrix::expand(*base, shared.runner.name).cells;
    } catch (const Error& error) {
      // The base's config may be broken, and this change may be the one that mends it.
      ci::console().warn(fmt::format(
          "the base runs this checkout's commands, because its own config is broken: {}", error.what()));
    }
    return options;
  }

  matrix::Filter filter_;
  std::string shard_;
  std::size_t jobs_ = 1;
  std::string jobs_memory_;
  std::string keep_;
  bool no_upload_ = false;
  bool force_ = false;
  bool check_determinism_ = false;
};

}  // namespace

CommandPointer add_run(CLI::App& app) {
  return std::make_unique<Run>(app);
}

}  // namespace tonnage::cli
