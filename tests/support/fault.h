// Decides which calls of one kind, such as allocations, are to fail. It needs nothing of the core.
#pragma once

#include <atomic>
#include <cstdint>

namespace plait::test {

class Fault {
 public:
  // A lasting fault also fails all later calls, until the work that it struck has ended.
  enum class Span : uint8_t { once, lasting };

  // Dooms the call that follows `successes` others.
  void plan(int64_t successes, Span span = Span::once) {
    calls_ = 0;
    doomed_ = successes;
    span_ = span;
  }

  // Calls are counted, on any thread, only while `work` runs. Work after the strike is left alone.
  template <class Work>
  auto during(const Work& work) {
    struct Watch {
      std::atomic<bool>& is_on;
      ~Watch() { is_on = false; }
    } const watch{is_watching_};
    is_watching_ = !has_struck();
    return work();
  }

  // Asked by the function that stands in for the real one.
  bool strikes() {
    if (!is_watching_) return false;
    const int64_t call = calls_++;
    return call == doomed_ || (call > doomed_ && is_lasting());
  }

  bool has_struck() const { return calls_ > doomed_; }
  bool is_lasting() const { return span_ == Span::lasting; }

 private:
  std::atomic<bool> is_watching_ = false;
  std::atomic<int64_t> calls_ = 0;
  int64_t doomed_ = INT64_MAX;
  Span span_ = Span::once;
};

}  // namespace plait::test
