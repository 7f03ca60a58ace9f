// The core's conversion of frames, into an array of the caller's.
#pragma once

#include <nanobind/ndarray.h>

#include <optional>

#include "convert.h"
#include "frames/converter.h"
#include "runtime/program.h"

namespace plait::python {

class ConverterHandle {
 public:
  using Rows = nb::ndarray<const uint8_t, nb::ndim<2>, nb::device::cpu>;

  ConverterHandle(std::shared_ptr<const Program> program, GraphId graph, size_t input,
                  const nb::dict& options);

  nb::tuple prepare(int64_t width, int64_t height);
  void convert(int format, int matrix, bool full_range, const Rows& pixels,
               const std::optional<Rows>& chroma, nb::handle to);

 private:
  std::shared_ptr<const Program> program_;
  const Tensor* input_;
  plait_frame_options options_;
  std::optional<frames::Conversion> conversion_;
  std::unique_ptr<frames::Converter> converter_;
};

void define_frames(nb::module_& module);

}  // namespace plait::python
