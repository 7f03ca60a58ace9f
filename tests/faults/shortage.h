// Makes memory or threads run out under the calls of a C API.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "sweep.h"

namespace plait::test {

enum class Resource : uint8_t { none, memory, threads };

class Shortage {
 public:
  // `status` is the API's for a lack of the resource. Success is 0 in all three.
  explicit Shortage(Resource resource = Resource::none, int status = 0);

  // Runs the scenario undisturbed, and then for each point at which the resource can run out. No
  // run may leave memory, a file or a thread behind.
  void sweep(const std::function<void()>& scenario);

  // A call of the scenario's. If the shortage makes it fail, a second try must succeed.
  void insist(const std::function<int()>& call);

 private:
  Resource resource_;
  Fault& fault_;
  int status_;
};

// In models/.
std::string model_path(const std::string& name);

std::vector<float> ramp(size_t count);
// Within rounding, since a disturbed measurement may move an operator to another back end.
void expect_near(std::span<const float> actual, std::span<const float> expected);

}  // namespace plait::test
