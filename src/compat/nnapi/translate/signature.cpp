#include "compat/nnapi/translate/signature.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "compat/nnapi/translate/operands.h"
#include "graph/node.h"

namespace plait::nnapi {
namespace {

struct Place {
  char letter;
  bool may_be_omitted = false;
};

// The places of a list of `count` operands, if the pattern has a list of that length.
std::optional<std::vector<Place>> places_of(std::string_view pattern, size_t count) {
  const auto is_letter = [](char c) {
    return std::string_view(" [?*").find(c) == std::string::npos;
  };
  const auto letters = static_cast<size_t>(std::ranges::count_if(pattern, is_letter));
  std::vector<Place> places;
  for (const char c : pattern) {
    if (c == '[' && places.size() == count) break;
    if (c == '?') places.back().may_be_omitted = true;
    if (c == '*' && count + 1 >= letters) {
      places.resize(places.size() + count - letters, Place(places.back()));
    }
    if (is_letter(c)) places.push_back({c});
  }
  return places.size() == count ? std::optional(places) : std::nullopt;
}

bool is_among(int32_t code, uint32_t types) {
  return code >= 0 && code < 32 && (types >> code & 1) != 0;
}

bool fits(char letter, const Operand& operand, int32_t own) {
  const int32_t code = operand.code;
  const bool is_quantized = is_among(own, kQuant8);
  const int32_t real =
      own == ANEURALNETWORKS_TENSOR_FLOAT16 ? ANEURALNETWORKS_FLOAT16 : ANEURALNETWORKS_FLOAT32;
  switch (letter) {
    case 'T': return code == own;
    case 'F': return is_among(code, kFloats);
    case 'I': return code == ANEURALNETWORKS_TENSOR_INT32;
    case 'B': return code == ANEURALNETWORKS_TENSOR_BOOL8;
    case 'Q': return is_among(code, kQuant8);
    case 'S': return code == ANEURALNETWORKS_TENSOR_QUANT16_SYMM;
    case 'C': return code == ANEURALNETWORKS_TENSOR_QUANT8_SYMM;
    case 'W':
      return code == own ||
             (is_quantized && code == ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL);
    case 'A': return code == (is_quantized ? ANEURALNETWORKS_TENSOR_INT32 : own);
    case 'R': return code == (is_quantized ? ANEURALNETWORKS_TENSOR_QUANT16_ASYMM : own);
    case 'N': return code == (is_quantized ? ANEURALNETWORKS_TENSOR_QUANT16_SYMM : own);
    case 'X': return has_dimensions(operand);
    case 't': return code == (is_among(own, kFloats) ? real : ANEURALNETWORKS_INT32);
    case 'f': return code == real;
    case 'i': return code == ANEURALNETWORKS_INT32;
    case 'b': return code == ANEURALNETWORKS_BOOL;
    case 'm': return code == ANEURALNETWORKS_MODEL;
    default: return code != ANEURALNETWORKS_MODEL;
  }
}

// One form, laid over a call that has as many operands.
struct Attempt {
  std::vector<Place> places;  // the inputs', then the outputs'
  std::vector<const Operand*> operands;

  int32_t own_type() const {
    const auto first = std::ranges::find(places, 'T', &Place::letter);
    return first == places.end() ? -1 : operands[first - places.begin()]->code;
  }

  // The first operand that does not fit, or their count.
  size_t misfit(uint32_t types) const {
    const int32_t own = own_type();
    size_t i = 0;
    while (i < places.size() && fits(places[i].letter, *operands[i], own) &&
           (places[i].letter != 'T' || (is_among(own, types) && has_dimensions(*operands[i])))) {
      ++i;
    }
    return i;
  }
};

std::optional<Attempt> attempt(std::string_view form, const Definition& definition,
                               const Call& call) {
  const size_t arrow = form.find('>');
  auto inputs = places_of(form.substr(0, arrow), call.inputs.size());
  const auto outputs = places_of(form.substr(arrow + 1), call.outputs.size());
  if (!inputs || !outputs) return std::nullopt;
  Attempt result{std::move(*inputs), {}};
  result.places.insert(result.places.end(), outputs->begin(), outputs->end());
  for (const auto* list : {&call.inputs, &call.outputs}) {
    for (const uint32_t index : *list) result.operands.push_back(&definition.operands[index]);
  }
  return result;
}

[[noreturn]] void refuse_operand(const Definition& definition, const Call& call, size_t place) {
  const bool is_input = place < call.inputs.size();
  const size_t i = is_input ? place : place - call.inputs.size();
  const Operand& operand = definition.operands[(is_input ? call.inputs : call.outputs)[i]];
  fail(ErrorCode::invalid_model, "{} {} cannot be of type {}", is_input ? "input" : "output", i,
       kind_of(operand).name);
}

}  // namespace

std::vector<bool> Signature::match(const Definition& definition, const Call& call) const {
  std::optional<size_t> furthest;
  for (const std::string_view form : split(forms, "|")) {
    const std::optional<Attempt> tried = attempt(form, definition, call);
    if (!tried) continue;
    furthest = std::max(furthest.value_or(0), tried->misfit(types));
    if (furthest != tried->places.size()) continue;
    std::vector<bool> optional(call.inputs.size());
    for (size_t i = 0; i < optional.size(); ++i) optional[i] = tried->places[i].may_be_omitted;
    return optional;
  }
  if (furthest) refuse_operand(definition, call, *furthest);
  fail(ErrorCode::invalid_model, "has no form with {} inputs and {} outputs", call.inputs.size(),
       call.outputs.size());
}

}  // namespace plait::nnapi
