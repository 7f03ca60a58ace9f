// exec_time.json as the scheduler's Ledger.
//
// neurun knows an operation by its name, whether it is quantized, and the bytes of all its
// operands. Operations that plait fuses go by the first one's name. A transfer is filed under its
// source, with its destination for a name.
#pragma once

#include "compat/neurun/exec_time_file.h"
#include "schedule/prices.h"

namespace plait::neurun {

class ExecTime final : public Ledger {
 public:
  // When profiling it gives no prices, and takes the measurements instead.
  ExecTime(std::string path, bool is_profiling);

  std::optional<double> price(const Unit& unit, const std::string& backend) const override;
  std::optional<double> price(const std::string& backend, Direction direction,
                              int64_t bytes) const override;
  void measured(const Unit& unit, const std::string& backend, double time) override;
  void measured(const std::string& backend, Direction direction, int64_t bytes,
                double time) override;

  // Only when profiling.
  void save() const;

 private:
  struct Key {
    std::string backend;
    std::vector<std::string> names;  // the one to write first
    bool is_quantized = false;
    int64_t size = 0;

    static Key of(const Unit& unit, const std::string& backend);
    static Key of(const std::string& backend, Direction direction, int64_t bytes);
    const char* column() const { return is_quantized ? "1" : "0"; }
  };

  const Series* find(const Key& key) const;
  std::optional<double> estimate(const Key& key) const;
  void record(const Key& key, double time);

  std::string path_;
  bool is_profiling_;
  Times times_;
};

}  // namespace plait::neurun
