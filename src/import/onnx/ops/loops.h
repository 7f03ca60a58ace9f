// The two loops that Loop, Scan and the general recurrent layers are made of.
#pragma once

#include "import/onnx/context.h"

namespace plait::onnx {

// What one turn gives. Its values may be of the graphs around the body too.
struct Turn {
  Values carried;
  Values collected;  // each is stacked along a new first axis
  Value goes_on;     // optional
  // For each of `collected`, if it is known: the shape that it would have, as a value of the graph
  // around the loop. After no turn, nothing else can tell the shape of its stack.
  Values collected_shapes;
  Values heaped;  // each is joined along its first axis; only `looped` takes any
};

// `counter` is an int64 scalar of the body's graph, as are the carried values.
using LoopBody = FunctionRef<Turn(Value counter, const Values& carried)>;

// Runs at most `turns` times, and only while `goes_on`; either may be left out. Gives the last
// carried values, the stacks and then the heaps.
Values looped(Context& op, Value turns, Value goes_on, const Values& initial, LoopBody body);

// Its arguments are values of the body's graph. The turn that it gives has no `goes_on`.
using ScanBody = FunctionRef<Turn(const Values& carried, const Values& items)>;

// Runs once for each index along the first axis of the sequences, and gives the same.
Values scanned(Context& op, const Values& initial, const Values& sequences, ScanBody body);

}  // namespace plait::onnx
