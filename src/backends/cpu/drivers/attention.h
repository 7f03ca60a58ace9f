// softmax(queries * keys) * values as one step, whose scores exist only a few rows at a time.
//
// It is recognized in a partition at exact shapes, however an exporter has spelt it. The reshapes
// and transpositions that split and join the heads become strides, and scales and masks a list of
// changes to the scores.
#pragma once

#include <deque>
#include <map>

#include "backends/cpu/job.h"

namespace plait::cpu {

// A matrix for each head, within one tensor. All is counted in elements.
struct StoredMatrices {
  TensorId tensor = kAbsent;
  Shape heads;
  Coordinates head_strides;
  int64_t row_stride = 0;
  int64_t column_stride = 0;

  int64_t row_at(int64_t head, int64_t row) const {
    return offset_of(position_of(head, heads), head_strides) + row * row_stride;
  }
};

// A Binary or a Select. The operand that has no tensor is the scores.
struct ScoreChange {
  OperationId operation;
  std::vector<StoredMatrices> operands;
};

struct FoundAttention {
  std::vector<OperationId> operations;  // the product that gives the scores, then the rest in order

  int64_t heads;  // of all batches
  int64_t rows;
  int64_t depth;
  int64_t length;
  int64_t width;

  StoredMatrices queries;           // rows x depth, with adjacent columns
  StoredMatrices keys;              // depth x length
  StoredMatrices values;            // length x width
  StoredMatrices results;           // rows x width, with adjacent columns
  std::vector<ScoreChange> scales;  // by a constant that shrinks; applied to the keys instead
  std::vector<ScoreChange> changes;
  float beta;
  bool zeroes_nan;  // weights, as a row has whose every score is masked

  OperationId last() const { return std::ranges::max(operations); }
};

class Attentions {
 public:
  // They are made of those groups that are a single operation.
  Attentions(const Partition& partition, std::span<const Group> groups);

  // Null if it is part of none.
  const FoundAttention* containing(const Job& job) const;

 private:
  std::deque<FoundAttention> attentions_;
  std::map<OperationId, const FoundAttention*> members_;
};

// `job` is that of any of its operations.
std::unique_ptr<Step> drive(const FoundAttention& attention, const Job& job);

}  // namespace plait::cpu
