// Which form each operation gets, and which scale each activation.
//
// Layers are what integers make fast. Any other operation joins them only if it lies between two
// of them, so whatever comes before the first or after the last, or beside a normalization or an
// attention, stays in float and loses nothing.
#pragma once

#include "quantize/calibration.h"
#include "quantize/scales.h"

namespace plait::quantize {

// From the narrowest. All but the first leave the activations in float32.
enum class Form : uint8_t {
  integer,
  int4_weights,
  int8_weights,
  int16_weights,
  float16_weights,
  unchanged
};

using Forms = IdVector<OperationId, Form>;

// That of the scheme which gives it, or "float32".
std::string_view name_of(Form form, Scheme scheme);

struct Blueprint {
  Forms forms;
  Scales scales;
  DType activations = DType::i8;
  bool quantizes_ports = false;
};

// The narrowest form that the scheme gives each operation, whatever its neighbours are.
Forms wanted_forms(const Graph& graph, Scheme scheme);

// What a layer or a table has that keeps the scheme from changing it, such as "grouped filters".
std::string_view why_unchanged(const Graph& graph, const Operation& operation, Scheme scheme);

// The next more precise form for an operation that loses too much.
Form wider_form(const Graph& graph, const Operation& operation, Form form);

// An operation that cannot be an integer one after all, or is not worth it, is left unchanged.
Blueprint draw_blueprint(const Graph& graph, const Statistics& statistics, const Request& request,
                         Forms wanted);

}  // namespace plait::quantize
