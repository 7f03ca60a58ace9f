// The GRU, with its reset gate before or after the candidate's product.

#include "backends/host/sequence_walk.h"

namespace plait {
namespace {

class GruWalk {
 public:
  GruWalk(const Gru& gru, HostCall& call, const CellMath& math)
      : resets_after_(gru.resets_after),
        cell_(gru.geometry(call)),
        call_(call),
        math_(math),
        walk_(cell_, gru.traversal, call, Gru::kLengths),
        hidden_(call.out<float>(Gru::kHidden)),
        gates_(call.take<float>(cell_.batch * 2 * cell_.units)),
        memory_(call.take<float>(cell_.batch * cell_.units)),
        reset_hidden_(call.take<float>(cell_.batch * cell_.units)) {}

  void run() {
    copy_bytes(hidden_, call_.in(Gru::kHidden), call_.input(Gru::kHidden).bytes());
    // The product reads the rows of items that have no step too.
    std::fill_n(reset_hidden_, cell_.batch * cell_.units, 0.0F);
    walk_.run([&](const float* rows, int64_t count,
                  float* sums) { math_.multiply(Gru::kWeights, rows, count, sums); },
              [&] { take_step(); });
  }

 private:
  GruItem item_at(int64_t index, const float* from_x) const {
    const int64_t first = index * cell_.units;
    return {.units = cell_.units,
            .resets_after = resets_after_,
            .bias = call_.in<float>(Gru::kBias),
            .recurrent_bias = call_.in<float>(Gru::kRecurrentBias),
            .from_x = from_x,
            .gates = gates_ + 2 * first,
            .memory = memory_ + first,
            .hidden = hidden_ + first};
  }

  void take_step() const {
    math_.multiply(Gru::kGateWeights, hidden_, cell_.batch, gates_);
    walk_.for_each_item([&](int64_t index, const float* from_x, float* /*y*/) {
      const GruItem item = item_at(index, from_x);
      math_.open_gates(item);
      if (!resets_after_) reset(item, reset_hidden_ + index * cell_.units);
    });
    math_.multiply(Gru::kCandidateWeights, resets_after_ ? hidden_ : reset_hidden_, cell_.batch,
                   memory_);
    walk_.for_each_item([&](int64_t index, const float* from_x, float* y) {
      const GruItem item = item_at(index, from_x);
      math_.advance(item);
      std::copy_n(item.hidden, item.units, y);
    });
  }

  static void reset(const GruItem& item, float* result) {
    const float* gate = item.gates + Gru::kResetGate * item.units;
    for (int64_t i = 0; i < item.units; ++i) result[i] = gate[i] * item.hidden[i];
  }

  bool resets_after_;
  CellGeometry cell_;
  const HostCall& call_;
  const CellMath& math_;
  SequenceWalk<float, float> walk_;
  float* hidden_;
  float* gates_;
  float* memory_;
  float* reset_hidden_;
};

}  // namespace

void run_cell(const Gru& gru, HostCall& call, const CellMath& math) {
  GruWalk(gru, call, math).run();
}

}  // namespace plait
