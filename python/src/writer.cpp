#include "writer.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "export/convert.h"
#include "import/import.h"
#include "threads.h"

namespace plait::python {
namespace {

void convert_file(const nb::bytes& model, const nb::bytes& output,
                  const std::vector<std::pair<std::string, nb::object>>& shapes,
                  const std::vector<nb::bytes>& libraries, const std::string& external_data) {
  std::vector<ShapeArgument> arguments(shapes.size());
  std::ranges::transform(shapes, arguments.begin(), [](const auto& each) {
    return ShapeArgument{each.first, shape_from(each.second)};
  });
  std::vector<std::string> library_paths(libraries.size());
  std::ranges::transform(libraries, library_paths.begin(), text_of);
  without_gil([&, from = text_of(model), to = text_of(output)] {
    Package source = import_package(from, parse_external_data(external_data));
    for (const std::string& library : library_paths) source.model.custom_ops.load(library);
    convert(std::move(source), from, arguments, to);
  });
}

}  // namespace

void define_writer(nb::module_& module) { module.def("convert", convert_file); }

}  // namespace plait::python
