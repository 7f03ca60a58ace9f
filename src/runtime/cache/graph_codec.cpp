#include "runtime/cache/graph_codec.h"

#include <any>

#include "runtime/cache/fields.h"

namespace plait {
namespace {

template <class T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class T>
concept Sequence = requires(T& items) {
  std::begin(items);
};

template <class T>
concept PlainStruct = std::is_aggregate_v<T> && !Sequence<T>;

// Their items can be copied at once.
template <class T>
concept Numbers = Number<typename T::value_type> && requires(T items) {
  items.data();
  items.resize(0);
};

// A model with any other is only compiled anew each time.
constexpr std::array kRecordTypes{&records::kQ40, &records::kQ41, &records::kQ50,
                                  &records::kQ51, &records::kQ80, &records::kQ4K,
                                  &records::kQ5K, &records::kQ6K, &records::kIq4Nl};

class GraphWriter {
 public:
  // With a seed, what has been written keeps being replaced by its digest.
  GraphWriter(Constants& constants, std::optional<uint64_t> seed)
      : constants_(constants), seed_(seed) {}

  std::string take() { return std::move(bytes_); }

  template <Number T>
  void write(T number) {
    append(&number, sizeof number);
  }

  template <PlainStruct T>
  void write(const T& value) {
    std::apply([&](const auto&... fields) { (write(fields), ...); }, fields_of(value));
  }

  template <Sequence T>
  void write(const T& items) {
    write_count(std::size(items));
    if constexpr (Numbers<T>) {
      append(items.data(), items.size() * sizeof items[0]);
    } else {
      for (const auto& item : items) write(item);
    }
  }

  template <class T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) write(*value);
  }

  // What is shared stays so, since encodings are compared by their addresses.
  template <class T>
  void write(const std::shared_ptr<const T>& value) {
    const auto [known, is_new] = shared_.try_emplace(value.get(), shared_.size());
    write_count(known->second);
    if (is_new) write(*value);
  }

  void write(const Attributes& attributes) {
    write_count(attributes.index());
    std::visit([&](const auto& op) { write(op); }, attributes);
  }

  void write(const SharedBytes& constant) {
    write_count(constant ? constants_.add(constant) + 1 : 0);
  }

  void write(const RecordType* type) { write(std::string_view(type != nullptr ? type->name : "")); }

 private:
  void write_count(size_t count) {
    expect_supported(count <= UINT32_MAX, "a list is too long");
    write(static_cast<uint32_t>(count));
  }

  void append(const void* data, size_t size) {
    constexpr size_t kMostHeldBytes = 4096;
    bytes_.append(static_cast<const char*>(data), size);
    if (!seed_ || bytes_.size() < kMostHeldBytes) return;
    const Digest digest = digest_of(bytes_, *seed_);
    bytes_.assign(reinterpret_cast<const char*>(&digest), sizeof digest);
  }

  Constants& constants_;
  std::optional<uint64_t> seed_;
  std::string bytes_;
  std::map<const void*, size_t> shared_{{nullptr, 0}};
};

class GraphReader {
 public:
  GraphReader(std::string_view bytes, std::span<const SharedBytes> constants)
      : rest_(bytes), constants_(constants) {}

  template <Number T>
  void read(T& number) {
    take(&number, sizeof number);
  }

  template <PlainStruct T>
  void read(T& value) {
    std::apply([&](auto&... fields) { (read(fields), ...); }, fields_of(value));
  }

  template <Sequence T>
  void read(T& items) {
    resize(items, read_below(rest_.size()));
    if constexpr (Numbers<T>) {
      take(items.data(), items.size() * sizeof items[0]);
    } else {
      for (auto& item : items) read(item);
    }
  }

  template <class T>
  void read(std::optional<T>& value) {
    bool is_present = false;
    read(is_present);
    is_present ? read(value.emplace()) : value.reset();
  }

  template <class T>
  void read(std::shared_ptr<const T>& value) {
    const size_t number = read_below(shared_.size() + 1);
    if (number == 0) return value.reset();
    if (number == shared_.size()) {
      const auto made = std::make_shared<T>();
      shared_.emplace_back(made);
      read(*made);
    }
    value = std::any_cast<std::shared_ptr<T>>(shared_[number]);
  }

  void read(Attributes& attributes) {
    read_alternative(attributes, std::make_index_sequence<std::variant_size_v<AnyOp>>());
  }

  void read(SharedBytes& constant) {
    const size_t number = read_below(constants_.size() + 1);
    constant = number > 0 ? constants_[number - 1] : SharedBytes();
  }

  void read(const RecordType*& type) {
    std::string name;
    read(name);
    const auto* found = std::ranges::find(kRecordTypes, name, &RecordType::name);
    expect(name.empty() || found != kRecordTypes.end(), "a type of record is unknown");
    type = name.empty() ? nullptr : *found;
  }

 private:
  template <class T>
  static void resize(T& items, size_t count) {
    if constexpr (requires { items.resize(count); }) {
      items.resize(count);
    } else if constexpr (requires { T::filled(count, {}); }) {
      items = T::filled(count, {});
    } else if constexpr (!std::is_aggregate_v<T>) {  // an array has its size already
      items = T(count);
    }
  }

  template <class Op>
  void read_as(Attributes& attributes) {
    Op op;
    read(op);
    attributes = Attributes(std::move(op));
  }

  template <size_t... Index>
  void read_alternative(Attributes& attributes, std::index_sequence<Index...> /*all*/) {
    const size_t index = read_below(sizeof...(Index));
    ((index == Index ? read_as<std::variant_alternative_t<Index, AnyOp>>(attributes) : void()),
     ...);
  }

  size_t read_below(size_t bound) {
    uint32_t number = 0;
    read(number);
    expect(number < bound, "a number is out of range");
    return number;
  }

  void take(void* data, size_t size) {
    expect(size <= rest_.size(), "the graphs end too soon");
    copy_bytes(data, rest_.data(), size);
    rest_.remove_prefix(size);
  }

  std::string_view rest_;
  std::span<const SharedBytes> constants_;
  std::vector<std::any> shared_{1};
};

// All empty ones are the same.
std::pair<uintptr_t, size_t> place_of(const SharedBytes& bytes) {
  return {bytes.size() > 0 ? reinterpret_cast<uintptr_t>(bytes.data()) : 0, bytes.size()};
}

}  // namespace

size_t Constants::add(const SharedBytes& constant) {
  const auto [known, is_new] = numbers_.try_emplace(place_of(constant), all_.size());
  if (is_new) all_.push_back(constant);
  return known->second;
}

std::optional<size_t> Constants::number_of(const SharedBytes& constant) const {
  const auto found = numbers_.find(place_of(constant));
  return found != numbers_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<size_t> Constants::around(const SharedBytes& part) const {
  const auto [start, size] = place_of(part);
  const auto after = numbers_.upper_bound({start, SIZE_MAX});
  if (size == 0 || after == numbers_.begin()) return std::nullopt;
  const auto& [whole, number] = *std::prev(after);
  return start + size <= whole.first + whole.second ? std::optional(number) : std::nullopt;
}

std::string encode(const Graphs& graphs, Constants& constants) {
  GraphWriter writer(constants, std::nullopt);
  writer.write(graphs);
  return writer.take();
}

Digest digest_of(const Graphs& graphs, Constants& constants, uint64_t seed) {
  GraphWriter writer(constants, seed);
  writer.write(graphs);
  return digest_of(writer.take(), seed);
}

Graphs decode(std::string_view bytes, std::span<const SharedBytes> constants) {
  Graphs graphs;
  GraphReader(bytes, constants).read(graphs);
  return graphs;
}

Model with_graphs(const Model& model, Graphs graphs) {
  const auto choose = [&]<class Field>(const Field& field) -> Field {
    if constexpr (std::is_same_v<Field, Graphs>) {
      return std::move(graphs);
    } else {
      return field;
    }
  };
  return std::apply([&](const auto&... fields) { return Model{choose(fields)...}; },
                    fields_of(model));
}

}  // namespace plait
