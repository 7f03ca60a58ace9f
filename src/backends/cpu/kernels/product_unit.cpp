// The products of one type, PLAIT_ELEMENT. Compiled once for each type and instruction set, with
// PLAIT_TABLE naming the table that it fills.

#include "backends/cpu/kernels/depthwise.h"
#include "backends/cpu/kernels/integer_winograd.h"
#include "backends/cpu/kernels/product.h"
#include "backends/cpu/kernels/product_sums.h"
#include "backends/cpu/kernels/staging.h"
#include "backends/cpu/kernels/winograd.h"

namespace plait::cpu {
namespace {

template <class T>
consteval ProductKernels products_of() {
  ProductKernels table{kLanes,      kPanelVectors<T>, kDepth<T>,   kDepth<T> == 4 ? kByteOffset : 0,
                       kArrange<T>, product<T>,       depthwise<T>};
  if constexpr (sizeof(T) == 1) {
    table.depthwise_by_pairs = depthwise<T, 2>;
    table.sums = product_sums<T>;
    table.stage = stage;
    table.window_sums = window_sums;
  }
  if constexpr (sizeof(T) == 1 && kDepth<T> == 2) {
    table.transform_square = transform_square;
    table.finish_squares = finish_squares;
  }
  if constexpr (!kIsQuantized<T>) table.winograd = WinogradTable<T>::kKernels;
  return table;
}

}  // namespace

constinit const ProductKernels PLAIT_TABLE = products_of<PLAIT_ELEMENT>();

}  // namespace plait::cpu
