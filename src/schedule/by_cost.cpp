#include "schedule/by_cost.h"

#include "schedule/manual.h"

namespace plait {

CostScheduler::CostScheduler(const Graph& graph, const Lineup& lineup, const Rules& rules,
                             Prices& prices, Meter& meter, Evaluator evaluate,
                             const Progress& progress)
    : graph_(graph),
      declared_(with_declared_shapes(graph, evaluate)),
      lineup_(lineup),
      prices_(prices),
      domains_(lineup.all),
      manual_(place_manually(graph, lineup, rules)),
      contenders_(find_contenders(rules)),
      units_(find_units(declared_, contenders_, [&](BackendId backend, const Partition& partition) {
        return meter.groups(partition, backend);
      })) {
  for (const Unit& unit : units_) {
    for (const BackendId backend : contenders(unit)) {
      if (has_price(unit)) prices.want(unit, backend);
      for (const Tensor& tensor : unit.part.graph.tensors) {
        if (tensor.is_constant() || !domains_.of(backend, tensor.rank())) continue;
        prices.want_transfers(backend, static_cast<int64_t>(tensor.bytes()));
      }
    }
  }
  prices.measure_missing(meter, progress);
}

Contenders CostScheduler::find_contenders(const Rules& rules) const {
  Contenders all;
  for (const OperationId id : graph_.operations.ids()) {
    const Operation& operation = graph_.operations[id];
    const bool is_ruled = manual_[id].is_fixed || rules.find(operation) != nullptr;
    std::vector<BackendId> backends;
    for (const BackendId backend : IdRange<BackendId>{is_ruled ? 0 : lineup_.listed}) {
      if (!lineup_.all[backend]->refusal(graph_, operation)) backends.push_back(backend);
    }
    if (backends.empty()) backends.push_back(manual_[id].backend);
    all.add(std::move(backends));
  }
  return all;
}

// A reshape is a view, and a user's kernel is not run on made-up data just to be timed.
bool CostScheduler::has_price(const Unit& unit) const {
  const OperationId first = unit.operations[0];
  return unit.operations.size() > 1 ||
         (!manual_[first].is_fixed && !graph_.operations[first].is_one_of<Reshape, Custom>());
}

std::vector<double> CostScheduler::times_of(const Unit& unit) const {
  std::vector<double> times(caller() + 1, heft::kImpossible);
  for (const BackendId backend : contenders(unit)) {
    times[index_of(backend)] =
        has_price(unit) ? prices_.of(unit, backend).value_or(heft::kImpossible) : 0;
  }
  if (std::ranges::min(times) == heft::kImpossible) {
    times[index_of(manual_[unit.operations[0]].backend)] = 0;
  }
  return times;
}

heft::Transfer CostScheduler::transfer(TensorId value, size_t from, size_t to) const {
  const Tensor& tensor = declared_.graph.tensors[value];
  const auto domain = [&](size_t processor) {
    return processor == caller() ? Domain{} : domains_.of(BackendId(processor), tensor.rank());
  };
  if (domain(from) == domain(to)) return {};
  const auto bytes = static_cast<int64_t>(tensor.bytes());
  heft::Transfer trip{0, domain(to) ? to : from};
  if (domain(from)) trip.time += prices_.of_transfer(BackendId(from), Direction::download, bytes);
  if (domain(to)) trip.time += prices_.of_transfer(BackendId(to), Direction::upload, bytes);
  return trip;
}

// The tasks are the caller handing over the inputs, the units, and the caller taking the outputs.
// The values are the tensors.
heft::Problem CostScheduler::problem(Executor executor) const {
  heft::Problem problem{.producers = std::vector<size_t>(graph_.tensors.size())};
  const auto add_task = [&](std::vector<double> times, const std::vector<TensorId>& inputs) {
    heft::Task& task = problem.tasks.emplace_back(heft::Task{std::move(times)});
    for (const TensorId input : inputs) task.inputs.push_back(index_of(input));
  };
  std::vector<double> caller_only(caller() + 1, heft::kImpossible);
  caller_only[caller()] = 0;
  add_task(caller_only, {});
  for (const Unit& unit : units_) {
    for (const TensorId output : unit.part.outer_outputs) {
      problem.producers[index_of(output)] = problem.tasks.size();
    }
    add_task(times_of(unit), unit.part.outer_inputs);
  }
  add_task(caller_only, graph_.outputs);

  for (const auto& backend : lineup_.all) {
    const bool is_apart = executor == Executor::parallel && !backend->info().uses_host_cores;
    problem.timelines.push_back(is_apart ? problem.timelines.size() + 1 : 0);
  }
  problem.timelines.push_back(0);
  problem.transfer = [this](size_t value, size_t from, size_t to) {
    return transfer(TensorId(value), from, to);
  };
  return problem;
}

// Empty if there was no contest.
std::string CostScheduler::reason(const std::vector<double>& times) const {
  std::vector<std::string> offers;
  for (const BackendId id : lineup_.all.ids()) {
    const double time = times[index_of(id)];
    if (time != heft::kImpossible)
      offers.push_back(format("{:.1f} us on {}", time, lineup_.name(id)));
  }
  return offers.size() > 1 ? format("HEFT, from {}, and the transfers", join(offers)) : "";
}

CostedPlacement CostScheduler::place(Executor executor) const {
  const heft::Problem tasks = problem(executor);
  const heft::Schedule schedule = heft::solve(tasks);
  Placement placement = manual_;
  for (size_t unit = 0; unit < units_.size(); ++unit) {
    const auto backend = BackendId(schedule.processors[unit + 1]);
    const std::string why = reason(tasks.tasks[unit + 1].times);
    for (const OperationId id : units_[unit].operations) {
      if (!why.empty() || backend != manual_[id].backend) {
        placement[id] = {backend, why.empty() ? "HEFT, as the only one that could be timed" : why};
      }
    }
  }
  return {std::move(placement), schedule.length};
}

}  // namespace plait
