#include "onnxruntime.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "compat/onnxruntime/settings.h"
#include "threads.h"

namespace plait::python {
namespace {

ort::Translation translate_settings(int threads, bool optimizes, bool profiles, bool saves_model,
                                    Texts config,
                                    const std::vector<std::pair<std::string, Texts>>& providers) {
  ort::Settings settings{threads, optimizes, profiles, saves_model, std::move(config)};
  for (const auto& [name, options] : providers) settings.providers.push_back({name, options});
  ort::Translation translation;
  without_gil([&] { translation = ort::translate(settings); });
  return translation;
}

}  // namespace

void define_onnxruntime(nb::module_& module) {
  using ort::Translation;
  module.attr("ONNXRUNTIME_VERSION") = ort::kVersion;
  module.def("available_providers", ort::available_providers);
  nb::class_<Translation>(module, "Translation")
      .def_static("of", translate_settings)
      .def_ro("options", &Translation::options)
      .def_ro("external_data", &Translation::external_data)
      .def_ro("custom_libraries", &Translation::custom_libraries)
      .def_ro("stream", &Translation::stream)
      .def_ro("providers", &Translation::providers)
      .def_ro("warnings", &Translation::warnings);
}

}  // namespace plait::python
