// What an OrtSession does: any thread may run it at any time, with inputs and outputs by name.
#pragma once

#include <list>

#include "import/external_data.h"
#include "options.h"

namespace plait::ort {

struct Feed {
  std::string_view name;
  const Value* value;
};

// An output goes into the client's tensor, if there is one, or else into new memory of that kind.
struct Fetch {
  std::string name;
  std::optional<Value> given;
  MemoryInfo memory;
};

class Inference {
 public:
  using Opener = FunctionRef<Model(ExternalData allowed)>;

  Inference(const Environment& environment, SessionOptions options, Opener open);

  const Model& model() const { return model_; }
  // With the lengths that the options give to open dimensions.
  Dimensions dimensions(const Tensor& port) const;
  // Both throw for a name that the model lacks.
  void check_input(std::string_view name) const;
  size_t find_output(std::string_view name) const;

  // Gives a tensor for each fetch.
  std::vector<Value> run(std::vector<Feed> feeds, std::span<const Fetch> fetches,
                         RunOptions* options);

 private:
  // The model compiled for one set of overridden initializers.
  struct Variant {
    std::shared_ptr<const Program> program;
    std::list<plait::Session> idle;
  };

  Variant& variant_for(const std::vector<std::string>& overrides);
  std::vector<std::string> add_initializers(std::vector<Feed>& feeds) const;
  std::vector<Value> run_on(plait::Session& session, std::span<const Feed> feeds,
                            std::span<const Fetch> fetches, RunOptions* options) const;

  SessionOptions given_;
  Options options_;
  void* stream_ = nullptr;
  Model model_;
  std::map<std::string_view, size_t> inputs_;  // their positions
  std::map<std::string_view, size_t> outputs_;
  std::mutex mutex_;  // guards the variants
  std::map<std::vector<std::string>, Variant> variants_;
  std::mutex turn_;  // with seeded generators, a variant has one Session, so that they move on
};

// An OrtSession. Bindings, and runs in the background, keep it alive too.
using SessionHandle = std::shared_ptr<Inference>;

}  // namespace plait::ort
