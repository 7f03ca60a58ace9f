#include "frames.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>

#include "threads.h"

namespace plait::python {
namespace {

using CoordinateRows = nb::ndarray<double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

plait_frame_options frame_options_from(const nb::dict& given) {
  plait_frame_options options{
      .fit = static_cast<plait_fit_mode>(nb::cast<int>(given["fit"])),
      .normalize = static_cast<plait_normalize>(nb::cast<int>(given["normalize"])),
      .bgr = nb::cast<bool>(given["bgr"]),
      .antialias = nb::cast<bool>(given["antialias"]),
      .width = nb::cast<int32_t>(given["width"]),
      .height = nb::cast<int32_t>(given["height"])};
  std::ranges::copy(nb::cast<std::array<float, 3>>(given["mean"]), options.mean);
  std::ranges::copy(nb::cast<std::array<float, 3>>(given["deviation"]), options.deviation);
  std::ranges::copy(nb::cast<std::array<uint8_t, 3>>(given["padding"]), options.padding);
  return options;
}

frames::Plane plane_of(const ConverterHandle::Rows& rows) {
  const size_t row_bytes = rows.shape(1);
  const int64_t stride = rows.shape(0) > 1 ? rows.stride(0) : static_cast<int64_t>(row_bytes);
  if (rows.size() == 0 || stride < 1 || (row_bytes > 1 && rows.stride(1) != 1)) {
    fail(ErrorCode::invalid_argument, "expected rows of contiguous bytes, from the top down");
  }
  return {rows.data(), static_cast<size_t>(stride), row_bytes,
          (rows.shape(0) - 1) * stride + row_bytes};
}

nb::tuple numbers_of(const frames::Fit& fit) {
  const auto& [frame_width, frame_height, input_width, input_height, source, target] = fit;
  return nb::make_tuple(frame_width, frame_height, input_width, input_height, source.left,
                        source.top, source.width, source.height, target.left, target.top,
                        target.width, target.height);
}

template <class T>
void move_to_frame(const frames::Fit& fit, const CoordinateRows& rows, plait_units units) {
  for (T& each : std::span(reinterpret_cast<T*>(rows.data()), rows.nbytes() / sizeof(T))) {
    each = frames::to_frame(fit, each, units);
  }
}

void rows_to_frame(const frames::Fit& fit, const CoordinateRows& rows, bool in_fractions) {
  const plait_units units = in_fractions ? PLAIT_FRACTIONS : PLAIT_PIXELS;
  if (rows.shape(1) == 2) return move_to_frame<plait_point>(fit, rows, units);
  move_to_frame<plait_box>(fit, rows, units);
}

}  // namespace

ConverterHandle::ConverterHandle(std::shared_ptr<const Program> program, GraphId graph,
                                 size_t input, const nb::dict& options)
    : program_(std::move(program)),
      options_(frame_options_from(options)),
      converter_(std::make_unique<frames::Converter>(program_->context().memory)) {
  const Graph& entry = program_->model().graphs[graph];
  input_ = &entry.tensors[entry.inputs.at(input)];
}

nb::tuple ConverterHandle::prepare(int64_t width, int64_t height) {
  conversion_.reset();
  frames::check_size("the frame", {width, height});
  const frames::Conversion conversion =
      frames::plan_conversion({width, height}, *input_, input_->shape, options_);
  converter_->prepare(conversion, program_->pool().threads());
  conversion_ = conversion;
  return nb::make_tuple(to_python(conversion.shape), nb::cast(conversion.fit, nb::rv_policy::copy));
}

void ConverterHandle::convert(int format, int matrix, bool full_range, const Rows& pixels,
                              const std::optional<Rows>& chroma, nb::handle to) {
  const Buffer elements(to);
  if (!conversion_ || elements.bytes() != conversion_->bytes()) {
    fail(ErrorCode::invalid_argument, "expected an array of the shape that was prepared");
  }
  const frames::Plane first = plane_of(pixels);
  const frames::Plane second = chroma ? plane_of(*chroma) : frames::Plane();
  const frames::Frame frame = frames::checked_frame(
      {static_cast<plait_pixel_format>(format), conversion_->fit.frame_width,
       conversion_->fit.frame_height, first.data, first.bytes, first.stride, second.data,
       second.bytes, second.stride, static_cast<plait_yuv_matrix>(matrix), full_range});
  without_gil([&] {
    Crew crew(program_->pool());
    converter_->convert(frame, static_cast<std::byte*>(elements.data()), crew);
  });
}

void define_frames(nb::module_& module) {
  nb::class_<frames::Fit>(module, "Fit")
      .def("numbers", numbers_of)
      .def("to_frame", rows_to_frame, nb::arg().noconvert(), nb::arg());
  nb::class_<ConverterHandle>(module, "Converter")
      .def("prepare", &ConverterHandle::prepare)
      .def("convert", &ConverterHandle::convert, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg());
}

}  // namespace plait::python
