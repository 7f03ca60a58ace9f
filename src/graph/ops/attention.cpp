#include "graph/ops/attention.h"

#include <cmath>

namespace plait {
namespace {

// The shape as that of at least one matrix.
Shape as_matrices(const Shape& shape) { return broadcast(shape, {1, 1}); }

Shape without_last(const Shape& shape, size_t axes) { return {shape.begin(), shape.end() - axes}; }

bool is_key_or_value(size_t input) {
  return input == Attention::kKeys || input == Attention::kValues;
}

// An operand's two last axes, as they would be if it were not transposed.
Shape matrix_of(const Node& node, size_t input, bool is_transposed) {
  const Shape& shape = node.input(input).shape;
  expect(shape.size() >= 2, "'{}' is {}; expected matrices", node.input(input).name, shape);
  const int64_t rows = shape[shape.size() - 2];
  return is_transposed ? Shape{shape.back(), rows} : Shape{rows, shape.back()};
}

// The leading axes of the keys or the values, once each has been repeated for its group.
Shape with_query_heads(Shape own, const Shape& queries) {
  expect(!own.empty() && !queries.empty(), "groups its heads, but has no axis for them");
  expect(own.back() == queries.back() || (own.back() > 0 && queries.back() % own.back() == 0),
         "{} heads of queries do not divide among {} of keys or values", queries.back(),
         own.back());
  own.back() = queries.back();
  return own;
}

// Splits the last of the heads' axes in two, so that a run of `group` heads shares a matrix.
void share_among_groups(HeadMatrices& matrices, int64_t group) {
  matrices.heads.back() /= group;
  matrices.heads.push_back(group);
  matrices.head_strides.push_back(0);
}

}  // namespace

void Attention::validate(const Node& node) const {
  node.expect_operands(kKeyCounts, kFirstMask - kKeyCounts + masks.size());
  for (const Input i : {kQueries, kKeys, kValues}) expect_numeric(node.input(i), kFloat32);
  expect_same_type(node.input(), node.output());
  for (const Input i : {kKeyCounts, kPositions}) {
    if (node.has_input(i)) expect_numeric(node.input(i), kIndex);
  }
  for (size_t i = 0; i < masks.size(); ++i) {
    expect(node.has_input(kFirstMask + i), "mask {} is missing", i);
    expect_numeric(node.input(kFirstMask + i),
                   masks[i].kind == Mask::Kind::bias ? kFloat32 : kBool);
  }
  expect(back.value_or(0) >= 0 && ahead.value_or(0) >= 0, "its window is negative");
}

Attention::Geometry Attention::geometry(const Node& node) const {
  const Shape queries = matrix_of(node, kQueries, false);
  const Shape keys = matrix_of(node, kKeys, transposed_keys);
  const Shape values = matrix_of(node, kValues, transposed_values);
  expect(queries[1] == keys[1], "the queries {} and the keys {} differ in depth",
         node.input(kQueries).shape, node.input(kKeys).shape);
  const Shape query_heads = without_last(node.input(kQueries).shape, 2);
  Shape scores = query_heads;
  for (const Input i : {kKeys, kValues}) {
    const Shape own = without_last(node.input(i).shape, 2);
    scores = broadcast(scores, groups_heads ? with_query_heads(own, query_heads) : own);
  }
  for (const Input i : {kKeyCounts, kPositions}) {
    if (node.has_input(i)) scores = broadcast(scores, node.input(i).shape);
  }
  scores.push_back(queries[0]);
  scores.push_back(keys[0]);
  for (size_t i = 0; i < masks.size(); ++i) {
    Shape mask = as_matrices(node.input(kFirstMask + i).shape);
    if (masks[i].is_cut) mask.back() = std::min(mask.back(), keys[0]);
    scores = broadcast(scores, mask);
  }
  expect(scores.back() == keys[0] || std::ranges::none_of(masks, &Mask::is_cut),
         "one mask is cut to a single key, and another is not");
  expect(scores.back() == values[0], "there are {} scores for each query, but {} values",
         scores.back(), values[0]);
  const Shape batch = without_last(scores, 2);
  expect(!groups_heads || batch.back() == query_heads.back(), "a mask has more heads than {}",
         node.input(kQueries).shape);
  const auto usual_scale = static_cast<float>(1 / std::sqrt(std::max<double>(1, keys[1])));
  return {batch, scores[batch.size()], keys[1], values[0], values[1], scale.value_or(usual_scale)};
}

Shape Attention::infer(const Node& node) const {
  const Geometry sizes = geometry(node);
  Shape shape = sizes.batch;
  shape.push_back(sizes.rows);
  shape.push_back(sizes.width);
  return shape;
}

HeadMatrices Attention::matrices(const Node& node, const Shape& batch, size_t input) const {
  const Shape& stored = node.input(input).shape;
  if (input == kKeyCounts || input == kPositions) return {batch, broadcast_strides(stored, batch)};
  const Shape shape = as_matrices(stored);
  const Shape own = without_last(shape, 2);
  const int64_t rows = shape[own.size()];
  const int64_t columns = shape.back();
  HeadMatrices result{batch, broadcast_strides(own, batch), rows == 1 ? 0 : columns,
                      columns == 1 ? 0 : 1};
  for (int64_t& stride : result.head_strides) stride *= rows * columns;
  if (groups_heads && is_key_or_value(input) && batch.back() > 0) {
    share_among_groups(result, batch.back() / own.back());
  }
  if ((input == kKeys && transposed_keys) || (input == kValues && transposed_values)) {
    std::swap(result.row_stride, result.column_stride);
  }
  return result;
}

Attention::Span Attention::visible(int64_t position, int64_t count, int64_t length) const {
  int64_t end = std::clamp<int64_t>(count, 0, length);
  if (ahead) end = std::clamp<int64_t>(position + *ahead + 1, 0, end);
  return {back ? std::clamp<int64_t>(position - *back, 0, end) : 0, end};
}

void Rotary::validate(const Node& node) {
  node.expect_operands(3);
  for (const Input i : {kX, kCosines, kSines}) expect_numeric(node.input(i), kFloat32);
  expect_same_type(node.input(), node.output());
}

Shape Rotary::infer(const Node& node) {
  const Shape& x = node.input(kX).shape;
  const Shape& table = node.input(kCosines).shape;
  expect(table == node.input(kSines).shape, "the cosines are {}, but the sines {}", table,
         node.input(kSines).shape);
  expect(!x.empty() && !table.empty() && 2 * table.back() <= x.back() &&
             broadcast(without_last(table, 1), without_last(x, 1)) == without_last(x, 1),
         "the angles {} do not suit {}", table, x);
  return x;
}

HeadMatrices Rotary::angles(const Node& node) {
  const Shape rows = without_last(node.input(kX).shape, 1);
  const Shape& table = node.input(kCosines).shape;
  HeadMatrices result{rows, broadcast_strides(without_last(table, 1), rows)};
  for (int64_t& stride : result.head_strides) stride *= table.back();
  return result;
}

void Append::validate(const Node& node) {
  node.expect_operands(kCapacity, 1);
  for (const Input i : {kCache, kRows}) expect_numeric(node.input(i), kFloat32);
  expect(node.input().dtype == node.output().dtype, "the cache changes its type");
  for (const Input i : {kStarts, kCapacity}) {
    if (node.has_input(i)) expect_numeric(node.input(i), kIndex);
  }
}

Shape Append::infer(const Node& node) {
  for (const Input i : {kCache, kRows}) node.expect_rank(i, 4);
  Shape cache = node.input(kCache).shape;
  const Shape& rows = node.input(kRows).shape;
  if (cache[2] == 0) cache[3] = rows[3];  // some models leave it open, for the caller to guess
  expect(cache[0] == rows[0] && cache[1] == rows[2] && cache[3] == rows[3],
         "the cache {} does not suit {} heads of {} in a batch of {}", cache, rows[2], rows[3],
         rows[0]);
  if (node.input(kStarts).elements() != 1) node.expect_elements(kStarts, rows[0]);
  if (node.has_input(kCapacity)) cache[2] = std::max(cache[2], node.integer(kCapacity));
  expect(rows[1] <= cache[2], "{} tokens do not fit in a cache of {}", rows[1], cache[2]);
  return cache;
}

int64_t Append::start(const Node& node, const std::byte* starts, int64_t batch) {
  const Tensor& all = node.input(kStarts);
  const auto start = element_as<int64_t>(all.dtype, starts, all.elements() == 1 ? 0 : batch);
  const int64_t tokens = node.input(kRows).shape[1];
  const int64_t capacity = node.output().shape[2];
  if (start < 0 || start > capacity - tokens) {
    fail(ErrorCode::run_failed, "{} tokens at position {} do not fit in a cache of {}", tokens,
         start, capacity);
  }
  return start;
}

}  // namespace plait
