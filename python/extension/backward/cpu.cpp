// Runs a backward call on wf::cpu. Each formula is compiled once for each accumulator.
#include <warpfold/algorithm/axis/backward/spread_cpu.hpp>
#include <warpfold/algorithm/axis/backward/two_way_cpu.hpp>

#include "backward/call.hpp"
#include "cpu/items.hpp"

namespace warpfold::python {

status run(cpu& on, const typed_backward_call& call) {
  status outcome;
  with_backward_formula(call.declared->name, call.accumulator, [&](auto tag) {
    using formula = typename decltype(tag)::type;
    using acc = typename formula::accumulator;
    on_cpu::backward_formats formats;
    for (int k = 0; k < on_cpu::backward_formats::size(); ++k) {
      convert_array<acc>(formats[k], call.types[k], k == formula::out);
    }
    if constexpr (stl::is_same_v<formula, extreme_backward_formula<acc>>) {
      outcome = takes_short_indices(call)
                    ? on_cpu::spread<extreme_backward_formula<acc, int32_t>>(driver<cpu>::team(on),
                                                                             call, formats)
                    : on_cpu::spread<formula>(driver<cpu>::team(on), call, formats);
    } else if constexpr (std::is_base_of_v<spread_formula, formula>) {
      outcome = on_cpu::spread<formula>(driver<cpu>::team(on), call, formats);
    } else {
      outcome = on_cpu::go_both_ways<formula>(driver<cpu>::team(on), call, formats);
    }
  });
  return outcome;
}

}  // namespace warpfold::python
