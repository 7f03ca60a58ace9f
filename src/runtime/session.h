// A Session: the memory and the bound arrays for running a Program on one thread.
// The methods mean what their namesakes in plait.h do, and throw where those return a status.
#pragma once

#include "execute/runner.h"
#include "runtime/compile.h"

namespace plait {

class Session {
 public:
  explicit Session(std::shared_ptr<const Program> program);

  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return outputs_.size(); }
  // With its present shape.
  const Tensor& input(size_t index) const;

  void resize_input(size_t index, const Shape& shape);
  void bind_input(size_t index, const void* data, size_t bytes);
  void bind_output(size_t index, void* data, size_t capacity);

  void run(Observer* observer = nullptr);

  // The shape and the bytes from the latest run, which must have succeeded.
  const Tensor& output(size_t index) const;
  std::span<const std::byte> output_bytes(size_t index) const;
  bool has_outputs() const { return has_outputs_; }

 private:
  void check_overlaps();

  std::shared_ptr<const Program> program_;
  Runner runner_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<Argument> arguments_;
  std::vector<Result> results_;
  bool overlaps_checked_ = false;
  bool has_outputs_ = false;
};

}  // namespace plait
