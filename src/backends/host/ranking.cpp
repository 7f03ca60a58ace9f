#include "backends/host/ranking.h"

#include <cstring>

namespace plait {
namespace {

// The order of a value above that of its index. The greater comes first.
template <class T>
using KeyOf = std::conditional_t<sizeof(T) <= 4, uint64_t, __uint128_t>;

// Up to here, inserting into a sorted list is faster than selecting from time to time.
constexpr int64_t kMostInserted = 16;

int64_t room_to_rank(int64_t length, int64_t k) { return std::min(length, 3 * k); }

// The k greatest of the keys that it is offered.
template <class Key>
class Leaders {
 public:
  Leaders(Key* keys, int64_t k, int64_t room) : keys_(keys), k_(k), room_(room) {
    if (k <= kMostInserted) std::fill_n(keys, k, 0);
  }

  // What a key has to exceed to count. It is 0 until k have come.
  Key bar() const { return bar_; }

  void offer(Key key) {
    if (key > bar_) k_ <= kMostInserted ? insert(key) : append(key);
  }

  const Key* sorted() {
    if (k_ <= kMostInserted) return keys_;
    select();
    std::sort(keys_, keys_ + k_, std::greater());
    return keys_;
  }

 private:
  // Without a branch, since none could be predicted.
  void insert(Key key) {
    for (Key& held : std::span(keys_, k_))
      key = std::min(key, std::exchange(held, std::max(key, held)));
    bar_ = keys_[k_ - 1];
  }

  void append(Key key) {
    keys_[count_++] = key;
    if (count_ == room_) select();
  }

  [[gnu::noinline]] void select() {
    std::nth_element(keys_, keys_ + k_ - 1, keys_ + count_, std::greater());
    count_ = k_;
    bar_ = keys_[k_ - 1];
  }

  Key* keys_;
  int64_t k_;
  int64_t room_;
  int64_t count_ = 0;
  Key bar_ = 0;
};

template <class T>
class RowRanker {
 public:
  using Key = KeyOf<T>;

  RowRanker(const TopK& op, const T* row) : op_(op), row_(row) {}

  // An index has 31 bits, so the top one of its word keeps every key above 0.
  Key key_at(int64_t index) const {
    const Order order = order_at(index);
    const auto place = static_cast<uint32_t>(op_.later_first ? index - INT32_MIN : ~index);
    return Key{op_.smallest ? static_cast<Order>(~order) : order} << 32 | place;
  }

  int64_t index_in(Key key) const {
    return static_cast<int64_t>((op_.later_first ? key : ~key) & INT32_MAX);
  }

  void offer_all(int64_t length, Leaders<Key>& leaders) const {
    for (int64_t i = 0; i < length;) {
      if (leaders.bar() != 0 && !op_.later_first) {
        const T bar = row_[index_in(leaders.bar())];
        i = pass_over(row_, i, length, bar, op_.smallest);
      }
      for (const int64_t end = std::min(i + kPassedAtOnce<T>, length); i < end; ++i)
        leaders.offer(key_at(i));
    }
  }

 private:
  using Order = std::conditional_t<sizeof(T) <= 4, uint32_t, uint64_t>;

  Order order_at(int64_t index) const {
    if constexpr (std::is_floating_point_v<T>) {
      return order_of(row_[index]);
    } else {
      return static_cast<Order>(row_[index]) - static_cast<Order>(std::numeric_limits<T>::min());
    }
  }

  TopK op_;
  const T* row_;
};

template <class T>
void rank_row_of(const TopK& op, const Node& node, const RankedRows& rows, int64_t row,
                 std::byte* scratch) {
  const int64_t length = node.input().shape.back();
  const int64_t k = node.output().shape.back();
  const T* const input = reinterpret_cast<const T*>(rows.input) + row * length;
  const RowRanker<T> ranker(op, input);
  Leaders leaders(reinterpret_cast<KeyOf<T>*>(scratch), k, room_to_rank(length, k));
  ranker.offer_all(length, leaders);
  const auto* const best = leaders.sorted();
  const size_t index_bytes = size_of(node.output(1).dtype);
  for (int64_t i = 0, to = row * k; i < k; ++i, ++to) {
    const int64_t index = ranker.index_in(best[i]);
    reinterpret_cast<T*>(rows.values)[to] = input[index];
    if (index_bytes == sizeof index) {
      reinterpret_cast<int64_t*>(rows.indices)[to] = index;
    } else {
      std::memcpy(rows.indices + to * index_bytes, &index, index_bytes);  // its low bytes
    }
  }
}

}  // namespace

size_t ranking_scratch_bytes(const Node& node) {
  const int64_t room = room_to_rank(node.input().shape.back(), node.output().shape.back());
  const size_t each = size_of(node.input().dtype) <= 4 ? sizeof(uint64_t) : sizeof(__uint128_t);
  return round_up(room * each, kAlignment);
}

void rank_row(const TopK& op, const Node& node, const RankedRows& rows, int64_t row,
              std::byte* scratch) {
  with_type(node.input().dtype, [&]<class T>() {
    if constexpr (std::is_integral_v<T> || std::is_same_v<T, float>) {
      rank_row_of<T>(op, node, rows, row, scratch);
    } else {
      fail_for_type(node.input().dtype);
    }
  });
}

}  // namespace plait
