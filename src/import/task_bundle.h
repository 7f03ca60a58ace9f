// MediaPipe's `.task` bundles: zip archives of TFLite models, other assets and further bundles.
#pragma once

#include <string>

#include "base/memory.h"

namespace plait {

// The only model of a bundle. Any other bytes come back as they are, an nnpackage's among them.
SharedBytes unbundled(const SharedBytes& bytes);

// A model file's bytes. The path may also end at a bundle, or lead on into one as into a folder.
SharedBytes map_model(const std::string& path);

}  // namespace plait
