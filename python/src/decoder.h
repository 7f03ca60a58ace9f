// The core's Decoder, and what a GGUF file says of its text.
#pragma once

#include "convert.h"
#include "runtime/decoder.h"

namespace plait::python {

struct DecoderHandle {
  std::shared_ptr<Decoder> decoder;
};

DecoderHandle open_decoder(const std::shared_ptr<const Program>& program, size_t context);
void define_decoder(nb::module_& module);

// Empty for a file of another format.
nb::dict gguf_metadata(const SharedBytes& content);

}  // namespace plait::python
