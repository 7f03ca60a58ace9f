// What units and transfers cost on each back end: from the cost tables, or else by measuring.
#pragma once

#include "base/progress.h"
#include "schedule/cost_table.h"
#include "schedule/domains.h"
#include "schedule/placement.h"
#include "schedule/units.h"

namespace plait {

// Takes measurements, in microseconds. Running things is the business of a later layer.
class Meter {
 public:
  // What that back end would run together, and so is timed together.
  virtual Groups groups(const Partition& partition, BackendId backend) = 0;
  // A graph on one back end, without its transfers and without a wait for each step.
  virtual double time_graph(const Graph& graph, BackendId backend) = 0;
  // A download includes the wait for it, since the host must always wait for one.
  virtual double time_transfer(BackendId backend, Direction direction, int64_t bytes) = 0;

 protected:
  ~Meter() = default;
};

// Prices that the user keeps, in microseconds. They come before those of the cost tables.
class Ledger {
 public:
  // Infinite if the back end is not to run it; nothing if the ledger does not say.
  virtual std::optional<double> price(const Unit& unit, const std::string& backend) const = 0;
  virtual std::optional<double> price(const std::string& backend, Direction direction,
                                      int64_t bytes) const = 0;
  // Told of each new measurement.
  virtual void measured(const Unit& unit, const std::string& backend, double time) = 0;
  virtual void measured(const std::string& backend, Direction direction, int64_t bytes,
                        double time) = 0;

 protected:
  ~Ledger() = default;
};

class Prices {
 public:
  Prices(const Lineup& lineup, const DiskCache& disk, const ThreadPool& pool,
         Ledger* ledger = nullptr);

  // What is wanted from now on is measured again, and replaces what the tables hold.
  void distrust_tables() { trusts_tables_ = false; }
  // First say what will be asked. The unit must last until `measure_missing`.
  void want(const Unit& unit, BackendId backend);
  void want_transfers(BackendId backend, int64_t bytes);
  // Then this measures what the tables lack, and saves them.
  void measure_missing(Meter& meter, const Progress& progress);

  // Nothing if measuring failed.
  std::optional<double> of(const Unit& unit, BackendId backend) const;
  double of_transfer(BackendId backend, Direction direction, int64_t bytes) const;

 private:
  using Key = std::tuple<BackendId, std::string, int64_t>;

  std::string kind_on(const Unit& unit, BackendId backend) const;
  std::optional<double> entered(const Unit& unit, BackendId backend) const;
  std::optional<double> entered(BackendId backend, Direction direction, int64_t bytes) const;
  void want(const Key& key, std::function<double(Meter&)> measure);

  Ledger* ledger_;
  bool trusts_tables_ = true;
  IdVector<BackendId, std::string> names_;
  IdVector<BackendId, CostTable> tables_;
  IdVector<BackendId, std::string> suffixes_;
  std::map<Key, std::function<double(Meter&)>> missing_;
};

}  // namespace plait
