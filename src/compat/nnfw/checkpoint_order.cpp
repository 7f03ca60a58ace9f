#include "checkpoint_order.h"

#include <list>
#include <numeric>
#include <set>

#include "graph/node.h"
#include "import/tflite/schema.h"
#include "import/tflite/tensors.h"

namespace plait::nnfw {
namespace {

using Keys = std::vector<int32_t>;

// A key goes before the others of its bucket, or else before all.
Keys in_buckets(const Keys& keys, size_t bucket_count) {
  std::list<int32_t> chain;
  std::vector<std::list<int32_t>::iterator> firsts(bucket_count, chain.end());
  for (const int32_t key : keys) {
    auto& first = firsts[key % bucket_count];
    first = chain.insert(first != chain.end() ? first : chain.begin(), key);
  }
  return {chain.begin(), chain.end()};
}

// The order of libstdc++'s unordered_map after these insertions. That class cannot serve, since its
// growth depends on the library's version.
Keys hashed(Keys keys) {
  constexpr size_t kBucketCounts[] = {13,   29,    59,    127,   257,   541,    1109,   2357,
                                      5087, 10273, 20753, 42043, 85229, 172933, 351061, 712697};
  for (const size_t buckets : kBucketCounts) {
    const auto held = static_cast<ptrdiff_t>(std::min(buckets, keys.size()));
    std::ranges::copy(in_buckets({keys.begin(), keys.begin() + held}, buckets), keys.begin());
    if (keys.size() <= buckets) return keys;
  }
  fail(ErrorCode::unsupported, "the model has too many tensors for a checkpoint");
}

// `keys`, and then `count` more from `first` on.
Keys followed_by(Keys keys, int32_t first, size_t count) {
  keys.resize(keys.size() + count);
  std::iota(keys.end() - static_cast<ptrdiff_t>(count), keys.end(), first);
  return keys;
}

// The steps of onert's compiler for training, in its order.
class OnertGraph {
 public:
  explicit OnertGraph(const SharedBytes& bytes) {
    namespace schema = tflite::schema;
    flat::File file(bytes);
    const flat::Table main = file.root()[schema::model::kSubgraphs].at(0, "subgraph");
    const flat::Tables tensors = main[schema::subgraph::kTensors];
    const flat::Tables operators = main[schema::subgraph::kOperators];
    for (const int32_t input : main[schema::subgraph::kInputs]) inputs_.insert(input);
    for (const int32_t output : main[schema::subgraph::kOutputs]) outputs_.insert(output);
    std::set<int32_t> used = inputs_;
    used.insert(outputs_.begin(), outputs_.end());
    for (int32_t i = 0; i < operators.size(); ++i) {
      const flat::Table op = operators.at(i, "operator");
      for (const int32_t output : op[schema::op::kOutputs]) used.insert(output);
      for (const int32_t input : operands_.emplace_back(op[schema::op::kInputs])) {
        used.insert(input);
        if (input < 0 || !tflite::buffer_of(file, tensors.at(input, "tensor"))) continue;
        if (Keys& ops = readers_[input]; ops.empty() || ops.back() != i) ops.push_back(i);
      }
    }
    next_ = static_cast<int32_t>(tensors.size());
    tensors_ = hashed(followed_by({}, 0, tensors.size()));
    std::erase_if(tensors_, [&](int32_t tensor) { return !used.contains(tensor); });
  }

  // Each output gets an expected value, which is an input, and a loss.
  void add_losses() {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      inputs_.insert(add_tensor());
      add_tensor();
    }
    tensors_ = hashed(tensors_);
  }

  // The first operator to be visited keeps a constant, and its other readers get copies.
  void untie_constants() {
    const auto count = static_cast<int32_t>(operands_.size());
    const Keys with_losses = followed_by(hashed(followed_by({}, 0, count)), count, outputs_.size());
    for (const int32_t op : hashed(hashed(with_losses))) {
      if (op >= count) continue;
      for (const int32_t tensor : operands_[op]) {
        if (!readers_.contains(tensor) || constants_.contains(tensor)) continue;
        for (const int32_t reader : hashed(readers_[tensor])) {
          const Keys& inputs = operands_[reader];
          const auto input = std::ranges::find(inputs, tensor) - inputs.begin();
          constants_[reader == op ? tensor : add_tensor()] = {reader, static_cast<int32_t>(input)};
        }
      }
    }
  }

  // Each input and output gets a twin. Of each pair, the one that the caller sees stays outside.
  void enter_backend() {
    std::set<int32_t> outside = inputs_;
    for (const int32_t tensor : hashed(tensors_)) {
      if (inputs_.contains(tensor)) add_tensor();
      if (outputs_.contains(tensor)) outside.insert(add_tensor());
    }
    tensors_ = hashed(tensors_);
    std::erase_if(tensors_, [&](int32_t tensor) { return outside.contains(tensor); });
    tensors_ = hashed(hashed(tensors_));
  }

  std::vector<Operand> registered_constants() {
    std::erase_if(tensors_, [&](int32_t tensor) { return !constants_.contains(tensor); });
    std::vector<Operand> order;
    for (const int32_t tensor : hashed(tensors_)) order.push_back(constants_[tensor]);
    return order;
  }

 private:
  int32_t add_tensor() { return tensors_.emplace_back(next_++); }

  std::vector<Keys> operands_;       // of each operator
  std::map<int32_t, Keys> readers_;  // of each of the file's constants
  std::set<int32_t> inputs_;
  std::set<int32_t> outputs_;
  Keys tensors_;  // in the order in which they enter the next table
  int32_t next_ = 0;
  std::map<int32_t, Operand> constants_;
};

}  // namespace

std::vector<Operand> checkpoint_order(const SharedBytes& file) {
  OnertGraph graph(file);
  graph.add_losses();
  graph.untie_constants();
  graph.enter_backend();
  return graph.registered_constants();
}

}  // namespace plait::nnfw
