#include "graph/composites.h"
#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

template <Compare::Kind kKind>
void compare(Context& op) {
  op.emit(Compare{kKind});
}

// a > b is b < a.
template <Compare::Kind kKind>
void compare_swapped(Context& op) {
  std::ranges::reverse(op.inputs());
  op.emit(Compare{kKind});
}

template <Binary::Kind kKind>
void logical(Context& op) {
  expect_numeric(op.input(), kBool);
  op.emit(Binary{kKind});
}

void logical_not(Context& op) {
  expect(op.inputs().size() == 1, "has {} inputs; expected 1", op.inputs().size());
  add_logical_not(op.value(), op.result());
}

template <bool kPicksRows>
void select_values(Context& op) {
  add_select(Select{kPicksRows}, op.values(), op.result());
}

void bucketize(Context& op) {
  constexpr flat::Vector<float> kBoundaries{0};
  const std::vector<float> boundaries = op.options(OptionsTag{115})[kBoundaries];
  expect(std::ranges::is_sorted(boundaries), "its boundaries are not in rising order");
  op.inputs().push_back(op.graph().tensors.add(
      {.name = "boundaries",
       .shape = {std::ssize(boundaries)},
       .constant = SharedBytes::copy_of(boundaries.data(), boundaries.size() * sizeof(float))}));
  op.emit(Bucketize{});
}

constexpr Translator kLogicTranslators[] = {
    {"BUCKETIZE", bucketize},
    {"EQUAL", compare<Compare::Kind::equal>},
    {"GREATER", compare_swapped<Compare::Kind::less>},
    {"GREATER_EQUAL", compare_swapped<Compare::Kind::less_equal>},
    {"LESS", compare<Compare::Kind::less>},
    {"LESS_EQUAL", compare<Compare::Kind::less_equal>},
    {"LOGICAL_AND", logical<Binary::Kind::minimum>},
    {"LOGICAL_NOT", logical_not},
    {"LOGICAL_OR", logical<Binary::Kind::maximum>},
    {"NOT_EQUAL", compare<Compare::Kind::not_equal>},
    {"SELECT", select_values<true>},
    {"SELECT_V2", select_values<false>},
};

}  // namespace

Translators logic_translators() { return kLogicTranslators; }

}  // namespace plait::tflite
