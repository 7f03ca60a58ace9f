#include "backends/cuda/graphs.h"

#include <algorithm>

namespace plait::cuda {
namespace {

// From the point at which every block of a kernel has let its dependents start.
constexpr EdgeKind kProgrammatic{.from_port = 1, .type = 1};

// What patching cannot change.
struct Arrangement {
  std::vector<std::pair<Handle, unsigned>> kernels;  // each with its shared memory
  gpu::Predecessors predecessors;

  bool operator==(const Arrangement&) const = default;
};

Arrangement arrangement_of(std::span<const PreparedLaunch* const> launches) {
  Arrangement arrangement;
  std::vector<const gpu::Footprint*> footprints;
  for (const PreparedLaunch* launch : launches) {
    arrangement.kernels.emplace_back(launch->call().function, launch->call().shared_bytes);
    footprints.push_back(&launch->footprint());
  }
  arrangement.predecessors = gpu::predecessors_among(footprints);
  return arrangement;
}

}  // namespace

struct Graphs::Graph {
  Arrangement arrangement;
  Owned outline;  // which owns the nodes
  Owned instance;
  std::vector<Handle> nodes;
  std::vector<std::vector<uint32_t>> words;  // that each node has now
};

class Graphs::Recording final : public gpu::Command {
 public:
  Recording(Graphs& home, std::span<const PreparedLaunch* const> launches) : home_(home) {
    for (size_t done = 0; done < launches.size(); done += gpu::kMostOrderedLaunches) {
      const size_t count = std::min(launches.size() - done, gpu::kMostOrderedLaunches);
      graphs_.push_back(home.take_or_make(launches.subspan(done, count)));
    }
  }
  ~Recording() override {
    for (std::unique_ptr<Graph>& graph : graphs_) home_.retire(std::move(graph));
  }

  void enqueue() override {
    const Current current(home_.context_);
    for (const auto& graph : graphs_) driver().replay(graph->instance.get(), home_.stream_);
  }

 private:
  Graphs& home_;
  std::vector<std::unique_ptr<Graph>> graphs_;
};

Graphs::Graphs(Handle context, Handle stream, bool starts_early)
    : context_(context), stream_(stream), starts_early_(starts_early) {}

Graphs::~Graphs() = default;

std::unique_ptr<gpu::Command> Graphs::record(std::span<const PreparedLaunch* const> launches) {
  const Current current(context_);
  return std::make_unique<Recording>(*this, launches);
}

std::unique_ptr<Graphs::Graph> Graphs::take_or_make(
    std::span<const PreparedLaunch* const> launches) {
  Arrangement arrangement = arrangement_of(launches);
  auto* const found = std::ranges::find_if(
      retired_, [&](const auto& graph) { return graph && graph->arrangement == arrangement; });
  if (found != retired_.end()) {
    std::unique_ptr<Graph> graph = std::move(*found);
    patch(*graph, launches);
    return graph;
  }
  auto graph = std::make_unique<Graph>(Graph{std::move(arrangement)});
  instantiate(*graph, launches);
  return graph;
}

void Graphs::instantiate(Graph& graph, std::span<const PreparedLaunch* const> launches) const {
  graph.outline = create(context_, driver().create_graph, driver().destroy_graph, 0U);
  for (size_t i = 0; i < launches.size(); ++i) {
    std::vector<Handle> before;
    for (const size_t earlier : graph.arrangement.predecessors[i])
      before.push_back(graph.nodes[earlier]);
    Handle& node = graph.nodes.emplace_back();
    driver().add_node(&node, graph.outline.get(), before.data(), starts_early_ ? 0 : before.size(),
                      &launches[i]->call());
    graph.words.push_back(launches[i]->words());
    if (!starts_early_) continue;
    for (Handle earlier : before) add_edge(graph.outline.get(), earlier, node, kProgrammatic);
  }
  graph.instance =
      create(context_, driver().instantiate, driver().destroy_instance, graph.outline.get(), 0ULL);
}

void Graphs::patch(Graph& graph, std::span<const PreparedLaunch* const> launches) {
  for (size_t i = 0; i < launches.size(); ++i) {
    if (graph.words[i] == launches[i]->words()) continue;
    driver().update_node(graph.instance.get(), graph.nodes[i], &launches[i]->call());
    graph.words[i] = launches[i]->words();
  }
}

// It takes the first vacancy, or else the place of the oldest.
void Graphs::retire(std::unique_ptr<Graph> graph) noexcept {
  auto* const place = std::find(retired_.begin(), retired_.end() - 1, nullptr);
  *place = std::move(graph);
  std::rotate(retired_.begin(), place, place + 1);
}

}  // namespace plait::cuda
