// A classifier's best guesses, by name, for each item in its batch.
#pragma once

#include "input/labels.h"
#include "input/metadata.h"

namespace plait::cli {

// Of the output that has a score for each label. Throws if there is none.
void print_top_classes(const Session& session, const ModelMetadata& metadata, const Labels& labels);

// Of each output for which the model carries labels or a calibration. Labels that are of no use
// get a note.
void print_labelled_outputs(const Session& session, const ModelMetadata& metadata);

}  // namespace plait::cli
