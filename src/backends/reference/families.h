// The kernels, one file for each family of operations. A file visits its family with overloads of
// `compute`, so a new operation needs one more of those, and does not compile without it.
#pragma once

#include "backends/reference/call.h"

namespace plait::reference {

template <class Family>
using OneOf = typename detail::VariantOf<Family>::type;

// Some output is not empty, though other outputs and inputs may be.
void evaluate(const OneOf<AttentionOps>& operation, const Call& call);
void evaluate(const OneOf<ProductOps>& operation, const Call& call);
void evaluate(const OneOf<QuantizerOps>& operation, const Call& call);
void evaluate(const OneOf<RandomOps>& operation, const Call& call);
void evaluate(const OneOf<VolumeOps>& operation, const Call& call);
void evaluate(const OneOf<RecurrentOps>& operation, const Call& call);
void evaluate(const OneOf<SelectionOps>& operation, const Call& call);
void evaluate(const OneOf<RegionOps>& operation, const Call& call);
void evaluate(const OneOf<GradientOps>& operation, const Call& call);
void evaluate(const OneOf<HashingOps>& operation, const Call& call);
void evaluate(const OneOf<ImageOps>& operation, const Call& call);
void evaluate(const OneOf<SamplingOps>& operation, const Call& call);
void evaluate(const OneOf<CastOps>& operation, const Call& call);
void evaluate(const OneOf<LogicOps>& operation, const Call& call);
void evaluate(const OneOf<NormalizationOps>& operation, const Call& call);
void evaluate(const OneOf<SpectrumOps>& operation, const Call& call);
void evaluate(const OneOf<FourierOps>& operation, const Call& call);
void evaluate(const OneOf<OrderingOps>& operation, const Call& call);
void evaluate(const OneOf<ElementwiseOps>& operation, const Call& call);
void evaluate(const OneOf<ViewOps>& operation, const Call& call);
void evaluate(const OneOf<BlockOps>& operation, const Call& call);
void evaluate(const OneOf<IndexingOps>& operation, const Call& call);
void evaluate(const OneOf<MovementOps>& operation, const Call& call);
void evaluate(const OneOf<ReductionOps>& operation, const Call& call);

}  // namespace plait::reference
