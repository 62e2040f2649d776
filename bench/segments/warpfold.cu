// warpfold's calls on segments.
#include <memory>
#include <warpfold/segments.hpp>

#include "segments/family.hpp"

namespace bench::segments {
namespace {

template <class Call>
void add_ours(job what, marked_by marking, Call timed) {
  add(what, marking, {"warpfold", "warpfold", role::ours}, [timed](const operands& with) -> call {
    return [timed, with, on = std::make_shared<wf::gpu>(with.stream)] { timed(*on, with); };
  });
}

const at_load added{[] {
  add_ours(job::scan, marked_by::offsets, [](wf::gpu& on, const operands& with) {
    wf::inclusive_scan(on, with.in, with.out, with.n, wf::by_offsets(with.offsets, with.segments));
  });
  add_ours(job::scan, marked_by::flags, [](wf::gpu& on, const operands& with) {
    wf::inclusive_scan(on, with.in, with.out, with.n, wf::by_flags(with.flags));
  });
  add_ours(job::scan, marked_by::keys, [](wf::gpu& on, const operands& with) {
    wf::inclusive_scan(on, with.in, with.out, with.n, wf::by_keys(with.keys));
  });
  add_ours(job::reduce, marked_by::offsets, [](wf::gpu& on, const operands& with) {
    wf::reduce(on, with.in, with.out, with.n, wf::by_offsets(with.offsets, with.segments));
  });
  add_ours(job::reduce, marked_by::flags, [](wf::gpu& on, const operands& with) {
    wf::reduce(on, with.in, with.out, with.n, wf::by_flags(with.flags),
               wf::segment_count(with.count));
  });
  add_ours(job::reduce, marked_by::keys, [](wf::gpu& on, const operands& with) {
    wf::reduce(on, with.in, with.out, with.n, wf::by_keys(with.keys), wf::segment_count(with.count),
               wf::segment_keys(with.first_keys));
  });
}};

}  // namespace
}  // namespace bench::segments
