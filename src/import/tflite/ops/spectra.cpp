#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

template <ComplexPart::Kind kKind>
void complex_part(Context& op) {
  op.emit(ComplexPart{kKind});
}

constexpr Translator kSpectrumTranslators[] = {
    {"COMPLEX_ABS", complex_part<ComplexPart::Kind::magnitude>},
    {"IMAG", complex_part<ComplexPart::Kind::imaginary>},
    {"REAL", complex_part<ComplexPart::Kind::real>},
    {"RFFT2D", [](Context& op) { op.emit(RealFft{}); }},
};

}  // namespace

Translators spectrum_translators() { return kSpectrumTranslators; }

}  // namespace plait::tflite
