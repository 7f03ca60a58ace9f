// Formulas over Values whose shapes are all exact, as they are in a step of training.
#pragma once

#include "graph/value.h"

namespace plait::train {

// Valid for as long as the graph is.
inline const Shape& dims(Value x) { return x.tensor().shape; }

Value list_of(Value beside, const Shape& numbers);
// These two add nothing if x has that shape.
Value in_shape(Value x, const Shape& shape);
Value broadcast_to(Value x, const Shape& shape);
// Float32, in the graph of `beside`.
Value full(Value beside, const Shape& shape, float number);
// The int32 numbers from `first` on, in row-major order.
Value numbered(Value beside, const Shape& shape, int32_t first = 0);

// The reverse of broadcasting.
Value summed_to(Value x, const Shape& shape);
// Of x as a matrix with rows of that length.
Value column_sums(Value x, int64_t columns);
// Of all elements, as a scalar.
Value total_of(Value x);

// With so many zeros before and after one axis. A negative count cuts elements off.
Value with_margins(Value x, size_t axis, int64_t before, int64_t after);
// What one tap of a window reads along an axis, for every position of the window.
Value tap_of(Value x, size_t axis, const SlidingAxis& window, int64_t tap);
// The sum over all taps.
Value window_sums(Value x, size_t axis, const SlidingAxis& window);

// The window that goes the other way, over the results moved a stride apart.
SlidingAxis turned(const SlidingAxis& axis);

// The operation again, on other inputs. The outputs have the encodings of those that it has in
// `graph`, and their origin is whatever the builder has been told.
Values repeated(const Operation& operation, const Graph& graph, const Values& inputs);

}  // namespace plait::train
