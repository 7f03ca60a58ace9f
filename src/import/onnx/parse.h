// From the bytes of an ONNX file to a Document, whose tensors point into them.
#pragma once

#include "import/onnx/document.h"
#include "import/onnx/external.h"

namespace plait::onnx {

Document parse(const SharedBytes& bytes, ExternalFiles& external);

}  // namespace plait::onnx
