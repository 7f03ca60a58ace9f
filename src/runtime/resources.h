// What compiling and running draw on. The Programs that are tried out for one model share it.
#pragma once

#include "schedule/placement.h"

namespace plait {

struct Resources {
  Lineup lineup;
  ThreadPool pool;
  DiskCache disk;
  CustomRegistry custom_ops;
  WeightCache weights;

  CompileContext context() { return {pool.threads(), weights, disk, custom_ops}; }
};

}  // namespace plait
