// A Trainer's state as a file, from which it goes on exactly as if it had never stopped.
// docs/training.md describes the format.
#pragma once

#include "train/trainer.h"

namespace plait {

void save_checkpoint(Trainer& trainer, const std::string& path);
// Also sets the learning rate. Changes nothing if the file is damaged, or is of other weights or
// other settings of the optimizer.
void load_checkpoint(Trainer& trainer, const std::string& path);

}  // namespace plait
