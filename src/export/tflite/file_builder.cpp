#include "export/tflite/file_builder.h"

#include "import/tflite/builtins.h"

namespace plait::writer {
namespace {

int32_t builtin_code(std::string_view name) {
  int32_t code = 0;
  while (tflite::builtin_name(code, Dialect::tflite) != name) ++code;
  return code;
}

}  // namespace

void check_file_size(size_t bytes) {
  constexpr size_t kRoomForTables = 64 << 20;
  expect_supported(bytes + kRoomForTables < FLATBUFFERS_MAX_BUFFER_SIZE,
                   "the file would take {} MB or more, and plait writes none beyond 2 GB",
                   bytes / 1'000'000);
}

FileBuilder::FileBuilder(Dialect dialect, size_t buffer_bytes)
    : dialect_(dialect),
      builder_(buffer_bytes + (1 << 20)),  // since growing would copy it all
      buffers_{table().finish()} {}        // the first stands for none

uint32_t FileBuilder::buffer(const SharedBytes& bytes) {
  const auto [entry, is_new] = buffer_indices_.try_emplace(bytes.text(), buffers_.size());
  if (is_new) {
    check_file_size(builder_.GetSize() + bytes.size());
    contents_.push_back(bytes);
    buffers_.push_back(table().set(schema::buffer::kData, bytes.text()).finish());
  }
  return entry->second;
}

uint32_t FileBuilder::operator_code(const Operator& op) {
  constexpr int32_t kLastShortCode = 127;
  const bool is_custom = op.custom_options.has_value();
  const auto [entry, is_new] =
      code_indices_.try_emplace({op.name, is_custom, op.version}, codes_.size());
  if (!is_new) return entry->second;
  const int32_t code = is_custom ? tflite::kCustomCode : builtin_code(op.name);
  Table result = table();
  result.set(schema::operator_code::kCode, code).set(schema::operator_code::kVersion, op.version);
  result.set(schema::operator_code::kOneByteCode,
             static_cast<int8_t>(std::min(code, kLastShortCode)));
  if (is_custom) result.set(schema::operator_code::kCustomName, op.name);
  codes_.push_back(result.finish());
  return entry->second;
}

SharedBytes FileBuilder::finish(Table& model) {
  const bool is_circle = dialect_ == Dialect::circle;
  model.set(schema::model::kVersion, is_circle ? 0 : 3);
  model.set(schema::model::kOperatorCodes, codes_).set(schema::model::kBuffers, buffers_);
  builder_.Finish(model.finish(), is_circle ? "CIR0" : "TFL3");
  const auto file = std::make_shared<flatbuffers::DetachedBuffer>(builder_.Release());
  return {file, std::as_bytes(std::span(file->data(), file->size()))};
}

}  // namespace plait::writer
