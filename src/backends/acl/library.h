// The half of the Compute Library that this plug-in is built on. The two halves mirror each other,
// so ACL_FUNCTION(PoolingLayer) is CLPoolingLayer in one plug-in and NEPoolingLayer in the other.
#pragma once

#if PLAIT_ACL_CL
#include <arm_compute/runtime/CL/CLTensor.h>
#define ACL_FUNCTION(name) arm_compute::CL##name
#else
#include <arm_compute/runtime/Tensor.h>
#define ACL_FUNCTION(name) arm_compute::NE##name
#endif

#include <arm_compute/runtime/IFunction.h>
#include <arm_compute/runtime/IMemoryManager.h>

namespace plait::acl {

namespace arm = arm_compute;

#if PLAIT_ACL_CL
inline constexpr bool kOnOpencl = true;
using TensorInterface = arm::ICLTensor;
using LibraryTensor = arm::CLTensor;
#else
inline constexpr bool kOnOpencl = false;
using TensorInterface = arm::ITensor;
using LibraryTensor = arm::Tensor;
#endif

}  // namespace plait::acl
