#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "allocations.h"
#include "plait/plait.hpp"

namespace {

constexpr uint32_t kSize = 8;  // of the vocabulary, and of everything else

// A Llama of one layer, in float32.
std::string tiny_gguf() {
  const std::map<std::string, uint32_t> keys{
      {"block_count", 1},          {"context_length", 64},
      {"embedding_length", kSize}, {"feed_forward_length", kSize},
      {"attention.head_count", 2}, {"attention.layer_norm_rms_epsilon", 0}};
  const std::vector<std::string> tensors{"token_embd",        "output_norm",    "blk.0.attn_norm",
                                         "blk.0.attn_q",      "blk.0.attn_k",   "blk.0.attn_v",
                                         "blk.0.attn_output", "blk.0.ffn_norm", "blk.0.ffn_gate",
                                         "blk.0.ffn_up",      "blk.0.ffn_down"};
  std::string file = "GGUF";
  const auto put = [&](auto... numbers) {
    (file.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  };
  const auto put_text = [&](const std::string& text) {
    put(text.size());
    file += text;
  };
  put(3, tensors.size(), keys.size() + 1);
  put_text("general.architecture");
  put(8);
  put_text("llama");
  for (const auto& [key, value] : keys) {
    put_text("llama." + key);
    put(4, value);
  }
  for (size_t i = 0; i < tensors.size(); ++i) {
    put_text(tensors[i] + ".weight");
    tensors[i].ends_with("norm") ? put(1, uint64_t{kSize})
                                 : put(2, uint64_t{kSize}, uint64_t{kSize});
    put(0, i * kSize * kSize * sizeof(float));
  }
  file.resize((file.size() + 31) / 32 * 32);
  for (size_t i = 0; i < tensors.size() * kSize * kSize; ++i)
    put(static_cast<float>(std::sin(i * i)));
  return file;
}

plait::Program tiny_program() {
  const std::string file = tiny_gguf();
  return plait::Program(plait::Model::from_memory(file.data(), file.size()));
}

std::vector<float> copy_of(std::span<const float> values) { return {values.begin(), values.end()}; }

TEST(ADecoder, FeedsRewindsAndSamples) {
  plait::Decoder decoder(tiny_program());
  EXPECT_EQ(decoder.context(), 64);
  EXPECT_EQ(decoder.vocabulary(), kSize);
  EXPECT_EQ(plait_decoder_logits(decoder.get()), nullptr);
  decoder.feed(std::vector{1, 2, 3});
  const std::vector<float> logits = copy_of(decoder.feed(4));
  EXPECT_EQ(decoder.sample({.temperature = 0}), std::ranges::max_element(logits) - logits.begin());
  decoder.rewind(3);
  EXPECT_NE(copy_of(decoder.feed(5)), logits);
  decoder.rewind(3);
  EXPECT_EQ(copy_of(decoder.feed(4)), logits);
  decoder.reset();
  EXPECT_EQ(decoder.position(), 0);
}

TEST(ADecoder, KeepsItsLogitsAfterAWrongCall) {
  plait::Decoder decoder(tiny_program(), 2);
  const std::vector<float> logits = copy_of(decoder.feed(1));
  EXPECT_THROW(decoder.feed(kSize), plait::Error);
  EXPECT_THROW(decoder.feed(std::vector{1, 2}), plait::Error);
  EXPECT_EQ(plait_decoder_feed(decoder.get(), nullptr, 1), PLAIT_INVALID_ARGUMENT);
  EXPECT_EQ(plait_decoder_rewind(nullptr, 0), PLAIT_INVALID_ARGUMENT);
  EXPECT_EQ(decoder.position(), 1);
  EXPECT_EQ(copy_of({plait_decoder_logits(decoder.get()), kSize}), logits);
}

TEST(ADecoder, AllocatesNothingForALaterToken) {
  plait::Decoder decoder(tiny_program());
  decoder.feed(1);
  decoder.feed(decoder.sample());
  const int64_t before = allocation_count();
  for (int i = 0; i < 20; ++i) decoder.feed(decoder.sample());
  EXPECT_EQ(allocation_count(), before);
}

}  // namespace
