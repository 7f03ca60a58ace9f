// Runs a model on samples.
#pragma once

#include "base/function_ref.h"
#include "quantize/samples.h"
#include "runtime/session.h"

namespace plait::quantize {

// Throws, with the sample's name, unless it has the graph's input shapes and is finite.
void check_sample(const Graph& graph, const Sample& sample);

// Reads and checks each in turn, and tells `progress` of it under that title.
void for_each_sample(const Graph& graph, const Samples& samples, const Progress& progress,
                     std::string_view title, FunctionRef<void(const Sample&)> visit);

// A session that takes samples.
class Trial {
 public:
  Trial(const Model& model, Options options);

  // The sample has passed `check_sample`.
  void run(const Sample& sample);
  // Otherwise they carry over from sample to sample, as in a stream.
  void reset_variables() { session_.reset_variables(); }
  const Session& session() const { return session_; }
  std::vector<float> real_output(size_t index) const;

 private:
  Session session_;
};

// A run of the float model that keeps every activation.
class Probe {
 public:
  Probe(const Model& model, Options options);

  const Graph& graph() const { return graph_; }
  const std::vector<TensorId>& activations() const { return activations_; }
  void run(const Sample& sample) { trial_.run(sample); }
  void reset_variables() { trial_.reset_variables(); }
  std::span<const float> values(TensorId activation) const;

 private:
  Graph graph_;
  std::vector<TensorId> activations_;
  IdVector<TensorId, size_t> positions_;  // among those
  Trial trial_;
};

}  // namespace plait::quantize
