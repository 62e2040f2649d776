// warpfold's selections.
#include <memory>
#include <warpfold/select.hpp>

#include "select/family.hpp"

namespace bench::selections {
namespace {

/// `timed` takes (backend, input, output, operands).
template <class T, class Call>
void add_ours(job what, Call timed, others_lie others = others_lie::apart) {
  const auto prepare = [timed](const operands& with) -> call {
    return [timed, with, on = std::make_shared<wf::gpu>(with.stream)] {
      timed(*on, static_cast<const T*>(with.in), static_cast<T*>(with.out), with);
    };
  };
  add(what, sizeof(T), {"warpfold", "warpfold", role::ours}, prepare, others);
}

template <class T>
void add_calls(T /*item*/) {
  add_ours<T>(job::select, [](wf::gpu& on, const T* in, T* out, const operands& with) {
    wf::select(on, in, out, with.n, is_odd{}, wf::count(with.count));
  });
  add_ours<T>(job::select_flags, [](wf::gpu& on, const T* in, T* out, const operands& with) {
    wf::select(on, in, out, with.n, wf::by_flags(with.flags), wf::count(with.count));
  });
  add_ours<T>(job::partition, [](wf::gpu& on, const T* in, T* out, const operands& with) {
    wf::partition(on, in, out, static_cast<T*>(with.others), with.n, is_odd{},
                  wf::count(with.count));
  });
  add_ours<T>(
      job::partition_one_output,
      [](wf::gpu& on, const T* in, T* out, const operands& with) {
        wf::partition(on, in, out, with.n, is_odd{}, wf::count(with.count));
      },
      others_lie::after_kept);
  add_ours<T>(job::unique, [](wf::gpu& on, const T* in, T* out, const operands& with) {
    wf::unique(on, in, out, with.n, wf::count(with.count));
  });
}

const at_load added{[] { for_each_type([](auto item) { add_calls(item); }); }};

}  // namespace
}  // namespace bench::selections
