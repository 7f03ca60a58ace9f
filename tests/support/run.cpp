#include "support/run.h"

#include <cstring>
#include <future>

namespace plait::test {
namespace {

// Unlike AlignedBytes, these are not aligned for a whole vector.
using Block = std::vector<std::byte>;

// A NaN as a float, so that an element that was never written cannot pass for a result.
constexpr std::byte kUnwritten{0xff};

}  // namespace

std::vector<Tensor> run(Session& session, const Net& net, Observer* observer) {
  std::vector<Block> inputs;
  for (const TensorId id : net.inputs()) {
    const size_t index = inputs.size();
    const auto bytes = net[id].constant.span();
    inputs.emplace_back(bytes.begin(), bytes.end());
    if (session.input(index).shape != net[id].shape) session.resize_input(index, net[id].shape);
    // An empty vector has no address, and null would mean that nothing is bound.
    inputs[index].reserve(1);
    session.bind_input(index, inputs[index].data(), bytes.size());
  }
  std::vector<Block> outputs;
  for (const TensorId id : net.outputs()) {
    Block& block = outputs.emplace_back(net[id].bytes(), kUnwritten);
    session.bind_output(outputs.size() - 1, block.data(), block.size());
  }

  session.run(observer);

  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::byte* original = net[net.inputs()[i]].constant.data();
    if (std::memcmp(inputs[i].data(), original, inputs[i].size()) != 0) {
      fail(ErrorCode::run_failed, "input {} was overwritten", i);
    }
  }
  std::vector<Tensor> results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    results.push_back(session.output(i));
    results[i].constant = SharedBytes::copy_of(outputs[i].data(), outputs[i].size());
  }
  return results;
}

std::string faults(Session& session, const Net& net, Observer* observer) {
  const std::vector<Tensor> results = run(session, net, observer);
  std::string text;
  for (size_t i = 0; i < results.size(); ++i) {
    const TensorId id = net.outputs()[i];
    const std::string wrong = difference(results[i], net[id], net.tolerance(id));
    if (!wrong.empty()) text += format("output {} ({}): {}\n", i, net[id].name, wrong);
  }
  return text;
}

std::string faults(const Net& net, const Options& options, const Backends& listed) {
  try {
    Session session(compile(net.model(), options, listed));
    return faults(session, net);
  } catch (const Error& error) {
    return format("{}\n", error.what());
  }
}

std::string faults_on_threads(const std::shared_ptr<const Program>& program, const Net& net,
                              int threads, int runs) {
  std::vector<std::future<std::string>> reports(threads);
  for (std::future<std::string>& report : reports) {
    report = std::async(std::launch::async, [&] {
      Session session(program);
      std::string text;
      for (int i = 0; i < runs; ++i) text += faults(session, net);
      return text;
    });
  }
  std::string all;
  for (std::future<std::string>& report : reports) all += report.get();
  return all;
}

}  // namespace plait::test
