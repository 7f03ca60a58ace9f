// The table of translators. Each spells one TFLite operator in the graph's operations.
//
// A translator reads the options and emits. It need not check operands: every operation that it
// adds is validated right afterwards. To support an operator, add it to its family's file in ops/.
#pragma once

#include <span>
#include <string_view>

#include "import/tflite/context.h"

namespace plait::tflite {

struct Translator {
  std::string_view name;
  void (*translate)(Context& op);
  int32_t version = 0;  // if not 0, the operator's only version that it reads
};

using Translators = std::span<const Translator>;

Translators circle_translators();
Translators control_translators();
Translators copy_translators();
Translators elementwise_translators();
Translators logic_translators();
Translators spectrum_translators();
Translators image_translators();
Translators landmark_translators();
Translators mediapipe_translators();
Translators movement_translators();
Translators product_translators();
Translators recurrent_translators();
Translators reduction_translators();
Translators selection_translators();
Translators tensorflow_translators();

// Null if plait lacks the operator. Some custom operators have translators too.
const Translator* find_translator(std::string_view name, int32_t version);

}  // namespace plait::tflite
