// Stored tables, placement rules and options. An input's first byte chooses the parser.
#include <cmath>

#include "compat/neurun/exec_time.h"
#include "fuzz/stored_file.h"
#include "import/import.h"
#include "runtime/backends.h"
#include "runtime/session.h"
#include "schedule/cost_table.h"

namespace plait::fuzz {
namespace {

constexpr int64_t kSizes[] = {0, 1, 100, 150, 4096, int64_t{1} << 40};

const Model& demo_model() {
  static const Model model = import_file(PLAIT_DEMO_MODEL);
  return model;
}

void check_price(std::optional<double> price) {
  insist(!price || *price >= 0, "a price is a number, and not negative");
}

void add_cost(const DiskCache& disk) {
  CostTable table(disk, "device");
  for (const int64_t size : kSizes) check_price(table.estimate("ADD", size));
  table.record("ADD", 100, 2.5);
  table.save();
}

void read_costs(std::string_view input) {
  static const StoredFile file(add_cost);
  const DiskCache& disk = file.damaged_by(input);
  add_cost(disk);
  insist(CostTable(disk, "device").estimate("ADD", 100) == 2.5, "a damaged table takes new costs");
}

Compilation job_with(const DiskCache& disk) {
  static const Options options{.backends = {"cpu", "reference"}};
  static const Lineup lineup = open_lineup(options);
  const std::shared_ptr<Resources> resources(new Resources{lineup, ThreadPool(1, {}), disk});
  return {demo_model(), options, demo_model(), resources};
}

void read_placement(std::string_view input) {
  static const StoredFile file([](const DiskCache& disk) {
    const Compilation job = job_with(disk);
    Verdict::of(job, job.manual_schedule()).remember(job);
  });
  const Compilation job = job_with(file.damaged_by(input));
  if (const std::optional<Verdict> verdict = Verdict::recall(job)) verdict->apply(job);
}

void add_exec_time(const std::string& path) {
  neurun::ExecTime profile(path, true);
  profile.measured("opencl", Direction{}, 100, 7);
  profile.save();
}

void read_exec_time(std::string_view input) {
  static const StoredFile file(
      [](const DiskCache& disk) { add_exec_time(disk.folder() + "/exec_time.json"); });
  file.damaged_by(input);
  const neurun::ExecTime ledger(file.path(), false);
  for (const int64_t size : kSizes) check_price(ledger.price("opencl", Direction{}, size));
  add_exec_time(file.path());
  insist(succeeds([&] { neurun::read_times(file.path()); }), "what was written can be read");
}

// Each option gets the text. Nothing is opened with them: some name folders and libraries.
void read_options(std::string_view input) {
  Options options;
  for (const OptionSpec& spec : option_specs()) {
    succeeds([&] { set_option(options, spec.key, input); });
  }
  for (const Operation& operation : demo_model().main().operations) options.rules.find(operation);
}

}  // namespace

void fuzz_tables(const SharedBytes& input) {
  static constexpr std::array kParsers{read_costs,   read_placement,      read_exec_time,
                                       read_options, read_opencl_methods, read_opencl_program};
  if (input.size() < 2) return;
  kParsers[std::to_integer<size_t>(*input.data()) % kParsers.size()](input.text().substr(1));
}

}  // namespace plait::fuzz
