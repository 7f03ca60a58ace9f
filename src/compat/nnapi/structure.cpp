#include "compat/nnapi/structure.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <queue>

#include "compat/nnapi/status.h"

namespace plait::nnapi {
namespace {

// For each operand, the call that computes it.
using Writers = std::vector<std::optional<uint32_t>>;

Writers find_writers(const Definition& definition) {
  Writers writers(definition.operands.size());
  for (uint32_t call = 0; call < definition.calls.size(); ++call) {
    for (const uint32_t output : definition.calls[call].outputs) {
      require_data(definition.operands[output].source == Operand::Source::computed,
                   "operation {} writes operand {}, which is an input or has a value", call,
                   output);
      require_data(!writers[output], "operations {} and {} both write operand {}",
                   writers[output].value_or(0), call, output);
      writers[output] = call;
    }
  }
  return writers;
}

void check_sources(const Definition& definition, const Writers& writers) {
  for (size_t call = 0; call < definition.calls.size(); ++call) {
    for (const uint32_t input : definition.calls[call].inputs) {
      require_data(definition.operands[input].source != Operand::Source::computed || writers[input],
                   "operation {} reads operand {}, which has no value, is no input, and is "
                   "written by no operation",
                   call, input);
    }
  }
  require_data(!definition.outputs.empty(), "the model has no outputs");
  for (const uint32_t output : definition.outputs) {
    require_data(writers[output].has_value(), "no operation writes the output, operand {}", output);
  }
}

void check_channel_scales(const Definition& definition) {
  for (size_t i = 0; i < definition.operands.size(); ++i) {
    const Operand& operand = definition.operands[i];
    require_data(operand.code != ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL ||
                     !operand.channel_scales.empty(),
                 "operand {} lacks its scale for each channel", i);
  }
}

// Of the calls that are ready the earliest goes first, so an order that was valid stays.
std::vector<uint32_t> sort_calls(const std::vector<Call>& calls, const Writers& writers) {
  std::vector<std::vector<uint32_t>> readers(calls.size());
  std::vector<size_t> awaited(calls.size());
  std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> ready;
  for (uint32_t call = 0; call < calls.size(); ++call) {
    for (const uint32_t input : calls[call].inputs) {
      if (!writers[input]) continue;
      readers[*writers[input]].push_back(call);
      ++awaited[call];
    }
    if (awaited[call] == 0) ready.push(call);
  }
  std::vector<uint32_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const uint32_t reader : readers[order.back()]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  const auto stuck = std::ranges::find_if(awaited, [](size_t count) { return count > 0; });
  require_data(stuck == awaited.end(), "operation {} depends on a cycle", stuck - awaited.begin());
  return order;
}

}  // namespace

std::vector<uint32_t> checked_order(const Definition& definition) {
  const Writers writers = find_writers(definition);
  check_sources(definition, writers);
  check_channel_scales(definition);
  return sort_calls(definition.calls, writers);
}

}  // namespace plait::nnapi
