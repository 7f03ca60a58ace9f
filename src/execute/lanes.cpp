#include "execute/lanes.h"

#include <system_error>

namespace plait {
namespace {

// Short, since a lane that spins takes a core from one that works.
constexpr Patience kPatience{std::chrono::microseconds(30)};

}  // namespace

Lanes::Lanes(const Backends& backends, ThreadPool& pool) : pool_(pool), lanes_(backends.size()) {
  for (const BackendId id : backends.ids()) {
    const BackendInfo info = backends[id]->info();
    lanes_[index_of(id)].uses_host_cores = info.uses_host_cores && !info.has_own_memory;
  }
}

Lanes::~Lanes() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  for (Lane& lane : lanes_) {
    lane.work.advance();
    if (lane.thread.joinable()) lane.thread.join();
  }
}

void Lanes::run(BoundPlan& bound, Observer* observer) {
  std::unique_lock lock(mutex_);
  start_threads(bound.plan());
  bound_ = &bound;
  observer_ = observer;
  bound.dispatcher().restart();
  wake_those_with_work();
  lock.unlock();

  serve(callers_lane_, callers_work_, [&] { return is_over(); });

  lock.lock();
  bound_ = nullptr;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Lanes::start_threads(const Plan& plan) {
  const auto on_host = std::ranges::find_if(plan.strands, [&](const Strand& strand) {
    return lanes_[index_of(strand.lane)].uses_host_cores;
  });
  callers_lane_ = (on_host != plan.strands.end() ? *on_host : plan.strands.front()).lane;
  for (const Strand& strand : plan.strands) {
    Lane& lane = lanes_[index_of(strand.lane)];
    if (strand.lane == callers_lane_ || lane.thread.joinable()) continue;
    try {
      lane.thread = std::thread(
          [this, &lane, id = strand.lane] { serve(id, lane.work, [this] { return stopping_; }); });
    } catch (const std::system_error& error) {
      fail(ErrorCode::run_failed, "the parallel executor cannot start a thread: {}", error.what());
    }
  }
}

void Lanes::serve(BackendId lane, Signal& work, FunctionRef<bool()> should_leave) {
  const bool is_caller = &work == &callers_work_;
  std::unique_lock lock(mutex_);
  while (!should_leave()) {
    // Under another Plan, the caller may be serving this thread's lane.
    const bool may_work = bound_ != nullptr && !failure_ && is_caller == (lane == callers_lane_);
    if (const auto strand = may_work ? bound_->dispatcher().take(lane) : std::nullopt) {
      run_strand(*strand, lock);
      continue;
    }
    const uint32_t seen = work.count();
    lock.unlock();
    work.wait_past(seen, kPatience);
    lock.lock();
  }
}

void Lanes::run_strand(size_t index, std::unique_lock<std::mutex>& lock) {
  const Strand& strand = bound_->plan().strands[index];
  ++at_work_;
  attempt(lock, [&] {
    Crew crew(pool_, bound_->workspace().cancellation());
    bound_->run_strand(index, crew, observer_ != nullptr ? this : nullptr);
  });
  bound_->dispatcher().complete(index);
  // A driver may hold work back until someone waits for it, and this lane has nothing better to do.
  if (!strand.hands_over && !bound_->dispatcher().has_ready(strand.lane)) {
    attempt(lock, [&] { bound_->workspace().queue(strand.lane).finish(); });
  }
  --at_work_;
  wake_those_with_work();
}

void Lanes::attempt(std::unique_lock<std::mutex>& lock, FunctionRef<void()> work) {
  lock.unlock();
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  if (!failure_) failure_ = std::move(failure);
}

bool Lanes::is_over() const {
  return at_work_ == 0 && (failure_ || bound_->dispatcher().is_done());
}

void Lanes::wake_those_with_work() {
  if (is_over()) return callers_work_.advance();
  for (const BackendId id : IdRange<BackendId>{lanes_.size()}) {
    if (!bound_->dispatcher().has_ready(id)) continue;
    (id == callers_lane_ ? callers_work_ : lanes_[index_of(id)].work).advance();
  }
}

void Lanes::step_ran(const Plan& plan, const PlannedStep& step, Clock::time_point start,
                     Clock::time_point end) {
  const std::lock_guard lock(observer_mutex_);
  observer_->step_ran(plan, step, start, end);
}

}  // namespace plait
