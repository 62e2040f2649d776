// _core.on_logits: log-probabilities and cross entropy, whole or over ranks, forward and backward.
#include "dispatch.hpp"
#include "logprobs/call.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;

[[noreturn]] void refuse_type(const char* name, dtype type, std::string_view wanted) {
  const std::string message = std::string(name) + " has dtype " +
                              std::string(all_dtypes[int(type)].name) + ", and must have " +
                              std::string(wanted);
  throw nb::type_error(message.c_str());
}

/// Python keeps a row's statistics along a last axis.
void make_statistics_items(strided& array) {
  constexpr int count = sizeof(logit_statistics<>) / sizeof(float);
  const int last = array.rank - 1;
  bool fits = last >= 0 && array.extents[last] == count;
  for (int axis = 0; fits && axis <= last && !array.is_empty(); ++axis) {
    fits = axis == last ? array.strides[axis] == 1
                        : array.extents[axis] == 1 || array.strides[axis] % count == 0;
    array.strides[axis] /= count;
  }
  if (!fits) throw std::invalid_argument("statistics are not those that the forward call gave");
  array.rank = array.stride_count = last;
  array.item_bytes *= count;
}

void read_array(typed_logits_call& call, call_arrays& arrays, int k, const nb::tuple& pair) {
  const char* const name = call.declared->arrays[k].name;
  const auto type = nb::cast<dtype>(pair[1]);
  if (k == logit_operands::logits) {
    if (type < dtype::float16 || type > dtype::float64) refuse_type(name, type, "a real one");
    call.item = type;
  } else if (k == logit_operands::targets) {
    if (type != dtype::int32 && type != dtype::int64) refuse_type(name, type, "int32 or int64");
  } else {
    const dtype wanted = call.scope_of(k) == per::item ? call.item : call.accumulator();
    if (type != wanted) refuse_type(name, type, all_dtypes[int(wanted)].name);
  }
  call.arrays[k] = arrays.read(name, pair[0], type);
  if (k == logit_operands::statistics) make_statistics_items(call.arrays[k]);
}

size_t bytes_of_summary(dtype accumulator, int first, int last, int vocabulary) {
  const vocabulary_shard shard(first, last, vocabulary);
  return accumulator == dtype::float64 ? summary_bytes<double>(shard) : summary_bytes<float>(shard);
}

struct runner {
  template <class Backend>
  status operator()(Backend& on, typed_logits_call& call) const {
    logits_job job{};
    WF_DETAIL_TRY(check_logits(on, call, job));
    return run_on_logits(on, call, job);
  }
};

void on_logits(logits_step step, nb::handle queue, const nb::dict& operands, bool is_loss,
               int64_t ignore_index, reduction reduces, bool allows_nan, int64_t first,
               int64_t vocabulary) {
  call_arrays arrays;
  typed_logits_call call(step);
  call.is_loss = is_loss;
  call.ignore_index = ignore_index;
  call.reduces = reduces;
  call.allows_nan = allows_nan;
  call.first = first;
  call.vocabulary = vocabulary;
  const auto given = [&](const char* name) { return operands.get(name, nb::none()); };
  for (int k = 0; k < call.declared->count(); ++k) {
    const operand& declared = call.declared->arrays[k];
    if (const nb::object pair = given(declared.name); !pair.is_none()) {
      read_array(call, arrays, k, nb::cast<nb::tuple>(pair));
    } else if (!declared.is_optional) {
      throw std::invalid_argument(std::string(declared.name) + " must be given");
    }
  }
  for (int k = 0; k < max_scalars; ++k) {
    const nb::object value = given(call.declared->scalars[k].name);
    if (!value.is_none()) call.scalars[k] = nb::cast<double>(value);
  }
  if (step == logits_step::summarize || step == logits_step::join) {
    const auto pair = nb::cast<nb::tuple>(given("summaries"));
    call.summaries = arrays.read("summaries", pair[0], dtype::uint8);
  }
  dispatch(arrays, queue, call, runner{});
}

}  // namespace

void bind_logprobs(nb::module_& module) {
  nb::enum_<logits_step>(module, "LogitsStep")
      .value("forward", logits_step::forward)
      .value("backward", logits_step::backward)
      .value("summarize", logits_step::summarize)
      .value("join", logits_step::join);
  nb::enum_<reduction>(module, "LossReduction")
      .value("none", reduction::none)
      .value("sum", reduction::sum)
      .value("mean", reduction::mean);
  module.def("on_logits", on_logits, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg(), nb::arg(), nb::arg());
  module.def("logits_summary_bytes", bytes_of_summary);
}

}  // namespace warpfold::python
