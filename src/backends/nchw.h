// For back ends whose layout is NCHW. Only tensors of rank 4 differ from the graph's NHWC.
#pragma once

#include "backends/queue.h"

namespace plait {

// `tensor` has the graph's NHWC shape either way.
void to_nchw(const Tensor& tensor, const std::byte* nhwc, std::byte* nchw);
void from_nchw(const Tensor& tensor, const std::byte* nchw, std::byte* nhwc);

// The queue of such a back end in host memory.
class NchwQueue : public Queue {
 public:
  void upload(const Tensor& tensor, const std::byte* from, const Buffer& to) override {
    to_nchw(tensor, from, to.host);
  }
  void download(const Tensor& tensor, const Buffer& from, std::byte* to) override {
    from_nchw(tensor, from.host, to);
  }
};

}  // namespace plait
