// Operations that look rows up, hash them or rank their elements.
#include "compat/nnapi/translate/operands.h"
#include "compat/nnapi/translate/translators.h"

namespace plait::nnapi {
namespace {

void embedding_lookup(Context& op) {
  op.expect_rank(0, 1);
  expect(op.operand(1).dimensions.size() != 1, "the values are a vector; expected rows");
  op.emit(Gather{}, {op.input(1), op.input(0)});
}

void hashtable_lookup(Context& op) { op.emit(LookUp{}, op.inputs(0, 3)); }

HashProjection::Kind projection_kind(int32_t code) {
  switch (code) {
    case 1: return HashProjection::Kind::words;
    case 2: return HashProjection::Kind::bits;
    case 3: return HashProjection::Kind::buckets;
    default: fail(ErrorCode::invalid_model, "has the type {}; expected 1, 2 or 3", code);
  }
}

void lsh_projection(Context& op) {
  op.emit(HashProjection{projection_kind(op.integer(3))}, op.inputs(0, 3));
}

void top_k(Context& op) {
  expect(op.integer(1) > 0, "k is {}; expected a positive number", op.integer(1));
  op.emit(TopK{.later_first = true}, op.inputs(0, 2));
}

constexpr Translator kLookupTranslators[] = {
    {"EMBEDDING_LOOKUP", {"I T > T", kNumbers}, embedding_lookup},
    {"HASHTABLE_LOOKUP", {"II T > T Q", kNumbers}, hashtable_lookup},
    {"LSH_PROJECTION", {"T X T? i > I", kFloats}, lsh_projection},
    {"TOPK_V2", {"T i > T I", kNumbers}, top_k},
};

}  // namespace

Translators lookup_translators() { return kLookupTranslators; }

}  // namespace plait::nnapi
