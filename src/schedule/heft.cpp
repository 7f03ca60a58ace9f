#include "schedule/heft.h"

#include <numeric>

#include "base/function_ref.h"
#include "schedule/timeline.h"

namespace plait::heft {
namespace {

using Table = std::vector<std::vector<double>>;  // by task or value, then by processor

double transfer_time(const Problem& problem, size_t value, size_t from, size_t to) {
  return from == to ? 0 : problem.transfer(value, from, to).time;
}

std::vector<size_t> possible_processors(const Task& task) {
  std::vector<size_t> processors;
  for (size_t p = 0; p < task.times.size(); ++p) {
    if (task.times[p] != kImpossible) processors.push_back(p);
  }
  return processors;
}

template <class Measure>
double mean_over(const Task& task, const Measure& measure) {
  const std::vector<size_t> processors = possible_processors(task);
  double sum = 0;
  for (const size_t p : processors) sum += measure(p);
  return sum / static_cast<double>(processors.size());
}

// A task's upward rank is the longest path from it to the end, at mean costs.
std::vector<size_t> by_falling_rank(const Problem& problem) {
  std::vector<double> ranks(problem.tasks.size());
  for (size_t t = ranks.size(); t-- > 0;) {
    const Task& task = problem.tasks[t];
    ranks[t] += mean_over(task, [&](size_t p) { return task.times[p]; });
    for (const size_t value : task.inputs) {
      const size_t producer = problem.producers[value];
      const double trip = mean_over(problem.tasks[producer], [&](size_t from) {
        return mean_over(task, [&](size_t to) { return transfer_time(problem, value, from, to); });
      });
      ranks[producer] = std::max(ranks[producer], trip + ranks[t]);
    }
  }
  std::vector<size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t t) { return ranks[t]; });
  return order;
}

// The least time from a task's end on a processor to the end of all, if none were ever busy.
Table optimistic_remainders(const Problem& problem) {
  Table remainders(problem.tasks.size(), std::vector<double>(problem.timelines.size()));
  for (size_t t = remainders.size(); t-- > 0;) {
    for (const size_t value : problem.tasks[t].inputs) {
      std::vector<double>& producers = remainders[problem.producers[value]];
      for (const size_t from : possible_processors(problem.tasks[problem.producers[value]])) {
        double least = kImpossible;
        for (const size_t to : possible_processors(problem.tasks[t])) {
          least = std::min(least, transfer_time(problem, value, from, to) +
                                      problem.tasks[t].times[to] + remainders[t][to]);
        }
        producers[from] = std::max(producers[from], least);
      }
    }
  }
  return remainders;
}

// A schedule as it grows, one task at a time.
class Pass {
 public:
  explicit Pass(const Problem& problem)
      : problem_(problem),
        timelines_(std::ranges::max(problem.timelines) + 1),
        schedule_{std::vector<size_t>(problem.tasks.size())},
        ends_(problem.tasks.size()),
        arrivals_(problem.producers.size(), std::vector(problem.timelines.size(), kImpossible)) {}

  // When the task would end there.
  double try_out(size_t task, size_t processor) {
    const double end = book(task, processor);
    for (const Booking& booking : bookings_) {
      booking.timeline->cancel(booking.ready, booking.duration, booking.end);
      if (booking.arrival != nullptr) *booking.arrival = kImpossible;
    }
    return end;
  }

  void assign(size_t task, size_t processor) {
    ends_[task] = book(task, processor);
    schedule_.processors[task] = processor;
    schedule_.length = std::max(schedule_.length, ends_[task]);
  }

  const Schedule& schedule() const { return schedule_; }

 private:
  struct Booking {
    Timeline* timeline;
    double ready;
    double duration;
    double end;
    double* arrival;
  };

  double occupy(size_t processor, double ready, double duration, double* arrival = nullptr) {
    Timeline& timeline = timelines_[problem_.timelines[processor]];
    return bookings_
        .emplace_back(Booking{&timeline, ready, duration, timeline.book(ready, duration), arrival})
        .end;
  }

  double arrival_of(size_t value, size_t processor) {
    const size_t producer = problem_.producers[value];
    const size_t source = schedule_.processors[producer];
    if (source == processor) return ends_[producer];
    double& arrival = arrivals_[value][processor];
    if (arrival == kImpossible) {
      const Transfer transfer = problem_.transfer(value, source, processor);
      arrival = occupy(transfer.processor, ends_[producer], transfer.time, &arrival);
    }
    return arrival;
  }

  double book(size_t task, size_t processor) {
    bookings_.clear();
    double ready = 0;
    for (const size_t value : problem_.tasks[task].inputs) {
      ready = std::max(ready, arrival_of(value, processor));
    }
    return occupy(processor, ready, problem_.tasks[task].times[processor]);
  }

  const Problem& problem_;
  std::vector<Timeline> timelines_;
  Schedule schedule_;
  std::vector<double> ends_;
  Table arrivals_;
  std::vector<Booking> bookings_;  // of the latest task
};

// Each task goes where `score(task, processor, its end there)` is least.
Schedule run_pass(const Problem& problem, const std::vector<size_t>& order,
                  FunctionRef<double(size_t, size_t, double)> score) {
  Pass pass(problem);
  for (const size_t task : order) {
    const auto score_of = [&](size_t p) { return score(task, p, pass.try_out(task, p)); };
    pass.assign(task, std::ranges::min(possible_processors(problem.tasks[task]), {}, score_of));
  }
  return pass.schedule();
}

}  // namespace

Schedule solve(const Problem& problem) {
  const std::vector<size_t> order = by_falling_rank(problem);
  const Table remainders = optimistic_remainders(problem);
  std::vector<Schedule> schedules;  // the simplest first, since the first wins a tie
  for (size_t favourite = 0; favourite < problem.timelines.size(); ++favourite) {
    schedules.push_back(run_pass(problem, order, [&](size_t /*task*/, size_t p, double end) {
      return p == favourite ? -1 : end;
    }));
  }
  schedules.push_back(run_pass(problem, order, [](size_t, size_t, double end) { return end; }));
  schedules.push_back(run_pass(problem, order, [&](size_t task, size_t p, double end) {
    return end + remainders[task][p];
  }));
  return std::ranges::min(schedules, {}, &Schedule::length);
}

double length_of(const Problem& problem, const std::vector<size_t>& processors) {
  Pass pass(problem);
  for (const size_t task : by_falling_rank(problem)) pass.assign(task, processors[task]);
  return pass.schedule().length;
}

}  // namespace plait::heft
