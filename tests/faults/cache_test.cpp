// Stored tables on a disk that fails, under writers that die or compete, and with damaged numbers.
// tests/schedule and tests/opencl have the damage that does not parse.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "base/text.h"
#include "compat/neurun/exec_time_file.h"
#include "schedule/cost_table.h"
#include "support/folder.h"
#include "support/run.h"
#include "support/simulated.h"
#include "sweep.h"
#include "system_calls.h"

namespace plait::test {
namespace {

pid_t in_child(FunctionRef<void()> work) {
  const pid_t child = fork();
  if (child != 0) return child;
  work();
  _exit(0);
}

// The signal that ended it, or zero.
int end_of(pid_t child) {
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    names.push_back(entry.path().filename());
  }
  return names;
}

// A kind of table that grows by updates.
struct TableKind {
  const char* name;
  void (*add)(const std::string& folder, int entry);
  bool (*has)(const std::string& folder, int entry);
};

std::ostream& operator<<(std::ostream& stream, const TableKind& kind) {
  return stream << kind.name;
}

void add_cost(const std::string& folder, int entry) {
  const DiskCache disk(folder);
  CostTable table(disk, "device");
  table.record(format("kind {}", entry), 8, entry);
  table.save();
}

bool has_cost(const std::string& folder, int entry) {
  return CostTable(DiskCache(folder), "device").estimate(format("kind {}", entry), 8) == entry;
}

// The user asked for this file, so a failure to write it is an error.
void add_exec_time(const std::string& folder, int entry) {
  const std::string path = folder + "/exec_time.json";
  try {
    neurun::Times times = neurun::read_times(path);
    times["cpu"]["Add"]["0"][entry] = entry;
    neurun::write_times(path, times);
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::io) << error.what();
  }
}

bool has_exec_time(const std::string& folder, int entry) {
  return neurun::read_times(folder + "/exec_time.json")["cpu"]["Add"]["0"][entry] == entry;
}

class StoredTable : public testing::TestWithParam<TableKind> {
 protected:
  StoredTable() { add(1); }

  void add(int entry) const { GetParam().add(folder_.path(), entry); }
  bool has(int entry) const { return GetParam().has(folder_.path(), entry); }
  size_t file_count() const { return files_in(folder_.path()).size(); }

  // All earlier entries are there, a new one can be added, and no draft is left after that.
  void expect_intact() {
    add(++latest_);
    for (int entry = 1; entry <= latest_; ++entry) EXPECT_TRUE(has(entry)) << entry;
    EXPECT_EQ(file_count(), 1);
  }

  static constexpr int kDoomed = 1000;

 private:
  TemporaryFolder folder_;
  int latest_ = 1;
};

TEST_P(StoredTable, SurvivesEachFailedSystemCall) {
  Fault& fault = system_calls().fault;
  sweep(fault, [&] {
    fault.during([&] { add(kDoomed); });
    EXPECT_EQ(file_count(), 1);
    expect_intact();
  });
}

TEST_P(StoredTable, SurvivesAKillAtEachSystemCall) {
  int point = 0;
  const auto add_until_killed = [&] {
    system_calls().kills = true;
    system_calls().fault.plan(point);
    system_calls().fault.during([&] { add(kDoomed); });
  };
  for (; end_of(in_child(add_until_killed)) == SIGKILL; ++point) expect_intact();
  EXPECT_GT(point, 0);
  EXPECT_TRUE(has(kDoomed));
}

TEST_P(StoredTable, SurvivesALimitOnTheSizeOfFiles) {
  const auto add_under_limit = [&] {
    const rlimit limit{10, 10};
    setrlimit(RLIMIT_FSIZE, &limit);
    add(kDoomed);
  };
  EXPECT_EQ(end_of(in_child(add_under_limit)), 0);
  EXPECT_FALSE(has(kDoomed));
  expect_intact();
}

TEST_P(StoredTable, KeepsTheEntriesOfProcessesThatWriteAtOnce) {
  constexpr int kEntries = 60;
  std::array<pid_t, 4> writers{};
  for (int writer = 0; writer < writers.size(); ++writer) {
    writers[writer] = in_child([&] {
      for (int entry = 1 + writer; entry <= kEntries; entry += writers.size()) add(entry);
    });
  }
  for (const pid_t writer : writers) EXPECT_EQ(end_of(writer), 0);
  for (int entry = 1; entry <= kEntries; ++entry) EXPECT_TRUE(has(entry)) << entry;
}

TEST_P(StoredTable, IsOnTheDiskBeforeItTakesTheOldOnesPlace) {
  std::vector<std::string> calls;
  system_calls().log = &calls;
  add(2);
  system_calls().log = nullptr;
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "write fsync rename", join(calls, " "));
}

INSTANTIATE_TEST_SUITE_P(Cache, StoredTable,
                         testing::Values(TableKind{"costs", add_cost, has_cost},
                                         TableKind{"exec_time", add_exec_time, has_exec_time}),
                         testing::PrintToStringParamName());

TEST(Cache, AChildForkedDuringAnUpdateDoesNotKeepTheLock) {
  const TemporaryFolder folder;
  pid_t child = 0;
  DiskCache(folder.path()).update("table", [&](const std::string& /*old*/) {
    child = in_child([] { pause(); });
    return std::string("content");
  });
  ASSERT_GT(child, 0);
  const int descriptor = open(folder.path().c_str(), O_RDONLY | O_CLOEXEC);
  EXPECT_EQ(flock(descriptor, LOCK_EX | LOCK_NB), 0);
  close(descriptor);
  kill(child, SIGKILL);
  end_of(child);
}

// A model that is tuned for two devices, into a folder of its own.
class TunedCache : public testing::Test {
 protected:
  TunedCache() {
    const TensorId x = net_.input(pattern({2, 8}));
    const TensorId left = net_.add(Unary{Unary::Kind::tanh}, {x});
    net_.output(net_.add(Binary{}, {left, net_.add(Unary{Unary::Kind::negate}, {x})}));
  }

  void expect_right_results(Options options) const {
    options.threads = 1;
    options.cache_folder = disk.folder();
    Session session(compile(net_.model(), options, devices_));
    EXPECT_EQ(faults(session, net_), "");
  }

  TemporaryFolder folder;
  DiskCache disk{folder.path()};

 private:
  Net net_;
  Backends devices_ = backends_of({simulated_device("one"), simulated_device("two")});
};

// Gives each line between the first and "end" another last field.
std::string with_other_values(std::string_view text,
                              FunctionRef<const char*(std::string_view)> by) {
  std::string changed;
  for (const std::string_view line : split(text, "\n")) {
    const std::string_view key = line.substr(0, line.rfind('\t'));
    const bool stays = changed.empty() || key == line;
    changed += stays ? format("{}\n", line) : format("{}\t{}\n", key, by(key));
  }
  return changed;
}

TEST_F(TunedCache, DamageThatStillParsesChangesNoResult) {
  expect_right_results({.backends = {"auto"}});
  const std::vector<std::string> files = files_in(disk.folder());
  ASSERT_EQ(files.size(), 3) << "the costs of two devices, and a placement";
  std::minstd_rand random;
  const auto one_of = [&](std::vector<const char*> all) { return all[random() % all.size()]; };
  for (int round = 0; round < 20; ++round) {
    for (const std::string& file : files) {
      const auto value_for = [&](std::string_view key) {
        if (file.starts_with("costs")) return one_of({"0", "1e-300", "7", "1e12"});
        if (key == "executor") return one_of({"linear", "dataflow", "parallel"});
        return one_of({"one", "two", "cpu", "reference"});
      };
      ASSERT_TRUE(disk.write(file, with_other_values(disk.read(file).value_or(""), value_for)));
    }
    expect_right_results({.backends = {"auto"}});
    expect_right_results({.scheduler = Scheduler::heft, .executor = Executor::parallel});
  }
}

TEST_F(TunedCache, TuningGoesOnWhenEverySystemCallFails) {
  system_calls().fault.plan(0, Fault::Span::lasting);
  system_calls().fault.during([&] { expect_right_results({.backends = {"auto"}}); });
  EXPECT_TRUE(system_calls().fault.has_struck());
  EXPECT_TRUE(files_in(disk.folder()).empty());
}

TEST_F(TunedCache, TablesOfALaterVersionStay) {
  expect_right_results({.backends = {"auto"}});
  std::vector<std::string> later;
  for (std::string file : files_in(disk.folder())) {
    std::filesystem::remove(disk.folder() + "/" + file);
    later.push_back(file.replace(file.find("-1-"), 3, "-2-"));
    disk.write(file, "of a later release");
  }
  expect_right_results({.backends = {"auto"}});
  EXPECT_EQ(files_in(disk.folder()).size(), 2 * later.size());
  for (const std::string& file : later) EXPECT_EQ(disk.read(file), "of a later release");
}

}  // namespace
}  // namespace plait::test
