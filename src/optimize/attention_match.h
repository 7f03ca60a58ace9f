// Recognizes an attention that is spelt out, starting from its softmax.
#pragma once

#include <set>

#include "graph/uses.h"
#include "optimize/symbolic_shapes.h"

namespace plait {

struct AttentionMatch {
  struct Operand {
    TensorId tensor;
    std::optional<Lengths> scores;  // their shape when it met them
    // Exporters reshape the scores, to join the heads with the batch or to part them. An operand
    // that met the scores under other leading axes than the last product's has those here.
    std::optional<Lengths> heads;
    bool is_subtracted = false;
    // If there are any, the tensor is booleans, and the mask has the first where they are true.
    std::optional<std::pair<float, float>> choices;
  };

  static constexpr size_t kMatrices = 3;  // among the operands

  Attention op;
  std::vector<Operand> operands;  // queries, keys, values, then the masks
  Lengths heads;                  // those of the last product, if some operand has others
  Length nonzero;                 // a length that it takes not to be 0
  OperationId last;
  std::set<OperationId> parts;  // the others that it stands for
};

std::optional<AttentionMatch> match_attention(const Graph& graph, const Uses& uses,
                                              const SymbolicShapes& known, OperationId softmax);

}  // namespace plait
