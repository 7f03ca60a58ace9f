#include "train/checkpoint.h"

#include <set>

#include "base/digest.h"
#include "base/file.h"
#include "base/image.h"

namespace plait {
namespace {

constexpr std::string_view kCheckpointMagic = "plait checkpoint";
constexpr uint32_t kCheckpointVersion = 1;

// After the magic. Then come the description, the tensors, and a digest of all before it.
struct CheckpointHeader {
  uint32_t version;
  uint32_t description_bytes;
  uint64_t steps;
  double learning_rate;
};

// Of the model's other floats, in any order. Weights that were learnt behind other frozen layers
// would be of no use.
uint64_t digest_of_frozen(const Trainer& trainer) {
  const Model& model = trainer.source().model;
  std::set<TensorId> learners;
  for (const Weight& weight : trainer.weights()) learners.insert(weight.stored.tensor);
  uint64_t sum = 0;
  for (const StoredFloats& stored : model.stored_floats) {
    if (learners.contains(stored.tensor)) continue;
    sum += digest_of(model.main().tensors[stored.tensor].constant.text())[0];
  }
  return sum;
}

// A line for each thing that the Trainer which resumes must have too.
std::string description_of(const Trainer& trainer) {
  const Recipe& recipe = trainer.recipe();
  std::string text = recipe.optimizer == Optimizer::sgd
                         ? format("sgd with momentum {}\n", recipe.momentum)
                         : format("adam with betas {} and {} and epsilon {}\n", recipe.beta1,
                                  recipe.beta2, recipe.epsilon);
  text += format("{} weights\n", trainer.weights().size());
  for (size_t i = 0; i < trainer.weights().size(); ++i) {
    text += format("{} {}\n", trainer.tensor_of(i).name, trainer.tensor_of(i).shape);
  }
  return text + format("frozen weights {:016x}\n", digest_of_frozen(trainer));
}

void expect_description(std::string_view stored, std::string_view own) {
  if (stored == own) return;
  const size_t differs = std::ranges::mismatch(stored, own).in1 - stored.begin();
  const size_t start = stored.substr(0, differs).rfind('\n') + 1;
  const auto line_of = [&](std::string_view text) {
    return text.substr(start, text.find('\n', start) - start);
  };
  fail(ErrorCode::invalid_argument, "the checkpoint is for '{}', but this trainer has '{}'",
       line_of(stored), line_of(own));
}

// Takes a file apart from the front.
class CheckpointReader {
 public:
  explicit CheckpointReader(SharedBytes file) : rest_(std::move(file)) {}

  SharedBytes take(size_t bytes) {
    expect(bytes <= rest_.size(), "the checkpoint is cut short");
    return std::exchange(rest_, rest_.slice(bytes, rest_.size() - bytes)).slice(0, bytes);
  }

 private:
  SharedBytes rest_;
};

void load(Trainer& trainer, const SharedBytes& file) {
  expect(file.text().starts_with(kCheckpointMagic), "it is not a checkpoint of plait's");
  CheckpointReader reader(file);
  reader.take(kCheckpointMagic.size());
  CheckpointHeader header{};
  copy_bytes(&header, reader.take(sizeof header).data(), sizeof header);
  expect_supported(header.version == kCheckpointVersion,
                   "the checkpoint has version {}, and this plait reads version {}", header.version,
                   kCheckpointVersion);
  const Digest digest = digest_of(file.text().substr(0, file.size() - sizeof(Digest)));
  expect(file.text().ends_with(image_of(digest)), "the checkpoint is damaged, or cut short");
  expect_description(reader.take(header.description_bytes).text(), description_of(trainer));

  const auto take_tensors = [&] {
    std::vector<SharedBytes> tensors;
    for (size_t i = 0; i < trainer.weights().size(); ++i) {
      tensors.push_back(reader.take(trainer.tensor_of(i).elements() * sizeof(float)));
    }
    return tensors;
  };
  TrainingState state{header.steps, take_tensors()};
  for (int i = 0; i < trainer.recipe().moments(); ++i) state.moments.push_back(take_tensors());
  trainer.set_learning_rate(header.learning_rate);
  trainer.restore(std::move(state));
}

}  // namespace

void save_checkpoint(Trainer& trainer, const std::string& path) {
  const std::string description = description_of(trainer);
  const TrainingState state = trainer.state();
  std::string file(kCheckpointMagic);
  file += image_of(CheckpointHeader{kCheckpointVersion, static_cast<uint32_t>(description.size()),
                                    state.steps, trainer.recipe().learning_rate});
  file += description;
  for (const SharedBytes& tensor : state.weights) file += tensor.text();
  for (const std::vector<SharedBytes>& moments : state.moments) {
    for (const SharedBytes& tensor : moments) file += tensor.text();
  }
  file += image_of(digest_of(file));
  write_file(path, file);
}

void load_checkpoint(Trainer& trainer, const std::string& path) {
  const SharedBytes file = map_file(path);
  with_context([&] { return path; }, [&] { load(trainer, file); });
}

}  // namespace plait
