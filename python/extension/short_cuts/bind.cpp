// The table of short cuts, which repeat calls on PyTorch's tensors without Python.
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <unordered_map>

#include "dispatch.hpp"
#include "short_cuts/short_cut.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;
using objects = std::vector<nb::object>;

/// To learn a short cut takes about as long as this many calls lose without one.
constexpr int calls_before_learning = 8;
constexpr size_t max_keys = 4096;

struct entry {
  std::unique_ptr<const std::string> key;  ///< which the table views
  nb::object function;                     ///< so that no other takes its address
  int64_t calls = 0;
  std::shared_ptr<const short_cut> way;
};

/// _core.pyi describes what start_short_cuts sets. The GIL guards all of it.
struct short_cut_table {
  key_classes classes;
  tensor_library library;
  objects observers;
  nb::object forward_mode, records_gradients, has_autocast, autocast_state, learn;
  std::unordered_map<std::string_view, entry> entries;

  bool is_observed() const {
    static const nb::handle level = PyUnicode_InternFromString("_current_level");
    const auto says_so = [](nb::handle observer) { return bool(nb::bool_(observer())); };
    return std::any_of(observers.begin(), observers.end(), says_so) ||
           nb::cast<int>(forward_mode.attr(level)) >= 0;
  }

  entry& entry_for(const call_key& key, nb::handle function) {
    if (const auto found = entries.find(key.text()); found != entries.end()) return found->second;
    if (entries.size() >= max_keys) std::exchange(entries, {});
    auto text = std::make_unique<const std::string>(key.text());
    const std::string_view view = *text;
    return entries.try_emplace(view, entry{std::move(text), nb::borrow(function), 0, {}})
        .first->second;
  }
};

/// Never destroyed, since a daemon thread may be calling while the program ends.
short_cut_table& table() {
  static auto& only = *new short_cut_table;
  return only;
}

bool add_arguments(call_key& key, const nb::tuple& arguments, const nb::dict& options) {
  for (const nb::handle argument : arguments) {
    if (!key.add(argument)) return false;
  }
  if (!key.add_word(0)) return false;  // no argument starts so
  for (const auto [name, value] : options) {
    if (!key.add(name) || !key.add(value)) return false;
  }
  return key.tensor_count() != 0;
}

nb::object call_quickly(nb::handle function, const nb::tuple& arguments, const nb::dict& options,
                        int64_t state) {
  const auto long_way = [&] {
    PyObject* const returned = PyObject_Call(function.ptr(), arguments.ptr(), options.ptr());
    if (returned == nullptr) throw nb::python_error();
    return nb::steal(returned);
  };
  short_cut_table& known = table();
  if (known.is_observed()) return long_way();
  const bool has_autocast = known.has_autocast().ptr() == Py_True;
  call_key key(known.classes, known.records_gradients().ptr() == Py_True);
  if (!key.add_word(has_autocast ? nb::cast<int>(known.autocast_state()) : 0) ||
      !key.add_word(state) || !key.add_identity(function) ||
      !add_arguments(key, arguments, options)) {
    return long_way();
  }

  // Another thread may empty the table whenever Python runs, so `found` is not used after that.
  entry& found = known.entry_for(key, function);
  if (const auto way = found.way) {
    nb::object returned = way->follow(key, known.library);
    return returned.is_valid() ? returned : long_way();
  }
  const int64_t calls = ++found.calls;
  nb::object returned = long_way();
  if (calls != calls_before_learning) return returned;
  if (const nb::object way = known.learn(function, arguments, options); !way.is_none()) {
    auto kept = std::make_shared<const short_cut>(nb::cast<short_cut>(way));
    known.entry_for(key, function).way = std::move(kept);
  }
  return returned;
}

void start(const nb::kwargs& given) {
  short_cut_table& known = table();
  known.classes = {nb::cast<objects>(given["tensor_classes"]),
                   nb::cast<objects>(given["constant_classes"])};
  known.library = {given["current_gpu"], given["current_stream"], given["in_inference_mode"],
                   given["allocator"]};
  known.observers = nb::cast<objects>(given["observers"]);
  known.forward_mode = given["forward_mode"];
  known.records_gradients = given["records_gradients"];
  known.has_autocast = given["has_autocast"];
  known.autocast_state = given["autocast_state"];
  known.learn = given["learn"];
}

}  // namespace

void bind_short_cuts(nb::module_& module) {
  const auto value = nb::arg();
  const auto maybe = nb::arg().none();
  nb::class_<short_cut>(module, "ShortCut")
      .def(nb::init<recording, objects, int, dtype, nb::object, int, std::vector<size_t>,
                    nb::object>(),
           value, value, value, value, maybe, value, value, maybe);
  module.def("start_short_cuts", start);
  module.def("call_quickly", call_quickly);
  module.def("forget_short_cuts", [] { std::exchange(table().entries, {}); });
}

}  // namespace warpfold::python
