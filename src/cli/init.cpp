#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "os/directory.hpp"

namespace tonnage::cli {
namespace {

constexpr std::string_view starter_config =
    R"(# Each model is exported with each config. One such pair is a cell, named MODEL/CONFIG.
# Try `tonnage plan`, then `tonnage run`, then `tonnage pull my-model/fp32 out`.

# store: s3://my-bucket/models    # by default, the directory .tonnage/ beside this file
budget: 30m                       # judged afterwards; or {time: 30m, memory: 48GiB, size: +2%}
timeout: 1h                       # kills

models: [my-model, my-org/other-model]   # or a map of settings, such as {my-model: {env: {REPO: a/b}}}

configs:
  fp32:
    # Commands run under bash, in this directory, with MODEL, CONFIG and an empty directory OUT.
    # What the export leaves in OUT is stored. Put yours here, such as:
    #   python export.py "$MODEL" --output-dir "$OUT"
    run: echo "$MODEL as $CONFIG" > "$OUT/model.txt"

  int8:
    models: ["my-org/*"]          # globs; by default, every model
    env: {QUANT: int8}
    run: echo "$MODEL with $QUANT" > "$OUT/model.txt"
    # except: [my-org/too-large]
    # matrix: {group: [32, 64]}                         # the configs int8_32 and int8_64, each with $GROUP
    # exclude: [{model: my-org/other-model, group: 64}]
    # needs: fp32                                       # that cell runs first, and its files are in $IN
    # requires: {programs: [python], env: [HF_TOKEN]}   # without the variable, the cell is skipped
    # setup: ./download.sh "$MODEL"                     # timed, but outside the budget
    # check: ./evaluate.sh "$OUT" > "$METRICS"          # lines such as accuracy=0.91
    # budget: {metrics: {accuracy: {min: 0.9, max_drop: 0.005}}}   # a floor, and a limit against main
    # outputs: ["*.pte"]                                # each must match; by default, all of OUT
    # cache:                                            # skips the export when none of this has changed
    #   inputs: [export.py]
    #   fingerprint: [pip freeze]

# overrides:                      # later entries win
#   - {model: "my-org/*", config: "*", budget: 45m, runner: linux.12xlarge}
#   - {model: my-model, config: fp32, skip: "accuracy is broken"}
)";

void create_file(const os::Path& path, std::string_view text) {
  const os::File file = os::File::create(path);
  file.write_at(0, bytes_of(text));
  file.flush();
}

class Init final : public Command {
public:
  explicit Init(CLI::App& app) : Command(app, "init", "Write a commented tonnage.yaml", "tonnage init") {}

  Reply run(Session& session) override {
    const os::Path file = session.config_file();
    if (os::info(file, os::Links::keep))
      throw Error(ErrorKind::usage, "{} exists already", quote(file.native()));
    create_file(file, starter_config);
    // The directory ignores itself, so the user's own .gitignore needs no line for it.
    const os::Path ignore_file = session.default_store() / ".gitignore";
    os::make_directories(session.default_store());
    if (!os::info(ignore_file, os::Links::keep)) create_file(ignore_file, "*\n");
    ci::console().say(fmt::format("wrote {}; put your export command in it", file.native()));
    return {.json = {{"file", file}}};
  }
};

}  // namespace

CommandPointer add_init(CLI::App& app) {
  return std::make_unique<Init>(app);
}

}  // namespace tonnage::cli
