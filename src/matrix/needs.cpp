#include "matrix/needs.hpp"

#include <numeric>
#include <set>

#include "base/text.hpp"

namespace tonnage::matrix {
namespace {

using Positions = std::map<std::string_view, std::size_t>;

// A matrix may be large, and most have no needs, so then the result is empty.
Positions positions_of(const std::vector<Cell>& cells) {
  Positions positions;
  if (std::ranges::all_of(cells, [](const Cell& cell) { return cell.settings.needs.empty(); }))
    return positions;
  for (const Cell& cell : cells) positions.emplace(cell.name, positions.size());
  return positions;
}

Error unknown_need(const Cell& cell, const Need& need, const std::vector<Cell>& cells) {
  const Error error(ErrorKind::usage, "{}: {} needs {}, and there is no such cell", need.place, cell.name,
                    quote(need.cell));
  if (contains(need.text, '/')) return error.with_hint("{}", suggest(need.text, names_of(cells)));
  std::set<std::string> configs;
  for (const Cell& other : cells) configs.insert(other.config);
  if (!configs.contains(need.text))
    return error.with_hint("{}", suggest(need.text, {configs.begin(), configs.end()}));
  return error.with_hint("the config {} leaves out that model, so {} must too", quote(need.text),
                         quote(cell.config));
}

// Several needed cells each get a directory in $IN, named as they are written, and none may lie in another.
void require_places_apart(const Cell& cell) {
  std::set<std::string_view> texts;
  for (const Need& need : cell.settings.needs) texts.insert(need.text);
  for (const Need& need : cell.settings.needs) {
    const auto inner = texts.lower_bound(need.text + "/");
    if (inner != texts.end() && inner->starts_with(need.text + "/"))
      throw Error(ErrorKind::usage, "{}: in $IN, {} would lie inside {}", need.place, quote(*inner),
                  quote(need.text));
  }
}

// Returns the cells' positions, each after those of the cells that it needs. A chain may be as long as the
// matrix, so this does not recurse.
std::vector<std::size_t> order_by_needs(const std::vector<Cell>& cells, const Positions& positions) {
  enum class State { unseen, on_the_path, ordered };
  std::vector<State> states(cells.size());
  std::vector<std::size_t> next_needs(cells.size());
  std::vector<std::size_t> order;
  for (std::size_t start = 0; start < cells.size(); ++start) {
    std::vector<std::size_t> path(states[start] == State::unseen ? 1 : 0, start);
    while (!path.empty()) {
      const std::size_t at = path.back();
      const std::vector<Need>& needs = cells[at].settings.needs;
      states[at] = next_needs[at] < needs.size() ? State::on_the_path : State::ordered;
      if (states[at] == State::ordered) {
        order.push_back(at);
        path.pop_back();
        continue;
      }
      const Need& need = needs[next_needs[at]++];
      const std::size_t needed = positions.at(need.cell);
      if (states[needed] == State::unseen) path.push_back(needed);
      if (states[needed] != State::on_the_path) continue;
      std::vector<std::string> cycle;
      for (auto step = std::ranges::find(path, needed); step != path.end(); ++step)
        cycle.push_back(cells[*step].name);
      throw Error(ErrorKind::usage, "{}: `needs` goes in a cycle, from {} back to {}", need.place,
                  join_some(cycle), need.cell);
    }
  }
  return order;
}

}  // namespace

void resolve_needs(std::vector<Cell>& cells) {
  const Positions positions = positions_of(cells);
  if (positions.empty()) return;
  for (Cell& cell : cells) {
    if (cell.is_skipped()) cell.settings.needs.clear();
    std::set<std::string> named;
    require_places_apart(cell);
    for (Need& need : cell.settings.needs) {
      need.cell = contains(need.text, '/') ? need.text : cell.model + "/" + need.text;
      if (!positions.contains(need.cell)) throw unknown_need(cell, need, cells);
      if (!named.insert(need.cell).second)
        throw Error(ErrorKind::usage, "{}: {} needs {} twice", need.place, cell.name, need.cell);
    }
  }
  for (const std::size_t position : order_by_needs(cells, positions)) {
    Settings& settings = cells[position].settings;
    for (const Need& need : settings.needs) {
      if (cells[positions.at(need.cell)].is_skipped())
        settings.skip = fmt::format("it needs {}, which is skipped", need.cell);
    }
    if (!settings.skip.empty()) settings.needs.clear();
  }
}

void keep_with_needs(std::vector<Cell>& cells, const CellPredicate& is_picked) {
  const Positions positions = positions_of(cells);
  std::set<std::string> needed;
  std::vector<const Cell*> unvisited;
  for (Cell& cell : cells) {
    cell.is_only_needed = !is_picked(cell);
    if (!cell.is_only_needed) unvisited.push_back(&cell);
  }
  while (!unvisited.empty()) {
    const Cell* cell = unvisited.back();
    unvisited.pop_back();
    for (const Need& need : cell->settings.needs) {
      if (needed.insert(need.cell).second) unvisited.push_back(&cells[positions.at(need.cell)]);
    }
  }
  std::erase_if(cells, [&](const Cell& cell) { return cell.is_only_needed && !needed.contains(cell.name); });
}

std::vector<Job> group_into_jobs(const std::vector<Cell>& cells) {
  const Positions positions = positions_of(cells);
  std::vector<std::size_t> leaders(cells.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](std::size_t at) {
    while (leaders[at] != at) at = leaders[at] = leaders[leaders[at]];
    return at;
  };
  for (std::size_t i = 0; i < cells.size(); ++i) {
    for (const Need& need : cells[i].settings.needs)
      leaders[leader_of(i)] = leader_of(positions.at(need.cell));
  }
  std::vector<Job> jobs;
  std::map<std::size_t, std::size_t> job_of_leader;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].is_skipped()) continue;
    const auto [position, is_new] = job_of_leader.emplace(leader_of(i), jobs.size());
    Job& job = is_new ? jobs.emplace_back() : jobs[position->second];
    job.cells.push_back(&cells[i]);
    const std::string& label = cells[i].settings.runner;
    if (job.runner.empty()) job.runner = label;
    if (label.empty() || label == job.runner) continue;
    throw Error(ErrorKind::usage,
                "{} asks for the runner {}, but through `needs` it shares a job with a cell on {}",
                cells[i].name, quote(label), quote(job.runner))
        .with_hint("give those cells one `runner`");
  }
  return jobs;
}

}  // namespace tonnage::matrix
