#include "schedule/prices.h"

namespace plait {
namespace {

// Transfers are measured on a ladder of sizes, which serves every model. Below its first rung the
// time is all latency.
constexpr int64_t kSmallestTransfer = 1024;

}  // namespace

Prices::Prices(const Lineup& lineup, const DiskCache& disk, const ThreadPool& pool, Ledger* ledger)
    : ledger_(ledger) {
  for (const auto& backend : lineup.all) {
    const BackendInfo info = backend->info();
    names_.add(info.name);
    tables_.add({disk, format("{}: {}", info.name, info.device)});
    suffixes_.add(info.uses_host_cores ? "; " + pool.description() : "");
  }
}

std::string Prices::kind_on(const Unit& unit, BackendId backend) const {
  return unit.kind + suffixes_[backend];
}

std::optional<double> Prices::entered(const Unit& unit, BackendId backend) const {
  return ledger_ != nullptr ? ledger_->price(unit, names_[backend]) : std::nullopt;
}

std::optional<double> Prices::entered(BackendId backend, Direction direction, int64_t bytes) const {
  return ledger_ != nullptr ? ledger_->price(names_[backend], direction, bytes) : std::nullopt;
}

void Prices::want(const Key& key, std::function<double(Meter&)> measure) {
  const auto& [backend, kind, size] = key;
  if (!trusts_tables_ || !tables_[backend].estimate(kind, size))
    missing_.emplace(key, std::move(measure));
}

void Prices::want(const Unit& unit, BackendId backend) {
  if (entered(unit, backend)) return;
  want({backend, kind_on(unit, backend), unit.size}, [this, &unit, backend](Meter& meter) {
    const double time = meter.time_graph(unit.part.graph, backend);
    if (ledger_ != nullptr) ledger_->measured(unit, names_[backend], time);
    return time;
  });
}

void Prices::want_transfers(BackendId backend, int64_t bytes) {
  int64_t above = kSmallestTransfer;
  while (above < bytes) above *= CostTable::kWidestGap;
  for (const int64_t rung : {std::max(kSmallestTransfer, above / CostTable::kWidestGap), above}) {
    for (const Direction direction : {Direction::upload, Direction::download}) {
      if (entered(backend, direction, bytes)) continue;
      want({backend, to_string(direction), rung}, [=, this](Meter& meter) {
        const double time = meter.time_transfer(backend, direction, rung);
        if (ledger_ != nullptr) ledger_->measured(names_[backend], direction, rung, time);
        return time;
      });
    }
  }
}

void Prices::measure_missing(Meter& meter, const Progress& progress) {
  size_t done = 0;
  for (const auto& [key, measure] : missing_) {
    const auto& [backend, kind, size] = key;
    try {
      tables_[backend].record(kind, size, measure(meter));
    } catch (const Error&) {
      // It stays without a price, which keeps the scheduler from choosing it.
    }
    if (progress) progress("measuring", ++done, missing_.size());
  }
  missing_.clear();
  for (const CostTable& table : tables_) table.save();
}

std::optional<double> Prices::of(const Unit& unit, BackendId backend) const {
  if (const auto time = entered(unit, backend)) return time;
  return tables_[backend].estimate(kind_on(unit, backend), unit.size);
}

double Prices::of_transfer(BackendId backend, Direction direction, int64_t bytes) const {
  constexpr double kProhibitive = 1e9;
  if (const auto time = entered(backend, direction, bytes)) return std::min(*time, kProhibitive);
  return tables_[backend]
      .estimate(to_string(direction), std::max(bytes, kSmallestTransfer))
      .value_or(kProhibitive);
}

}  // namespace plait
