// Einsum, as transposes, sums and products of matrices. The operands meet from left to right.

#include "import/onnx/ops/products.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// The axes that an ellipsis stands for get the last of these as their labels.
constexpr std::string_view kEllipsisLabels = "01234567";
static_assert(kEllipsisLabels.size() == kMaxRank);

struct Term {
  Value value;
  std::string labels;  // one for each axis, and none twice
};

bool has_label(std::string_view labels, char label) {
  return labels.find(label) != std::string_view::npos;
}

// Those of `labels` that are among `others`, or those that are not.
std::string filtered(std::string labels, std::string_view others, bool among = true) {
  std::erase_if(labels, [&](char label) { return has_label(others, label) != among; });
  return labels;
}

Integers axes_labelled(const Term& term, std::string_view labels) {
  Integers axes;
  for (const char label : labels) axes.push_back(static_cast<int64_t>(term.labels.find(label)));
  return axes;
}

Value arranged(const Term& term, const std::string& order) {
  return order == term.labels ? term.value : transposed(term.value, axes_labelled(term, order));
}

Term summed_but_for(const Term& term, std::string_view kept) {
  const Integers axes = axes_labelled(term, filtered(term.labels, kept, false));
  return {reduced(Reduce::Kind::sum, term.value, axes, false), filtered(term.labels, kept)};
}

// [batch axes..., all of `rows`, all of `columns`].
Value as_matrices(const Term& term, const std::string& batch, const std::string& rows,
                  const std::string& columns) {
  const Value x = arranged(term, batch + rows + columns);
  if (rows.size() == 1 && columns.size() == 1) return x;
  const Value shape = shape_of(x);
  const int64_t first_row = std::ssize(batch);
  const int64_t first_column = first_row + std::ssize(rows);
  const auto merged = [&](int64_t begin, int64_t end) {
    return reduced(Reduce::Kind::product, sliced(shape, 0, begin, end), {0});
  };
  return reshaped(x, joined({sliced(shape, 0, 0, first_row), merged(first_row, first_column),
                             merged(first_column, INT64_MAX)}));
}

// With an axis of length 1 for each label of `order` that it lacks.
Value spread_over(const Term& term, const std::string& order) {
  return unsqueezed(arranged(term, filtered(order, term.labels)),
                    axes_labelled({{}, order}, filtered(order, term.labels, false)));
}

// An axis of length 1 broadcasts, even if it is summed over. A product of matrices would refuse it.
Term broadcast_along(const Term& term, std::string_view labels, const Term& other) {
  Values lengths;
  bool may_grow = false;
  for (size_t axis = 0; axis < term.labels.size(); ++axis) {
    const Shape* shape = term.value.shape();
    const bool may_be_short = shape == nullptr || (*shape)[axis] == 1;
    const bool follows = has_label(labels, term.labels[axis]) && may_be_short;
    const auto other_axis = static_cast<int64_t>(other.labels.find(term.labels[axis]));
    lengths.push_back(follows ? length_of(other.value, other_axis) : term.value.list({1}));
    may_grow |= follows;
  }
  if (!may_grow) return term;
  return {emit(BroadcastTo{.mutual = true}, {term.value, joined(lengths)}), term.labels};
}

// Sums over the labels that the two share and nothing later needs. Neither has another such.
Term contracted(const Term& a, const Term& b, std::string_view needed) {
  const std::string shared = filtered(a.labels, b.labels);
  const std::string batch = filtered(shared, needed);
  const std::string depth = filtered(shared, needed, false);
  const std::string rows = filtered(a.labels, shared, false);
  const std::string columns = filtered(b.labels, shared, false);
  const std::string order = batch + rows + columns;
  if (depth.empty() || !is_float(a.value.dtype())) {
    return summed_but_for(
        {spread_over(a, order + depth) * spread_over(b, order + depth), order + depth}, order);
  }
  const bool transposes = b.labels.back() == depth.back();
  const Term left = broadcast_along(a, depth, b);
  const Term right = broadcast_along(b, depth, a);
  const Value y = matrix_product(as_matrices(left, batch, rows, depth),
                                 transposes ? as_matrices(right, batch, columns, depth)
                                            : as_matrices(right, batch, depth, columns),
                                 transposes);
  if (rows.size() == 1 && columns.size() == 1) return {y, order};
  const auto lengths = [](const Term& term, std::string_view labels) {
    return gathered(shape_of(term.value), term.value.list(axes_labelled(term, labels)));
  };
  return {reshaped(y, joined({sliced(shape_of(y), 0, 0, std::ssize(batch)), lengths(a, rows),
                              lengths(b, columns)})),
          order};
}

// `ellipsis_axes(letters)` tells how many an ellipsis stands for.
std::string labels_of(std::string_view written, FunctionRef<size_t(size_t)> ellipsis_axes) {
  std::string labels(written);
  const size_t dots = labels.find("...");
  if (dots != std::string::npos) labels.erase(dots, 3);
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  expect(std::ranges::all_of(labels, is_letter), "the term '{}' is malformed", written);
  if (dots == std::string::npos) return labels;
  return labels.insert(dots, kEllipsisLabels.substr(kMaxRank - ellipsis_axes(labels.size())));
}

// Where a label comes again, only the elements that have one index on both axes are kept.
Term along_diagonals(Value x, std::string labels) {
  for (int64_t later = std::ssize(labels) - 1; later > 0; --later) {
    const auto first = static_cast<int64_t>(labels.find(labels[later]));
    if (first == later) continue;
    // Joining the two lists refuses axes of different lengths.
    const auto indices = [&](int64_t axis) {
      return unsqueezed(counting(length_of(x, axis)), {1});
    };
    const Value pairs = joined({indices(first), indices(later)}, 1);
    const Value beside = with_axis_moved(with_rank(x, labels.size()), later, first + 1);
    labels.erase(later, 1);
    x = with_rank(emit(Gather{.axis = narrow(first), .by_tuples = true}, {beside, pairs}),
                  labels.size());
  }
  return {x, labels};
}

std::string operand_labels(std::string_view written, Value value) {
  std::string labels = labels_of(written, [&](size_t letters) {
    return value.known_rank() - std::min(letters, value.known_rank());
  });
  expect(value.rank().value_or(std::min(labels.size(), kMaxRank)) == labels.size(),
         "the term '{}' does not fit '{}'", written, value.tensor().name);
  return labels;
}

// Without one written, it is the ellipsis and then, in order, the letters that appear once.
std::string result_labels(std::optional<std::string_view> written, std::string all) {
  const std::string ellipsis = filtered(std::string(kEllipsisLabels), all);
  if (written) {
    std::string labels = labels_of(*written, [&](size_t /*letters*/) { return ellipsis.size(); });
    expect(filtered(labels, all) == labels, "the result '{}' has a label that no input has",
           *written);
    const auto repeats = [&](char label) { return labels.find(label) != labels.rfind(label); };
    expect(std::ranges::none_of(labels, repeats), "the result '{}' has a label twice", *written);
    return labels;
  }
  std::ranges::sort(all);
  std::string labels = ellipsis;
  for (const char label : filtered(all, ellipsis, false)) {
    if (all.find(label) == all.rfind(label)) labels += label;
  }
  return labels;
}

void einsum(Context& op) {
  constexpr size_t kMaxOperands = 64;
  expect_supported(op.input_count() <= kMaxOperands, "has over {} operands", kMaxOperands);
  std::string equation(op.text("equation"));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string_view rest = std::string_view(equation).substr(0, arrow);
  expect(std::ranges::count(rest, ',') + 1 == op.input_count(), "'{}' does not fit {} inputs",
         equation, op.input_count());
  std::vector<Term> terms;
  std::string all;
  std::string later;  // the labels of the terms that are still to come
  for (const Value value : op.inputs()) {
    const std::string_view written = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(written.size() + 1, rest.size()));
    const std::string labels = operand_labels(written, value);
    all += labels;
    later += terms.emplace_back(along_diagonals(value, labels)).labels;
  }
  const std::string result = result_labels(
      arrow != std::string::npos ? std::optional(std::string_view(equation).substr(arrow + 2))
                                 : std::nullopt,
      all);

  later.erase(0, terms[0].labels.size());
  Term so_far = summed_but_for(terms[0], later + result);
  for (const Term& next : std::span(terms).subspan(1)) {
    later.erase(0, next.labels.size());
    const std::string needed = later + result;
    so_far = contracted(so_far, summed_but_for(next, needed + so_far.labels), needed);
  }
  op.give(arranged(so_far, result));
}

constexpr Translator kEinsum[] = {{"Einsum", einsum}};

}  // namespace

Translators einsum_translators() { return kEinsum; }

}  // namespace plait::onnx
