#include "base/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <latch>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

namespace plait {
namespace {

bool visits_each_index_once(Crew& crew, size_t count) {
  std::vector<std::atomic<int>> visits(count);
  crew.for_each(count, [&](size_t index, int /*thread*/) { ++visits[index]; });
  return std::ranges::all_of(visits, [](const auto& each) { return each == 1; });
}

// Returns only if that many threads really run at once.
void meet(Crew& crew, int threads) {
  std::latch everyone(threads);
  crew.for_each(threads, [&](size_t /*index*/, int /*thread*/) { everyone.arrive_and_wait(); });
}

// The same, and tells the workers apart by a number that is never used again.
std::set<int> workers_of(Crew& crew, int threads) {
  static std::atomic<int> numbers = 0;
  std::latch everyone(threads);
  std::mutex mutex;
  std::set<int> workers;
  crew.for_each(threads, [&](size_t /*index*/, int thread) {
    thread_local const int kNumber = numbers++;
    everyone.arrive_and_wait();
    const std::scoped_lock lock(mutex);
    if (thread != 0) workers.insert(kNumber);
  });
  return workers;
}

std::set<int> workers_of(ThreadPool& pool) {
  Crew crew(pool);
  return workers_of(crew, pool.threads());
}

TEST(ThreadPool, VisitsEachIndexOnce) {
  for (const int threads : {1, 2, 3, 7}) {
    ThreadPool pool(threads);
    Crew crew(pool);
    for (size_t count = 0; count < 200; ++count) {
      ASSERT_TRUE(visits_each_index_once(crew, count)) << count << " on " << threads;
    }
  }
}

TEST(ThreadPool, NoTwoRunningTasksShareAThreadNumber) {
  constexpr int kThreads = 4;
  ThreadPool pool(kThreads);
  std::latch everyone(kThreads);
  std::vector<int> numbers(kThreads);
  Crew(pool).for_each(kThreads, [&](size_t index, int thread) {
    numbers[index] = thread;
    everyone.arrive_and_wait();
  });
  std::ranges::sort(numbers);
  EXPECT_EQ(numbers, (std::vector{0, 1, 2, 3}));
}

TEST(ThreadPool, ASecondCrewRunsInlineUntilTheFirstIsDone) {
  ThreadPool pool(3);
  Crew second(pool);
  {
    Crew first(pool);
    meet(first, 3);
    std::vector<std::thread::id> runners(100);
    second.for_each(runners.size(), [&](size_t index, int /*thread*/) {
      runners[index] = std::this_thread::get_id();
    });
    EXPECT_EQ(std::ranges::count(runners, std::this_thread::get_id()), 100);
  }
  meet(second, 3);
}

TEST(ThreadPool, ServesCompetingThreads) {
  ThreadPool pool(3);
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&] {
      for (int round = 0; round < 100; ++round) {
        Crew crew(pool);
        EXPECT_TRUE(visits_each_index_once(crew, 50));
      }
    });
  }
}

TEST(ThreadPool, PoolsThatTakeTurnsShareTheirWorkersWhileAnyOfThemLives) {
  std::set<int> workers;
  {
    ThreadPool second(3);
    {
      ThreadPool first(3);
      workers = workers_of(first);
      EXPECT_EQ(workers.size(), 2);
      std::jthread([&] { EXPECT_EQ(workers_of(second), workers); }).join();
    }
    EXPECT_EQ(workers_of(second), workers);
  }
  ThreadPool later(3);
  EXPECT_NE(workers_of(later), workers);
}

TEST(ThreadPool, WorkersTakeOnTheFloatingPointModeOfEachCaller) {
  ThreadPool pool(2);
  for (const int mode : {FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST}) {
    std::fesetround(mode);
    std::latch everyone(2);
    Crew(pool).for_each(2, [&](size_t /*index*/, int thread) {
      everyone.arrive_and_wait();
      EXPECT_EQ(std::fegetround(), mode) << "thread " << thread;
    });
  }
}

TEST(ThreadPool, ABackgroundCallerSharesNoWorkersWithOthers) {
  constexpr int kNicest = 19;
  if (getpriority(PRIO_PROCESS, 0) == kNicest) GTEST_SKIP() << "no priority is lower than this one";
  ThreadPool background(2);
  ThreadPool foreground(2);
  std::set<int> workers;
  std::jthread([&] {
    ASSERT_EQ(setpriority(PRIO_PROCESS, 0, kNicest), 0);
    workers = workers_of(background);
  }).join();
  EXPECT_NE(workers_of(foreground), workers);
}

TEST(ThreadPool, CallersSideBySideEachKeepWorkersOfTheirOwn) {
  constexpr int kCallers = 3;
  std::latch all_running(kCallers);
  std::latch all_done(kCallers);
  std::vector<std::set<int>> workers(kCallers);
  std::vector<std::jthread> callers;
  for (std::set<int>& own : workers) {
    callers.emplace_back([&] {
      ThreadPool pool(3);
      {
        Crew crew(pool);
        own = workers_of(crew, 3);
        all_running.arrive_and_wait();
      }
      for (int round = 0; round < 20; ++round) EXPECT_EQ(workers_of(pool), own);
      all_done.arrive_and_wait();
    });
  }
  callers.clear();
  std::set<int> all;
  for (const std::set<int>& own : workers) all.insert(own.begin(), own.end());
  EXPECT_EQ(all.size(), 2 * kCallers);
}

TEST(ThreadPool, PoolsComeAndGoWhileOthersRun) {
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([] {
      for (int round = 0; round < 50; ++round) {
        ThreadPool pool(2 + round % 2);
        Crew crew(pool);
        EXPECT_TRUE(visits_each_index_once(crew, round));
      }
    });
  }
}

TEST(ThreadPool, StartsNoMoreTasksOnceCancelled) {
  for (const int threads : {1, 3}) {
    ThreadPool pool(threads);
    Cancellation cancellation;
    Crew crew(pool, cancellation);
    std::atomic<int> started = 0;
    const auto cancel = [&](size_t /*index*/, int /*thread*/) {
      ++started;
      cancellation.request();
    };
    EXPECT_THROW(crew.for_each(1000, cancel), Error);
    EXPECT_LE(started, threads);
    cancellation.withdraw();
    EXPECT_TRUE(visits_each_index_once(crew, 100));
  }
}

TEST(ThreadPool, RestartsItsWorkersAfterFork) {
  ThreadPool pool(3);
  Crew parent(pool);
  meet(parent, 3);  // the loan is still open at the fork
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(60);  // turns a hang into a failure
    Crew crew(pool);
    meet(crew, 3);
    ThreadPool other(3);
    Crew beside(other);
    meet(beside, 3);
    _exit(visits_each_index_once(crew, 100) ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(visits_each_index_once(parent, 100));
}

TEST(ThreadPool, KeepsARunOnItsCoresAndThenFreesTheCaller) {
  const Cores before = allowed_cores();
  ThreadPool unconfined(3);
  workers_of(unconfined);  // which must not serve the next pool
  ThreadPool pool(3, {before.back()});
  {
    Crew crew(pool);
    std::atomic<int> arrived = 0;
    crew.for_each(3, [&](size_t, int) {
      for (++arrived; arrived < 3;) std::this_thread::yield();  // so each thread has one task
      EXPECT_EQ(allowed_cores(), pool.cores());
    });
  }
  EXPECT_EQ(allowed_cores(), before);
}

}  // namespace
}  // namespace plait
