#include "plan/aliases.h"

namespace plait {
namespace {

class Aliases {
 public:
  Aliases(const Plan& plan, const StepOrder& order)
      : steps_(plan.steps), storage_(plan.storage), order_(order), tensors_(storage_.size()) {
    const Graph& graph = *plan.graph;
    for (const TensorId id : graph.tensors.ids())
      tensors_[id].fixed = graph.tensors[id].is_constant();
    for (const TensorId id : graph.inputs) tensors_[id].fixed = true;
    for (const TensorId id : graph.outputs) tensors_[id].fixed = true;
    for (size_t index = 0; index < steps_.size(); ++index) {
      const StepInfo& step = steps_[index].info();
      for (const TensorId id : step.inputs) tensors_[id].add_reader(index);
      for (const TensorId id : step.outputs) tensors_[id].producer = &step;
    }
  }

  // Outer concatenations come first, so that the pieces of a nested one know their final pitch.
  void move_pieces_into_place() {
    for (size_t index = steps_.size(); index-- > 0;) {
      const StepInfo& step = steps_[index].info();
      for (const Piece& piece : step.pieces) move_into_place(piece, step.outputs[0]);
    }
  }

  void reuse_inputs() {
    for (size_t index = 0; index < steps_.size(); ++index) {
      const StepInfo& step = steps_[index].info();
      if (step.outputs.size() != 1 || !can_move_whole(step.outputs[0])) continue;
      const TensorId root = locate(step.outputs[0]).root;
      const std::optional<TensorId> viewed = input_to_view(step);
      const auto host = viewed ? viewed : input_to_overwrite(step, index);
      if (!host || locate(*host).root == root) continue;
      // The other readers precede this step, so it speaks for them from now on.
      if (!viewed) tensors_[locate(*host).root].readers.assign(1, index);
      attach(root, locate(*host));
    }
  }

  // Follows the chain of parents. The outermost pitch is the real one.
  Location locate(TensorId id) const {
    Location location{id};
    for (; tensors_[location.root].parent.root != kAbsent;) {
      const Location& parent = tensors_[location.root].parent;
      location = {parent.root, location.offset + parent.offset,
                  std::max(location.pitch, parent.pitch)};
    }
    return location;
  }

  bool is_stored(TensorId id) const {
    return tensors_[id].fixed || tensors_[id].producer != nullptr;
  }

 private:
  struct Facts {
    Location parent;
    bool fixed = false;  // a constant, or an array of the caller's
    const StepInfo* producer = nullptr;
    std::vector<size_t> readers;  // of a root: those of every tensor inside it
    size_t last_reader = 0;

    void add_reader(size_t step) {
      readers.push_back(step);
      last_reader = std::max(last_reader, step);
    }
  };

  void attach(TensorId root, const Location& parent) {
    tensors_[root].parent = parent;
    for (const size_t reader : tensors_[root].readers) tensors_[parent.root].add_reader(reader);
  }

  // Whether the tensor fills its storage, and that storage is ours to place and to overwrite.
  bool can_move_whole(TensorId id) const {
    const TensorId root = locate(id).root;
    return !tensors_[root].fixed && storage_[root].bytes == storage_[id].bytes;
  }

  bool is_same_storage(TensorId a, TensorId b) const {
    return storage_[a].domain == storage_[b].domain && storage_[a].bytes == storage_[b].bytes;
  }

  void move_into_place(const Piece& piece, TensorId output) {
    const Facts& input = tensors_[piece.input];
    if (input.fixed || input.producer == nullptr || input.parent.root != kAbsent) return;
    if (storage_[piece.input].domain != storage_[output].domain) return;
    const Location whole = locate(output);
    if (whole.pitch != 0 && piece.pitch == 0) return;
    const size_t pitch = std::max(whole.pitch, piece.pitch);
    if (pitch != 0 && (!input.producer->writes_with_pitch || input.readers.size() > 1)) return;
    attach(piece.input, {whole.root, whole.offset + piece.offset, pitch});
  }

  std::optional<TensorId> input_to_view(const StepInfo& step) const {
    if (step.pieces.size() == 1 && is_same_storage(step.pieces[0].input, step.outputs[0])) {
      return step.pieces[0].input;
    }
    return std::nullopt;
  }

  std::optional<TensorId> input_to_overwrite(const StepInfo& step, size_t index) const {
    for (const TensorId input : step.overwritable) {
      if (can_overwrite(input, step, index)) return input;
    }
    return std::nullopt;
  }

  bool can_overwrite(TensorId input, const StepInfo& step, size_t index) const {
    if (!can_move_whole(input)) return false;
    if (!is_same_storage(input, step.outputs[0])) return false;
    const TensorId root = locate(input).root;
    if (tensors_[root].last_reader > index) return false;  // spares a tensor with many a search
    const auto reads_it_otherwise = [&](TensorId other) {
      return locate(other).root == root && std::ranges::count(step.overwritable, other) == 0;
    };
    return std::ranges::none_of(step.inputs, reads_it_otherwise) &&
           std::ranges::all_of(tensors_[root].readers, [&](size_t reader) {
             return reader == index || order_.precedes(reader, index);
           });
  }

  std::span<const PlannedStep> steps_;
  const IdVector<TensorId, Storage>& storage_;
  const StepOrder& order_;
  IdVector<TensorId, Facts> tensors_;
};

}  // namespace

IdVector<TensorId, Location> find_aliases(const Plan& plan, const StepOrder& order) {
  Aliases aliases(plan, order);
  aliases.move_pieces_into_place();
  aliases.reuse_inputs();
  IdVector<TensorId, Location> locations(plan.storage.size());
  for (const TensorId id : plan.storage.ids()) {
    if (aliases.is_stored(id)) locations[id] = aliases.locate(id);
  }
  return locations;
}

bool is_redundant(const StepInfo& step, const IdVector<TensorId, Location>& locations) {
  const auto is_in_place = [&](const Piece& piece) {
    const Location& from = locations[piece.input];
    const Location& to = locations[step.outputs[0]];
    return from.root == to.root && from.offset == to.offset + piece.offset &&
           from.pitch == std::max(to.pitch, piece.pitch);
  };
  return !step.pieces.empty() && std::ranges::all_of(step.pieces, is_in_place);
}

}  // namespace plait
