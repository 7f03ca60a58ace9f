#include "import/tflite/metadata.h"

#include <algorithm>

#include "graph/node.h"
#include "import/nnpackage/zip.h"
#include "import/tflite/metadata_schema.h"
#include "import/tflite/tensors.h"

namespace plait::tflite {
namespace {

// Null if the kind is unknown.
std::optional<BoxFormat> read_box_format(const flat::Table& table) {
  const auto kind = static_cast<BoxFormat::Kind>(table[schema::bounding_box::kKind]);
  if (kind < BoxFormat::Kind::edges || kind > BoxFormat::Kind::centre) return std::nullopt;
  BoxFormat box{.kind = kind, .in_pixels = table[schema::bounding_box::kCoordinates] != 0};
  if (const auto positions = table[schema::bounding_box::kPositions]; !positions.empty()) {
    expect(std::ranges::is_permutation(positions, box.positions),
           "the order of a box's numbers has not each of 0 to 3 once");
    std::ranges::copy(positions, box.positions.begin());
  }
  return box;
}

void read_process_unit(const flat::Table& unit, TensorMetadata& tensor) {
  const flat::Table options = unit[schema::process_unit::kOptions];
  switch (unit[schema::process_unit::kOptionsTag]) {
    case schema::process_unit::kNormalization:
      tensor.mean = options[schema::normalization::kMean];
      tensor.deviation = options[schema::normalization::kDeviation];
      break;
    case schema::process_unit::kCalibration:
      tensor.calibration = {
          static_cast<ScoreCalibration::Transform>(options[schema::calibration::kTransform]),
          options[schema::calibration::kDefaultScore]};
      break;
    case schema::process_unit::kThreshold:
      tensor.least_score = options[schema::threshold::kLeastScore];
      break;
    default: break;
  }
}

void read_content(const flat::Table& content, TensorMetadata& tensor) {
  const uint8_t tag = content[schema::content::kPropertiesTag];
  if (tag == schema::bounding_box::kTag) {
    tensor.box = read_box_format(content[schema::content::kProperties]);
  } else if (tag == schema::audio::kTag) {
    const flat::Table audio = content[schema::content::kProperties];
    tensor.sample_rate = audio[schema::audio::kSampleRate];
    tensor.channels = audio[schema::audio::kChannels];
  }
}

std::string first_file_of_type(const flat::Tables& files, schema::associated_file::Type type) {
  for (int i = 0; i < files.size(); ++i) {
    const flat::Table file = files.at(i, "file");
    if (file[schema::associated_file::kType] == type) return file[schema::associated_file::kName];
  }
  return "";
}

TensorMetadata read_tensor_metadata(const flat::Table& table, flat::File& file) {
  const flat::Tables units = table[schema::tensor_metadata::kProcessUnits];
  const flat::Tables files = table[schema::tensor_metadata::kFiles];
  // Tensors may share these lists, so walking them is work that the file must pay for.
  file.charge(sizeof(flat::Table) * (units.size() + files.size()));

  TensorMetadata tensor{
      .name = table[schema::tensor_metadata::kName],
      .axis_labels = first_file_of_type(files, schema::associated_file::kAxisLabels),
      .value_labels = first_file_of_type(files, schema::associated_file::kValueLabels)};
  for (int i = 0; i < units.size(); ++i) read_process_unit(units.at(i, "process unit"), tensor);
  if (tensor.calibration) {
    tensor.calibration->file = first_file_of_type(files, schema::associated_file::kCalibration);
  }
  read_content(table[schema::tensor_metadata::kContent], tensor);
  return tensor;
}

std::vector<TensorMetadata> read_edge_metadata(const flat::Tables& tables, flat::File& file) {
  file.charge(tables.size() * sizeof(TensorMetadata));
  std::vector<TensorMetadata> tensors;
  tensors.reserve(tables.size());
  for (int i = 0; i < tables.size(); ++i) {
    tensors.push_back(read_tensor_metadata(tables.at(i, "tensor"), file));
  }
  return tensors;
}

}  // namespace

std::optional<SharedBytes> find_metadata_entry(const SharedBytes& model, std::string_view name) {
  flat::File file(model);
  const flat::Tables entries = file.root()[schema::model::kMetadata];
  for (int i = 0; i < entries.size(); ++i) {
    const flat::Table entry = entries.at(i, "metadata entry");
    if (entry[schema::metadata_entry::kName] != name) continue;
    return buffer_at(file, entry[schema::metadata_entry::kBuffer]);
  }
  return std::nullopt;
}

Metadata read_metadata(const SharedBytes& model) {
  const std::optional<SharedBytes> bytes = find_metadata_entry(model, "TFLITE_METADATA");
  if (!bytes) return {};
  expect_supported(bytes->size() >= 8 && bytes->text().substr(4, 4) == "M001",
                   "it is damaged, or of another version than M001");
  flat::File file(*bytes);
  const flat::Tables subgraphs = file.root()[schema::model_metadata::kSubgraphs];
  if (subgraphs.size() == 0) return {};
  const flat::Table main = subgraphs.at(0, "subgraph");
  return {read_edge_metadata(main[schema::subgraph_metadata::kInputs], file),
          read_edge_metadata(main[schema::subgraph_metadata::kOutputs], file)};
}

SharedBytes read_associated_file(const SharedBytes& model, const std::string& name) {
  const auto archive = nnpackage::open_appended_zip(model);
  std::optional<SharedBytes> file;
  if (archive) file = archive->read(nnpackage::path_within(name));
  if (!file) fail(ErrorCode::invalid_model, "'{}' is not packed into the model's file", name);
  return *std::move(file);
}

}  // namespace plait::tflite
