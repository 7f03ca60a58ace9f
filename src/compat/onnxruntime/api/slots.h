// ONNX Runtime's C API is one table of functions. Each file here fills some of its slots, by name.
//
// A slot is written as a lambda that throws. Where the C function has a pointer that must not be
// NULL, the lambda takes a reference, or a string_view for a text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/function_ref.h"

namespace plait::ort {

// The values are those of OrtErrorCode.
enum class Code : int {
  ok = 0,
  fail = 1,
  invalid_argument = 2,
  no_such_file = 3,
  runtime_exception = 6,
  invalid_protobuf = 7,
  not_implemented = 9,
};

// A null pointer to one means success.
struct Status {
  Code code;
  std::string message;
};

// Calls `work`. Whatever it throws becomes a status, which the client releases.
Status* guarded(FunctionRef<void()> work) noexcept;

template <class T>
T& required(T* pointer) {
  if (pointer == nullptr) fail(ErrorCode::invalid_argument, "an argument is NULL");
  return *pointer;
}

inline std::string_view required_text(const char* text) { return &required(text); }

struct Slot {
  std::string_view name;
  void (*function)();
};

using Slots = std::vector<Slot>;

namespace detail {

template <class T>
struct Passed {
  using Type = T;
  static T get(T value) { return value; }
};

template <class T>
struct Passed<T&> {
  using Type = T*;
  static T& get(T* pointer) { return required(pointer); }
};

template <>
struct Passed<std::string_view> {
  using Type = const char*;
  static std::string_view get(const char* text) { return required_text(text); }
};

template <class Lambda, class... Args>
Status* call_guarded(typename Passed<Args>::Type... args) noexcept {
  return guarded([&] { Lambda()(Passed<Args>::get(args)...); });
}

template <class Lambda, class... Args>
auto guarded_form(void (Lambda::* /*call*/)(Args...) const) {
  return call_guarded<Lambda, Args...>;
}

}  // namespace detail

// For a function that returns no status, and so must not throw.
template <class Function>
Slot plain(std::string_view name, Function function) {
  return {name, reinterpret_cast<void (*)()>(+function)};
}

// For one that does.
template <class Lambda>
Slot checked(std::string_view name, Lambda /*lambda*/) {
  return plain(name, detail::guarded_form(&Lambda::operator()));
}

// For a setting that only tunes ONNX Runtime's own machinery. It reads none of its arguments.
inline Slot without_effect(std::string_view name) {
  return plain(name, []() -> Status* { return nullptr; });
}

template <class T>
Slot creator(std::string_view name) {
  return checked(name, [](T*& made) { made = new T(); });
}

template <class T>
Slot releaser(std::string_view name) {
  return plain(name, [](T* object) { delete object; });
}

Slots status_slots();
Slots environment_slots();
Slots memory_info_slots();
Slots allocator_slots();
Slots type_slots();
Slots value_slots();
Slots option_slots();
Slots run_option_slots();
Slots provider_slots();
Slots session_slots();
Slots metadata_slots();
Slots pair_slots();
Slots binding_slots();
Slot value_info_creator();

}  // namespace plait::ort
