// What compiling and running draw on. The Programs that are tried out for one model share it.
#pragma once

#include "schedule/placement.h"

namespace plait {

struct Resources {
  Lineup lineup;
  ThreadPool pool;
  DiskCache disk;
  CustomRegistry custom_ops;
  MemoryBudget memory;  // of those Programs and all their Sessions
  WeightCache weights{memory};

  CompileContext context() { return {pool.threads(), weights, disk, custom_ops, memory}; }
};

}  // namespace plait
