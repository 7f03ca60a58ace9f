// The fields of TFLite's metadata format that plait reads, one namespace for each table.
#pragma once

#include "import/tflite/schema.h"

namespace plait::tflite::schema {

// These two are tables of the model's own FlatBuffer.
namespace model {
constexpr Children kMetadata{6};
}  // namespace model

namespace metadata_entry {
constexpr String kName{0};
constexpr Scalar<uint32_t> kBuffer{1};
}  // namespace metadata_entry

namespace model_metadata {
constexpr Children kSubgraphs{3};
}  // namespace model_metadata

namespace subgraph_metadata {
constexpr Children kInputs{2};
constexpr Children kOutputs{3};
}  // namespace subgraph_metadata

namespace tensor_metadata {
constexpr String kName{0};
constexpr Child kContent{3};
constexpr Children kProcessUnits{4};
constexpr Children kFiles{6};
}  // namespace tensor_metadata

namespace content {
constexpr Scalar<uint8_t> kPropertiesTag{0};
constexpr Child kProperties{1};
}  // namespace content

namespace bounding_box {
constexpr uint8_t kTag = 3;  // among the properties of a content
constexpr Vector<uint32_t> kPositions{0};
constexpr Scalar<uint8_t> kKind{1};         // 0 for unknown, or else a BoxFormat::Kind
constexpr Scalar<uint8_t> kCoordinates{2};  // 0 for fractions, 1 for pixels
}  // namespace bounding_box

namespace audio {
constexpr uint8_t kTag = 4;  // among the properties of a content
constexpr Scalar<uint32_t> kSampleRate{0};
constexpr Scalar<uint32_t> kChannels{1};
}  // namespace audio

namespace process_unit {
enum Tag : uint8_t { kNormalization = 1, kCalibration, kThreshold };
constexpr Scalar<uint8_t> kOptionsTag{0};
constexpr Child kOptions{1};
}  // namespace process_unit

namespace normalization {
constexpr Vector<float> kMean{0};
constexpr Vector<float> kDeviation{1};
}  // namespace normalization

namespace calibration {
constexpr Scalar<uint8_t> kTransform{0};  // a ScoreCalibration::Transform
constexpr Scalar<float> kDefaultScore{1};
}  // namespace calibration

namespace threshold {
constexpr Scalar<float> kLeastScore{0};
}  // namespace threshold

namespace associated_file {
enum Type : uint8_t { kAxisLabels = 2, kValueLabels, kCalibration };
constexpr String kName{0};
constexpr Scalar<uint8_t> kType{2};
}  // namespace associated_file

}  // namespace plait::tflite::schema
