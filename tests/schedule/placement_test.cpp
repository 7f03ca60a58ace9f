// Placing a model by rules and by measurement, and the files that keep what was measured.
#include <gtest/gtest.h>

#include <filesystem>
#include <thread>

#include "backends/reference/reference.h"
#include "runtime/backends.h"
#include "runtime/explain.h"
#include "schedule/by_cost.h"
#include "support/errors.h"
#include "support/folder.h"
#include "support/puppet.h"
#include "support/run.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

// A model of four operators, and two devices to put it on.
class Placing : public testing::Test {
 protected:
  Placing() {
    const TensorId x = net.input(pattern({2, 8}));
    const TensorId sum = net.add(Binary{}, {x, net.add(Unary{Unary::Kind::tanh}, {x})});
    const TensorId relu = net.add(Unary{.activation = Activation::relu()}, {sum});
    net.output(net.add(Unary{Unary::Kind::tanh}, {relu}));
    model = net.model();
    model.operators = {{0, "TANH"}, {1, "ADD"}, {2, "RELU"}, {3, "TANH"}};
    for (const Origin& origin : model.operators) {
      model.main().operations[OperationId(origin.index)].origins = {origin};
    }
  }

  // The back end of each operator, from a Program that is checked to give the right results.
  std::string place(const std::string& rules = "") {
    options.rules = Rules::parse(rules);
    program = compile(model, options, backends_of({one, two}));
    steps_while_compiling = one->steps_run + two->steps_run;
    Session session(program);
    EXPECT_EQ(faults(session, net), "");
    one->steps_run = two->steps_run = 0;
    std::vector<std::string> names;
    for (const OperatorFate& fate : explain(model, *program)) names.push_back(fate.backend);
    return join(names, " ");
  }

  std::string reason_for(size_t index) const { return explain(model, *program)[index].reason; }

  Net net;
  Model model;
  Options options{.threads = 1, .cache_folder = ""};
  std::shared_ptr<Puppet> one = puppet_of(simulated_device("one"));
  std::shared_ptr<Puppet> two = puppet_of(simulated_device("two"));
  std::shared_ptr<const Program> program;
  int steps_while_compiling = 0;
};

using ByRules = Placing;

TEST_F(ByRules, AnIndexBeatsANameAndANameBeatsAllInAnyOrder) {
  EXPECT_EQ(place(), "one one one one");
  EXPECT_EQ(place("*=two;TANH=cpu;3=reference"), "cpu two two reference");
  EXPECT_EQ(place(" 3 = reference; TANH=cpu;; *=two; "), "cpu two two reference");
  EXPECT_EQ(reason_for(0), "the rule 'TANH=cpu'");
  EXPECT_EQ(place("0=cpu;0=two;CONV_2D=cpu"), "two one one one");
}

TEST_F(ByRules, AMalformedRuleIsQuoted) {
  for (const char* rule : {"ADD", "ADD=", "=cpu", "0=cpu=cpu", "0==cpu", "-1=cpu", "4294967296=cpu",
                           "4=cpu", "1.5=cpu", "ADDD=cpu", "ADD=tpu"}) {
    EXPECT_ERROR(place(format("0=cpu;{};3=cpu", rule)), format("the rule '{}'", rule));
  }
}

TEST_F(ByRules, ARefusalIsAnErrorUnderARuleAndAFallbackOtherwise) {
  one->refused_operator = 3;
  EXPECT_ERROR(place("TANH=one"),
               "'TANH=one' puts operator 3 (TANH) on one, which refuses it: it was told to refuse");
  EXPECT_EQ(place(), "one one one two");
  EXPECT_EQ(reason_for(3), "one refused: it was told to refuse");
}

TEST_F(ByRules, ACustomOperatorStaysOnTheCpuUnderARuleForAll) {
  const auto tanh = [](const plait_custom_call* call) -> const char* {
    const auto* from = static_cast<const float*>(call->inputs[0]->data);
    std::transform(from, from + call->inputs[0]->bytes / sizeof(float),
                   static_cast<float*>(call->outputs[0]->data),
                   [](float x) { return std::tanh(x); });
    return nullptr;
  };
  model.custom_ops.add({.name = "Tanh", .run = tanh});
  model.main().operations[OperationId{3}].attributes = Custom{"Tanh"};
  EXPECT_EQ(place("*=two"), "two two two cpu");
  EXPECT_ERROR(place("3=two"), "it is a custom operator");
  options.scheduler = Scheduler::heft;
  EXPECT_EQ(place("*=two"), "two two two cpu");
}

TEST_F(ByRules, ARuledReluIsNotFoldedAway) {
  EXPECT_EQ(place("ADD=two"), "one two two one");
  EXPECT_EQ(reason_for(2), "folded into operator 1 (ADD)");
  EXPECT_EQ(place("RELU=two"), "one one two one");
  EXPECT_EQ(place("*=two;ADD=cpu"), "two cpu two two");
}

// Gives each test an empty cache folder.
class Cached : public Placing {
 protected:
  Cached() { options.cache_folder = disk.folder(); }

  TemporaryFolder folder;
  DiskCache disk{folder.path()};
};

using CostTables = Cached;

// Version 1. This name and this content must open in every later release.
constexpr const char* kCostsName = "costs-1-2e02b86172163189.tsv";
constexpr std::string_view kCosts =
    "plait costs 1\tone: simulated\n"
    "download\t1024\t12.500\n"
    "download\t4096\t20.000\n"
    "upload\t1024\t3.000\n";

TEST_F(CostTables, OfVersion1Open) {
  disk.write(kCostsName, kCosts);
  const Prices prices({backends_of({one})}, disk, ThreadPool(1));
  EXPECT_EQ(prices.of_transfer({}, Direction::upload, 1024), 3);
  EXPECT_EQ(prices.of_transfer({}, Direction::download, 2048), 15);
}

TEST_F(CostTables, AreWrittenAsVersion1) {
  CostTable table(disk, "one: simulated");
  table.record("upload", 1024, 3);
  table.record("download", 4096, 20);
  table.record("download", 1024, 12.5);
  table.save();
  EXPECT_EQ(disk.read(kCostsName), kCosts);
}

// neurun's test of its ExecTime.
TEST_F(CostTables, InterpolateAfterARoundTrip) {
  CostTable written(disk, "device");
  written.record("int8", 100, 100);
  written.record("int8", 200, 200);
  written.record("float", 100, 888);
  written.save();
  const CostTable table(disk, "device");
  for (const int size : {100, 150, 200}) EXPECT_EQ(table.estimate("int8", size), size);
  EXPECT_EQ(table.estimate("float", 100), 888);
  EXPECT_EQ(CostTable(disk, "device, with a new driver").estimate("float", 100), std::nullopt);
}

TEST_F(CostTables, DoNotGuess) {
  CostTable table(disk, "device");
  table.record("add", 100, 1);
  table.record("add", 1000, 10);
  for (const int size : {99, 500, 1001}) EXPECT_EQ(table.estimate("add", size), std::nullopt);
  EXPECT_EQ(table.estimate("multiply", 100), std::nullopt);
}

TEST_F(CostTables, PassOverDamagedLines) {
  for (const char* line :
       {"add\t8\n", "add\t8\t1\t2\n", "add\t8\t-1\n", "add\t8\tnan\n", "add\t8\tinf\n",
        "add\t8\t1e999\n", "add\t8\t1x\n", "add\t8x\t1\n", "\xff\x01\n", "add\t8\t12"}) {
    disk.write(kCostsName, format("{}{}", kCosts, line));
    const CostTable table(disk, "one: simulated");
    EXPECT_EQ(table.estimate("add", 8), std::nullopt) << line;
    EXPECT_EQ(table.estimate("upload", 1024), 3) << line;
  }
}

TEST_F(CostTables, LoseNothingOfTwoWriters) {
  constexpr int kSizes = 30;
  const auto write = [&](const char* kind) {
    CostTable table(disk, "device");
    for (int size = 0; size < kSizes; ++size) {
      table.record(kind, size, size % 7);
      table.save();
    }
  };
  std::thread other(write, "add");
  write("multiply");
  other.join();
  const CostTable table(disk, "device");
  for (int size = 0; size < kSizes; ++size) {
    EXPECT_EQ(table.estimate("add", size), size % 7);
    EXPECT_EQ(table.estimate("multiply", size), size % 7);
  }
}

// Every unit takes a fixed time, by back end, and transfers are free.
struct FixedMeter final : Meter {
  Groups groups(const Partition& /*partition*/, BackendId /*backend*/) override { return {}; }
  double time_graph(const Graph& /*graph*/, BackendId backend) override {
    return backend == BackendId{0} ? 50 : 7;
  }
  double time_transfer(BackendId /*id*/, Direction /*direction*/, int64_t /*bytes*/) override {
    return 0;
  }
};

using ByCost = Cached;

TEST_F(ByCost, TheCheaperDeviceGetsAllThatNoRuleClaims) {
  const Lineup lineup = open_lineup(options, backends_of({one, two}));
  const Rules rules = Rules::parse("3=one");
  Prices prices(lineup, disk, ThreadPool(1));
  FixedMeter meter;
  const auto [placement, predicted] =
      CostScheduler(model.main(), lineup, rules, prices, meter, reference::ConstantEvaluator{}, {})
          .place(Executor::linear);
  EXPECT_EQ(predicted, 3 * 7 + 50);
  EXPECT_EQ(placement[OperationId{0}].reason,
            "HEFT, from 50.0 us on one, 7.0 us on two, and the transfers");
  EXPECT_EQ(lineup.name(placement[OperationId{0}].backend), "two");
  EXPECT_EQ(lineup.name(placement[OperationId{3}].backend), "one");
}

TEST_F(ByCost, ASecondCompileMeasuresNothing) {
  options.scheduler = Scheduler::heft;
  size_t measurements = 0;
  options.progress = [&](std::string_view, size_t done, size_t) { measurements = done; };
  place();
  EXPECT_GT(steps_while_compiling, 0);
  EXPECT_GT(std::exchange(measurements, 0), 0);
  place();
  EXPECT_EQ(steps_while_compiling, 0);
  EXPECT_EQ(measurements, 0);
}

TEST_F(ByCost, TuningMeasuresAgain) {
  size_t measurements = 0;
  options.progress = [&](std::string_view what, size_t done, size_t) {
    if (what == "measuring") measurements = done;
  };
  tune(model, options, backends_of({one, two}));
  const size_t at_first = std::exchange(measurements, 0);
  tune(model, options, backends_of({one, two}));
  EXPECT_GT(at_first, 0);
  EXPECT_EQ(measurements, at_first);
}

TEST_F(ByCost, ADeviceThatFailsIsLeftOut) {
  one->on_step = [](int) { fail(ErrorCode::run_failed, "the device is lost"); };
  options.scheduler = Scheduler::heft;
  EXPECT_EQ(place(), "two two two two");
  options.backends = {"auto"};
  EXPECT_EQ(place(), "two two two two");
}

TEST_F(ByCost, AnUnusableCacheFolderIsNoError) {
  disk.write("file", "");
  options.cache_folder = disk.folder() + "/file/cache";
  const Tuning tuning = tune(model, options, backends_of({one, two}));
  EXPECT_TRUE(tuning.contestants[tuning.winner].measured_us);
  EXPECT_EQ(tuning.cache_folder, "");
}

class Verdicts : public Cached {
 protected:
  Verdicts() { options.backends = {"auto"}; }
};

// Version 1. This name and this content must open in every later release.
constexpr const char* kVerdictName = "placement-1-c691e439604b099c.tsv";
constexpr std::string_view kVerdict =
    "plait placement 1\n"
    "executor\tparallel\n"
    "0\ttwo\n"
    "1\tone\n"
    "3\tcpu\n"
    "end\n";

TEST_F(Verdicts, OfVersion1Open) {
  disk.write(kVerdictName, kVerdict);
  EXPECT_EQ(place(), "two one one cpu");
  EXPECT_EQ(program->executor(), Executor::parallel);
  EXPECT_EQ(steps_while_compiling, 0);
}

TEST_F(Verdicts, SpareASecondCompileAllMeasuring) {
  const std::string winner = place();
  const Executor executor = program->executor();
  EXPECT_GT(steps_while_compiling, 0);
  EXPECT_EQ(place(), winner);
  EXPECT_EQ(program->executor(), executor);
  EXPECT_EQ(steps_while_compiling, 0);
}

TEST_F(Verdicts, HoldOnlyForTheSameDevicesAndOptions) {
  disk.write(kVerdictName, kVerdict);
  place("0=one");
  EXPECT_GT(steps_while_compiling, 0);
  two = puppet_of(simulated_device("three"));
  place();
  EXPECT_GT(steps_while_compiling, 0);
}

TEST_F(Verdicts, YieldToARefusal) {
  disk.write(kVerdictName, kVerdict);
  two->refused_operator = 0;
  EXPECT_EQ(place(), "one one one cpu");
}

TEST_F(Verdicts, AreReplacedIfDamaged) {
  const auto holding = [](const char* lines) {
    return format("plait placement 1\n{}end\n", lines);
  };
  for (const std::string& damaged :
       {std::string(), std::string(kVerdict.substr(0, kVerdict.rfind("end"))), holding(""),
        holding("executor\tquantum\n"), holding("0\ttwo\n"), holding("executor\tlinear\n-1\ttwo\n"),
        holding("executor\tlinear\n0\ttwo\n0\tone\n"), holding("executor\tlinear\n0\ttw\n")}) {
    disk.write(kVerdictName, damaged);
    place();
    EXPECT_GT(steps_while_compiling, 0) << damaged;
    place();
    EXPECT_EQ(steps_while_compiling, 0) << damaged;
  }
}

}  // namespace
}  // namespace plait::test
