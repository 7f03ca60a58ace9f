#include "runtime/tuning/tuning.h"

#include "runtime/session.h"
#include "runtime/tuning/meter.h"

namespace plait {
namespace {

// Contestants take turns, so that a drift in the machine's speed falls on all of them.
constexpr size_t kRounds = 3;
// One that is this many times slower than the leader has no more turns.
constexpr double kHopeless = 3;
// A later contestant, and so a mixed plan, must win by more than noise.
constexpr double kMargin = 0.98;

Verdict alone(const Compilation& job, BackendId backend) {
  Verdict verdict{.executor = job.executor()};
  for (const Origin& origin : job.model.operators) {
    verdict.backends[origin.index] = job.resources->lineup.name(backend);
  }
  return Verdict::of(job, verdict.apply(job));
}

bool is_mixed(const Placement& placement) {
  return std::ranges::adjacent_find(placement, std::not_equal_to{}, &Choice::backend) !=
         placement.end();
}

void enter(std::vector<Contestant>& field, Contestant contestant) {
  const auto same = std::ranges::find(field, contestant.verdict, &Contestant::verdict);
  if (same == field.end()) {
    field.push_back(std::move(contestant));
  } else if (!same->predicted_us) {
    same->predicted_us = contestant.predicted_us;
  }
}

std::vector<Contestant> assemble_field(const Compilation& job) {
  const Lineup& lineup = job.resources->lineup;
  std::vector<Contestant> field;
  for (const BackendId id : IdRange<BackendId>{lineup.listed}) {
    enter(field, {format("{} alone", lineup.name(id)), alone(job, id)});
  }
  if (lineup.listed == 1) return field;

  const Appraisal appraisal(job);
  for (const Executor wanted : {Executor::linear, Executor::parallel}) {
    const Executor executor = job.options.executor.value_or(wanted);
    Schedule schedule = appraisal.schedule(executor);
    if (std::ranges::none_of(schedule.placements, is_mixed)) schedule.executor = job.executor();
    enter(field, {format("HEFT, {}", executor), Verdict::of(job, schedule), schedule.predicted_us});
  }
  return field;
}

// A contestant, compiled and warm, with zeros for inputs.
class Trial {
 public:
  Trial(const Compilation& job, const Verdict& verdict)
      : session_(job.program(verdict.apply(job))) {
    for (size_t i = 0; i < session_.input_count(); ++i) {
      const size_t bytes = session_.input(i).bytes();
      inputs_.push_back(zeros(bytes, job.resources->memory));
      session_.bind_input(i, inputs_.back().data(), bytes);
    }
    session_.run();
  }

  double time() {
    return time_in_batches([&] { session_.run(); }, [] {});
  }

 private:
  std::vector<ChargedBytes> inputs_;
  Session session_;
};

size_t leader_of(const std::vector<Contestant>& field) {
  size_t leader = 0;
  const auto time = [&](size_t i) { return field[i].measured_us.value_or(heft::kImpossible); };
  for (size_t i = 1; i < field.size(); ++i) {
    if (time(i) < kMargin * time(leader)) leader = i;
  }
  return leader;
}

void take_turn(const Compilation& job, Contestant& contestant, std::unique_ptr<Trial>& trial) {
  try {
    if (!trial) trial = std::make_unique<Trial>(job, contestant.verdict);
    contestant.measured_us =
        std::min(contestant.measured_us.value_or(heft::kImpossible), trial->time());
  } catch (const Error& error) {
    contestant.measured_us.reset();
    contestant.failure = error.what();
  }
}

void race(const Compilation& job, std::vector<Contestant>& field) {
  std::vector<std::unique_ptr<Trial>> trials(field.size());
  for (size_t turn = 0; turn < kRounds * field.size(); ++turn) {
    Contestant& contestant = field[turn % field.size()];
    const auto leading = field[leader_of(field)].measured_us;
    const bool is_hopeless = leading && contestant.measured_us > kHopeless * *leading;
    if (contestant.failure.empty() && !is_hopeless)
      take_turn(job, contestant, trials[turn % field.size()]);
    if (job.options.progress) job.options.progress("timing", turn + 1, kRounds * field.size());
  }
}

}  // namespace

Tuning run_tuning(const Compilation& job) {
  Tuning tuning{assemble_field(job)};
  race(job, tuning.contestants);
  tuning.winner = leader_of(tuning.contestants);
  const Contestant& winner = tuning.contestants[tuning.winner];
  if (winner.measured_us && winner.verdict.remember(job)) {
    tuning.cache_folder = job.resources->disk.folder();
  }
  return tuning;
}

Schedule tuned_schedule(const Compilation& job) {
  if (job.resources->lineup.listed == 1) return job.manual_schedule();
  if (const auto verdict = Verdict::recall(job)) return verdict->apply(job);
  const Tuning tuning = run_tuning(job);
  return tuning.contestants[tuning.winner].verdict.apply(job);
}

}  // namespace plait
