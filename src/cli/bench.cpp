// plait bench: times the run call alone, after a warm-up.
#include <ctime>
#include <fstream>

#include "command.h"
#include "input/inputs.h"
#include "text.h"
#include "timing/profile.h"
#include "timing/trace.h"

namespace plait::cli {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr double kWarmUpShare = 0.1;
constexpr int kTracedRuns = 5;

struct Timings {
  Samples runs;
  double cpu_ms = 0;  // of all threads, for each run
};

// Runs at least once.
Timings time_runs(Session& session, Seconds duration, Profile* profile = nullptr) {
  Timings timings;
  const std::clock_t cpu_start = std::clock();
  const Clock::time_point first = Clock::now();
  for (bool more = true; more;) {
    const Clock::time_point start = Clock::now();
    session.run(profile);
    const Clock::time_point end = Clock::now();
    timings.runs.add(end - start);
    if (profile != nullptr) profile->run_ended();
    more = end - first < duration;
  }
  const Seconds cpu(static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC);
  timings.cpu_ms = Milliseconds(cpu).count() / static_cast<double>(timings.runs.count());
  return timings;
}

// Not getrusage's, which starts from that of the process that started this one. 0 without /proc.
size_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  size_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024;
}

std::vector<Shape> shapes_of(const std::vector<Input>& inputs) {
  std::vector<Shape> shapes(inputs.size());
  std::ranges::transform(inputs, shapes.begin(), &Input::shape);
  return shapes;
}

struct Report {
  Timings timings;
  Milliseconds first_result;
  size_t peak_rss_bytes;
  int threads;
  std::vector<Shape> input_shapes;

  Json::Members json() const {
    return {{"median_ms", timings.runs.median_ms()},
            {"min_ms", timings.runs.min_ms()},
            {"p99_ms", timings.runs.quantile_ms(0.99)},
            {"cpu_ms", timings.cpu_ms},
            {"first_result_ms", first_result.count()},
            {"peak_rss_bytes", peak_rss_bytes},
            {"runs", timings.runs.count()},
            {"threads", threads},
            {"input_shapes",
             Json::array(input_shapes, [](const Shape& each) { return Json::array(each); })}};
  }

  void print() const {
    const auto in_ms = [](double ms) { return format("{:.4f} ms", ms); };
    print_line("{} runs on {} thread{}:", timings.runs.count(), threads, threads == 1 ? "" : "s");
    print_table("<>", {{"median", in_ms(timings.runs.median_ms())},
                       {"minimum", in_ms(timings.runs.min_ms())},
                       {"99th percentile", in_ms(timings.runs.quantile_ms(0.99))},
                       {"CPU time per run", in_ms(timings.cpu_ms)},
                       {"first result", in_ms(first_result.count())},
                       {"peak memory", in_bytes(peak_rss_bytes)}});
  }
};

class Bench final : public Command {
 public:
  const char* name() const override { return "bench"; }
  const char* summary() const override { return "Time a model; inputs not given are random"; }

  void declare(Flags& flags) override {
    inputs_.declare(flags, model_);
    flags.push_back({"--seconds", "S", "How long to measure; default 2",
                     [this](const std::string& seconds) { set_duration(parse_number(seconds)); }});
    flags.push_back(switch_flag("--profile", "Then time each step, for as long again", profile_));
    flags.push_back(switch_flag("--json", "Print JSON", json_));
    model_.declare(flags);
  }

  void execute() override {
    // The first result counts from opening the model, but without the making of inputs.
    const Clock::time_point start = Clock::now();
    const auto program = compile(model_.load(inputs_.signature), model_.options);
    Session session(program);
    const Milliseconds loading = Clock::now() - start;
    const std::vector<Input> inputs = bind_inputs(session, inputs_, MissingInputs::randomize);
    const Milliseconds first_run(time_runs(session, Seconds(0)).runs.min_ms());

    time_runs(session, duration_ * kWarmUpShare);
    const Report report{time_runs(session, duration_), loading + first_run, peak_resident_bytes(),
                        program->pool().threads(), shapes_of(inputs)};
    // Apart, because watching steps slows a run.
    Profile profile(program->backends());
    if (profile_) time_runs(session, duration_, &profile);
    if (!model_.trace_path.empty()) trace_runs(*program, session, kTracedRuns, model_.trace_path);
    json_ ? print_json(report, profile) : print_text(report, profile);
  }

 private:
  void set_duration(double seconds) {
    if (seconds < 0) fail(ErrorCode::invalid_argument, "expected 0 or more; got {}", seconds);
    duration_ = Seconds(seconds);
  }

  void print_json(const Report& report, const Profile& profile) const {
    Json::Members members = report.json();
    if (profile_) members.emplace_back("profile", profile.json());
    print_line("{}", Json::object(members));
  }

  void print_text(const Report& report, const Profile& profile) const {
    report.print();
    if (profile_) profile.print();
  }

  ModelArguments model_;
  InputArguments inputs_;
  Seconds duration_{2};
  bool profile_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> bench_command() { return std::make_unique<Bench>(); }

}  // namespace plait::cli
