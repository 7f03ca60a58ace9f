#include "shortage.h"

#include <dlfcn.h>
#include <pthread.h>

#include <cmath>
#include <cstdio>
#include <filesystem>

#include "../api/allocations.h"

namespace plait::test {
namespace {

constinit Fault thread_fault;

int64_t open_files() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

// The compatibility libraries print each failure. A sanitizer's report does not go through stdio.
class Silence {
 public:
  Silence() : loud_(std::exchange(stderr, std::fopen("/dev/null", "we"))) {}
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence() { std::fclose(std::exchange(stderr, loud_)); }

 private:
  std::FILE* loud_;
};

}  // namespace

Shortage::Shortage(Resource resource, int status)
    : resource_(resource),
      fault_(resource == Resource::memory ? allocation_fault() : thread_fault),
      status_(status) {}

// A thread holds an allocation for as long as it lives, so one count covers both.
void Shortage::sweep(const std::function<void()>& scenario) {
  constexpr int64_t kStride = PLAIT_SANITIZED ? 11 : 1;
  const Silence silence;
  fault_.plan(INT64_MAX);
  scenario();
  const int64_t files = open_files();
  const auto without_leaks = [&] {
    const int64_t live = live_allocations();
    scenario();
    EXPECT_EQ(live_allocations(), live);
  };
  test::sweep(fault_, without_leaks, resource_ == Resource::memory ? kStride : 1);
  EXPECT_EQ(open_files(), files);
}

void Shortage::insist(const std::function<int()>& call) {
  if (resource_ == Resource::none) {
    EXPECT_EQ(call(), 0);
    return;
  }
  const bool had_struck = fault_.has_struck();
  const int status = fault_.during(call);
  if (status == 0) return;
  EXPECT_TRUE(fault_.has_struck() && !had_struck) << "a call failed for another reason";
  EXPECT_EQ(status, status_);
  EXPECT_EQ(call(), 0) << "on the second try";
}

std::string model_path(const std::string& name) { return PLAIT_MODELS "/" + name; }

std::vector<float> ramp(size_t count) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i * 7 % 23) / 16 - 0.5F;
  return values;
}

void expect_near(std::span<const float> actual, std::span<const float> expected) {
  const auto is_near = [](float a, float b) { return std::abs(a - b) <= 1e-4 * (1 + std::abs(b)); };
  EXPECT_FALSE(expected.empty());
  EXPECT_TRUE(std::ranges::equal(actual, expected, is_near)) << "the result is wrong";
}

}  // namespace plait::test

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

// A sanitizer's own, which has to hear of each thread.
extern "C" __attribute__((weak)) decltype(pthread_create) __interceptor_pthread_create;

extern "C" __attribute__((visibility("default"))) int pthread_create(
    pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*),
    void* argument) noexcept {
  if (plait::test::thread_fault.strikes()) return EAGAIN;
  auto* create = &__interceptor_pthread_create;
  if (create == nullptr) create = reinterpret_cast<decltype(create)>(dlsym(RTLD_NEXT, __func__));
  return create(thread, attributes, start, argument);
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
