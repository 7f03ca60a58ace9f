#include "import/tflite/translators.h"

namespace plait::tflite {

const Translator* find_translator(std::string_view name) {
  for (const Translators family : {
           circle_translators(),
           control_translators(),
           copy_translators(),
           elementwise_translators(),
           logic_translators(),
           spectrum_translators(),
           image_translators(),
           mediapipe_translators(),
           movement_translators(),
           product_translators(),
           recurrent_translators(),
           reduction_translators(),
           selection_translators(),
       }) {
    const auto found = std::ranges::find(family, name, &Translator::name);
    if (found != family.end()) return &*found;
  }
  return nullptr;
}

}  // namespace plait::tflite
