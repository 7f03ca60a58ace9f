// Draws detections on the picture in which they were found.
#pragma once

#include "input/picture/encoder.h"
#include "results/detections.h"

namespace plait::cli {

// A frame in the colour of its class for each, with the label and the score as a caption. The
// picture is RGB, the boxes are in its pixels, and the best comes first.
void draw_detections(Picture& picture, const Detections& detections);

}  // namespace plait::cli
