#include "runtime/decoder.h"

#include "errors.h"
#include "handles.h"

using plait::guarded;
using plait::not_null;

struct plait_decoder {
  plait::Decoder decoder;
};

plait_status plait_decoder_create(const plait_program* program, size_t context,
                                  plait_decoder** decoder) {
  return guarded([&] {
    not_null(decoder, "decoder");
    *decoder = new plait_decoder{{not_null(program, "program")->program, context}};
  });
}

void plait_decoder_destroy(plait_decoder* decoder) { delete decoder; }

size_t plait_decoder_context(const plait_decoder* decoder) {
  return decoder != nullptr ? decoder->decoder.context() : 0;
}

size_t plait_decoder_vocabulary(const plait_decoder* decoder) {
  return decoder != nullptr ? decoder->decoder.vocabulary() : 0;
}

size_t plait_decoder_position(const plait_decoder* decoder) {
  return decoder != nullptr ? decoder->decoder.position() : 0;
}

plait_status plait_decoder_feed(plait_decoder* decoder, const int32_t* tokens, size_t count) {
  return guarded([&] {
    if (count > 0) not_null(tokens, "tokens");
    not_null(decoder, "decoder")->decoder.feed({tokens, count});
  });
}

const float* plait_decoder_logits(const plait_decoder* decoder) {
  return decoder != nullptr && !decoder->decoder.logits().empty() ? decoder->decoder.logits().data()
                                                                  : nullptr;
}

plait_status plait_decoder_rewind(plait_decoder* decoder, size_t position) {
  return guarded([&] { not_null(decoder, "decoder")->decoder.rewind(position); });
}

void plait_decoder_reset(plait_decoder* decoder) {
  if (decoder != nullptr) decoder->decoder.rewind(0);
}

void plait_decoder_cancel(plait_decoder* decoder) {
  if (decoder != nullptr) decoder->decoder.cancel();
}

void plait_decoder_seed(plait_decoder* decoder, uint64_t seed) {
  if (decoder != nullptr) decoder->decoder.seed(seed);
}

plait_status plait_decoder_sample(plait_decoder* decoder, float temperature, size_t top_k,
                                  float top_p, int32_t* token) {
  return guarded([&] {
    not_null(token, "token");
    *token = not_null(decoder, "decoder")->decoder.sample({temperature, top_k, top_p});
  });
}
