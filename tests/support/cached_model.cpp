#include "support/cached_model.h"

#include <cmath>

#include "graph/value.h"
#include "graph/verify.h"
#include "support/net.h"

namespace plait::test {
namespace {

Tensor token_at(int64_t position) {
  return generate({1, kCacheDepth}, {},
                  [&](int64_t i) { return std::sin(position * kCacheDepth + i); });
}

}  // namespace

Tensor cache_after(int64_t positions, int64_t capacity) {
  return generate({capacity, kCacheDepth}, {},
                  [&](int64_t i) { return i / kCacheDepth < positions ? std::sin(i) : 0; });
}

Model cached_model(int64_t capacity) {
  Model model{"test"};
  model.variables.push_back(cache_after(0, capacity));
  const auto read = [&](GraphBuilder& builder) {
    const TensorId cache =
        builder.graph().tensors.add({.name = "cache", .shape = {capacity, kCacheDepth}});
    builder.add(ReadVariable{}, {builder.integers({0})}, {cache});
    return cache;
  };
  Graph peek;
  GraphBuilder peeker(peek);
  peek.outputs = {read(peeker)};
  model.signatures.push_back({"peek", model.graphs.add(peek)});

  Graph& main = model.main();
  GraphBuilder builder(main);
  const TensorId token = main.tensors.add({.name = "token", .shape = {1, kCacheDepth}});
  const TensorId position = main.tensors.add({"position", DType::i32, {1}});
  main.inputs = {token, position};
  const auto apply = [&](const Attributes& op, const std::vector<TensorId>& inputs) {
    return emit(op, plait::values_of(builder, inputs)).id();
  };
  const TensorId start = apply(Concat{}, {position, builder.integers({0})});
  const TensorId cache = apply(UpdateSlice{}, {read(builder), token, start});
  builder.add(AssignVariable{}, {builder.integers({0}), cache}, {});
  main.outputs = {apply(Attention{.ahead = 0}, {token, cache, cache, kAbsent, position})};
  return verified(std::move(model));
}

std::string faults_at_position(Session& session, int32_t position, Observer* observer) {
  const Tensor token = token_at(position);
  session.select_signature("");
  session.bind_input(0, token.constant.data(), token.bytes());
  session.bind_input(1, &position, sizeof position);
  session.run(observer);
  Tensor result = session.output(0);
  result.constant = SharedBytes::copy_of(session.output_bytes(0).data(), result.bytes());
  const Tensor seen = cache_after(position + 1, position + 1);
  return difference(array({1, kCacheDepth}, values_of(result)),
                    evaluate(Attention{}, {token, seen, seen}), 1e-5);
}

}  // namespace plait::test
