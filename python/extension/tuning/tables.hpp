// The tuning tables that Python has loaded.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>
#include <warpfold/runtime/tables/built_in_tables.hpp>

namespace warpfold::python {

class loaded_tables {
 public:
  /// Without the shipped tables, a call that these do not catch gets the planners' own rules.
  explicit loaded_tables(bool keeps_shipped) : keeps_shipped_(keeps_shipped) {}
  loaded_tables(const loaded_tables&) = delete;
  loaded_tables& operator=(const loaded_tables&) = delete;
  ~loaded_tables() = default;

  /// `entries` are in rising rank of their class.
  void add(std::string gpu_name, const detail::device_traits& gpu,
           std::vector<detail::table_entry> entries);

  /// Points `device` into this object.
  void offer_to(detail::device_traits& device) const {
    detail::choose_tables(device, {tables_.data(), tables_.size()},
                          keeps_shipped_ ? detail::shipped_tables : decltype(detail::own_tables){});
  }

 private:
  bool keeps_shipped_;
  std::deque<std::string> names_;
  std::deque<std::vector<detail::table_entry>> entries_;
  std::vector<detail::tuning_table> tables_;
};

/// Null if there are none. The first call needs the GIL, and has Python read WARPFOLD_TUNING.
std::shared_ptr<const loaded_tables> tables_in_use();

}  // namespace warpfold::python
