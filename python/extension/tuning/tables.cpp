#include "tuning/tables.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "dispatch.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;
using detail::device_traits;
using detail::table_entry;

/// Never destroyed, since a daemon thread may be calling while the program ends.
struct current_tables {
  std::atomic<bool> are_chosen{false};
  std::mutex mutex;  ///< for XLA's threads, which lack the GIL
  std::shared_ptr<const loaded_tables> tables;
};
current_tables& current() {
  static auto& only = *new current_tables;
  return only;
}

// Each has the members of a table_entry's part, in their order.
using entry_numbers = std::tuple<std::array<uint8_t, 4>, std::array<int64_t, 2>,
                                 std::array<int64_t, 2>, std::array<int, 5>, std::array<int, 9>>;
using table_numbers = std::tuple<std::string, int, int, int, std::vector<entry_numbers>>;

table_entry entry_of(const entry_numbers& numbers) {
  const auto& [calls, items, width, tiles, rows] = numbers;
  return {
      {detail::tuned_kernel(calls[0]), detail::tuned_operation(calls[1]),
       detail::tuned_type(calls[2]), detail::tuned_layout(calls[3])},
      {items[0], items[1]},
      {width[0], width[1]},
      {tiles[0], tiles[1], tile_claim::block_index, tiles[2], scan_schedule(tiles[3]), tiles[4]},
      {rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6], rows[7], rows[8]}};
}

/// Python's handle. The tables themselves hold no Python object, so any thread may drop them.
struct tables_handle {
  std::shared_ptr<loaded_tables> tables;

  tables_handle(const std::vector<table_numbers>& given, bool keeps_shipped)
      : tables(std::make_shared<loaded_tables>(keeps_shipped)) {
    for (const auto& [name, architecture, multiprocessors, bus_bits, numbers] : given) {
      std::vector<table_entry> entries;
      entries.reserve(numbers.size());
      for (const entry_numbers& each : numbers) entries.push_back(entry_of(each));
      tables->add(name, {architecture, multiprocessors, 0, bus_bits}, std::move(entries));
    }
  }

  void use() const {
    const std::lock_guard lock(current().mutex);
    current().tables = tables;
    current().are_chosen = true;
  }
};

/// The names of the GPUs whose tables a device takes: the loaded one, and the shipped one.
nb::tuple tables_for(int architecture, int multiprocessors, int bus_bits) {
  device_traits device{architecture, multiprocessors, 0, bus_bits};
  const auto tables = tables_in_use();
  detail::choose_tables(device, {}, detail::shipped_tables);
  if (tables != nullptr) tables->offer_to(device);
  const auto name_of = [](const detail::tuning_table* table) {
    return table != nullptr ? nb::object(nb::str(table->gpu_name)) : nb::none();
  };
  return nb::make_tuple(name_of(device.own_table), name_of(device.shipped_table));
}

}  // namespace

void loaded_tables::add(std::string gpu_name, const device_traits& gpu,
                        std::vector<table_entry> entries) {
  const std::string& name = names_.emplace_back(std::move(gpu_name));
  const auto& kept = entries_.emplace_back(std::move(entries));
  tables_.push_back({name.c_str(),
                     gpu.architecture,
                     gpu.multiprocessors,
                     gpu.memory_bus_bits,
                     {kept.data(), kept.size()}});
}

std::shared_ptr<const loaded_tables> tables_in_use() {
  if (!current().are_chosen) {
    nb::module_::import_("warpfold._tuning").attr("load_from_environment")();
    current().are_chosen = true;
  }
  if (!foreign_thread::is_current()) return current().tables;
  const std::lock_guard lock(current().mutex);
  return current().tables;
}

void bind_tables(nb::module_& module) {
  nb::class_<tables_handle>(module, "Tables")
      .def(nb::init<const std::vector<table_numbers>&, bool>())
      .def("use", &tables_handle::use);
  module.def("tables_for", tables_for);
}

}  // namespace warpfold::python
