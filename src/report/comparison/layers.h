// The two watched runs that compare a Program's steps with the reference.
//
// In the guided run, each step's outputs are judged and then replaced by the reference's. So every
// step works on the reference's inputs, in its real place in the Plan, and branches, loops and
// variables follow the reference. The free run changes nothing, and shows how errors accumulate.
#pragma once

#include <deque>
#include <map>

#include "report/comparison/compare.h"
#include "report/comparison/oracle.h"
#include "report/comparison/tap.h"

namespace plait {

// What the two runs know of each layer.
class LayerBook {
 public:
  struct Page {
    LayerResult result;
    std::deque<Tensor> expected;  // each output of each run in turn, for the free run to take
  };

  // A step of another Plan of the same stretch has the same page, unless its kernel differs.
  Page* find(size_t stretch, const PlannedStep& step);
  Page& open(size_t stretch, const Plan& plan, const PlannedStep& step, const Backends& backends);
  void keep_expected(Page& page, const Tensor& value);

  std::vector<LayerResult> results() const;

 private:
  using Key = std::tuple<size_t, TensorId, BackendId, std::string>;

  static Key key_of(size_t stretch, const PlannedStep& step);

  std::deque<Page> pages_;
  std::map<Key, Page*> index_;
  size_t repeated_bytes_ = 0;
};

class GuidedRun final : public Tap {
 public:
  GuidedRun(const Program& program, double tolerance, LayerBook& book);

  void plan_starts(const Stretch& stretch, BoundPlan& bound) override;

 private:
  void written(const PlannedStep& step, TensorId output) override;

  const Program& program_;
  double tolerance_;
  LayerBook& book_;
  std::shared_ptr<const Backend> reference_;
  std::optional<Oracle> oracle_;
};

class FreeRun final : public Tap {
 public:
  FreeRun(const Program& program, LayerBook& book) : Tap(program.backends()), book_(book) {}

 private:
  void written(const PlannedStep& step, TensorId output) override;

  LayerBook& book_;
};

}  // namespace plait
