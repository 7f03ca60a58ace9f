#include "import/tflite/translators.h"

namespace plait::tflite {

const Translator* find_translator(std::string_view name, int32_t version) {
  for (const Translators family : {
           circle_translators(),
           control_translators(),
           copy_translators(),
           elementwise_translators(),
           logic_translators(),
           spectrum_translators(),
           image_translators(),
           landmark_translators(),
           mediapipe_translators(),
           movement_translators(),
           product_translators(),
           recurrent_translators(),
           reduction_translators(),
           selection_translators(),
           tensorflow_translators(),
       }) {
    const auto found = std::ranges::find(family, name, &Translator::name);
    if (found == family.end()) continue;
    return found->version == 0 || found->version == version ? &*found : nullptr;
  }
  return nullptr;
}

}  // namespace plait::tflite
