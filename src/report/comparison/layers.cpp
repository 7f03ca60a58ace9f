#include "report/comparison/layers.h"

#include "report/comparison/layer_rules.h"
#include "runtime/backends.h"

namespace plait {

LayerBook::Key LayerBook::key_of(size_t stretch, const PlannedStep& step) {
  return {stretch, step.info().outputs.at(0), step.backend, step.info().kernel};
}

LayerBook::Page* LayerBook::find(size_t stretch, const PlannedStep& step) {
  const auto found = index_.find(key_of(stretch, step));
  return found != index_.end() ? found->second : nullptr;
}

LayerBook::Page& LayerBook::open(size_t stretch, const Plan& plan, const PlannedStep& step,
                                 const Backends& backends) {
  Page*& page = index_[key_of(stretch, step)];
  if (page == nullptr) {
    page = &pages_.emplace_back();
    page->result.step = StepSummary::of(plan, step, backends);
    page->result.name = plan.graph->tensors[step.info().outputs[0]].name;
  }
  return *page;
}

// A long loop must not fill the memory, so its later turns are only judged alone.
void LayerBook::keep_expected(Page& page, const Tensor& value) {
  constexpr size_t kMostRepeatedBytes = size_t{256} << 20;
  if (page.result.runs > 1) {
    repeated_bytes_ += sizeof(Tensor) + value.bytes();
    if (repeated_bytes_ > kMostRepeatedBytes) return;
  }
  page.expected.push_back(value);
}

std::vector<LayerResult> LayerBook::results() const {
  std::vector<LayerResult> results;
  results.reserve(pages_.size());
  for (const Page& page : pages_) results.push_back(page.result);
  return results;
}

GuidedRun::GuidedRun(const Program& program, double tolerance, LayerBook& book)
    : Tap(program.backends()),
      program_(program),
      tolerance_(tolerance),
      book_(book),
      reference_(open_backend("reference", {})) {}

void GuidedRun::plan_starts(const Stretch& stretch, BoundPlan& bound) {
  Tap::plan_starts(stretch, bound);
  oracle_.emplace(bound, *reference_, program_.context());
  // Here, so that the layers have the Plan's order under every executor.
  for (const PlannedStep& step : plan().steps) {
    ++book_.open(stretch.index, plan(), step, program_.backends()).result.runs;
  }
}

void GuidedRun::written(const PlannedStep& step, TensorId output) {
  LayerBook::Page& page = *book_.find(stretch(), step);
  LayerResult& layer = page.result;
  const Tensor& expected = (*oracle_)[output];
  Judgement judgement =
      judge_alone({*plan().graph, step.info(), output, read(step, output)},
                  program_.backends()[step.backend]->info(), *oracle_, tolerance_);
  if (!layer.alone.is_worse_than(judgement) && layer.alone.finding != Finding::bad) {
    layer.alone = std::move(judgement);
    layer.name = expected.name;
    layer.step.shape = expected.shape;
  }
  replace(step, output, expected);
  book_.keep_expected(page, expected);
}

void FreeRun::written(const PlannedStep& step, TensorId output) {
  LayerBook::Page* page = book_.find(stretch(), step);
  if (page == nullptr || page->expected.empty()) return;
  Deviation found = deviation(read(step, output), page->expected.front());
  page->expected.pop_front();
  std::optional<Deviation>& worst = page->result.accumulated;
  if (!worst || found.error > worst->error) worst = std::move(found);
}

}  // namespace plait
