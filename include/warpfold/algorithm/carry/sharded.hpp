// A call over the shards of several ranks: agree, summarize, gather the summaries, merge, scan.
#pragma once

#include <exception>
#include <warpfold/algorithm/carry/agreement.hpp>
#include <warpfold/algorithm/carry/call.hpp>

namespace warpfold::detail {

/// gather_summaries for an engine that moves only the host's memory. A rank that has no summary
/// sends its error's code in place of the first index, negated.
template <class Engine, class Backend>
status gather_through_host(Engine& engine, Backend& on, void* all, size_t bytes, status own) {
  std::vector<char> gathered(size_t(engine.ranks) * bytes);
  const size_t offset = size_t(engine.rank) * bytes;
  if (own.ok()) {
    own = memory_of<Backend>::download(on, &gathered[offset], static_cast<char*>(all) + offset,
                                       bytes);
  }
  int64_t first = -int64_t(own.code());
  if (!own.ok()) std::memcpy(&gathered[offset], &first, sizeof first);
  WF_DETAIL_TRY(engine.gather(gathered.data(), bytes));
  for (int rank = 0; rank < engine.ranks; ++rank) {
    std::memcpy(&first, &gathered[size_t(rank) * bytes], sizeof first);
    if (first < 0) return share_failure(engine, rank, errc(-first), own);
  }
  return memory_of<Backend>::upload(on, all, gathered.data(), gathered.size());
}

/// Keeps an exception of the caller's operator until the other ranks have heard of it.
template <class Work>
status catching([[maybe_unused]] std::exception_ptr& caught, const Work& work) {
#if defined(__cpp_exceptions)
  try {
    return work();
  } catch (...) {
    caught = std::current_exception();
    return {errc::communication_error, "the operator or an iterator threw an exception"};
  }
#else
  return work();
#endif
}

/// Of the value as the call will use it, so that 1 and 1.0 are one init. One in memory is read
/// after the backend's earlier work.
template <class Math, class Backend, class Init>
status fingerprint_init([[maybe_unused]] Backend& on, const Init& init, value_fingerprint& found) {
  using acc = typename Math::accumulator;
  if constexpr (is_stored<Init>) {
    using given = typename init_type<Init>::type;
    alignas(given) bytes_of<given> copy{};
    WF_DETAIL_TRY(memory_of<Backend>::download(on, &copy, init.at, sizeof copy));
    const given& value = *reinterpret_cast<const given*>(&copy);
    if constexpr (!hw::device_pass && Math::is_plain && is_number<given>) {
      found = fingerprint_of(Math::template result<acc>(Math::lift(value)));
    } else {
      found = fingerprint_of(value);
    }
  } else if constexpr (!hw::device_pass) {
    if (!init.is_empty) found = fingerprint_of(Math::template result<acc>(init.folded));
  }
  return {};
}

template <class Op, class Backend, class Engine, class Call>
status agree_on(Backend& on, Engine& engine, status checked, const Call& call, shard_place& at) {
  using sequence = typename Call::sequence_type;  // nvcc 12.4 garbles a decltype here
  using written = stl::conditional_t<Call::is_scan, decltype(call.out), decltype(call.ending.at)>;
  constexpr const char* kinds[] = {"inclusive_scan", "exclusive_scan", "reduce"};
  static const label fixed[] = {label(kinds[int(Call::kind)]),
                                label(sequence::is_reverse ? "reverse" : "forward"),
                                type_label<value_of<typename sequence::input_type>>(),
                                type_label<value_of<written>>(),
                                type_label<typename Call::accumulator>(),
                                operator_label<Op>()};
  const char* kind_of_init = "one in memory";
  if constexpr (is_stored<decltype(call.items.init)>) {
    if (checked.ok()) WF_DETAIL_TRY(engine.wait_for(on));
  } else {
    kind_of_init = call.items.init.is_empty ? "none" : "a value";
  }
  const label init(kind_of_init);
  signature own{{fixed, fixed + 1, fixed + 2, fixed + 3, fixed + 4, fixed + 5, &init}, {}};
  if (checked.ok()) {
    checked = fingerprint_init<typename sequence::math_type>(on, call.items.init, own.init);
  }
  return agree(engine, checked, own, call.items.capacity, sequence::is_reverse, at);
}

template <class Backend, class Engine, class Call>
status prepare_shard(Backend& on, Engine& engine, const Call& call) {
  constexpr size_t each = sizeof(summary<typename Call::value>);
  WF_DETAIL_TRY(call.check(on));
  WF_DETAIL_TRY(engine.summaries.reserve(on, size_t(engine.ranks + 1) * each));
  WF_DETAIL_TRY(engine.check_device(engine.summaries.device()));
  WF_DETAIL_TRY(call.without_results().prepare(on));
  return Call::is_scan ? call.prepare(on) : status{};
}

/// After the gather. Merges the summaries before this rank's, scans from there, and merges the rest
/// for a total. A reduction merges them all.
template <class Backend, class Call>
status finish_shard(Backend& on, const shard_engine& engine, const Call& call,
                    const shard_place& at) {
  using value = typename Call::value;
  auto* const all = engine.summaries.as<summary<value>>();
  constexpr bool is_reverse = decltype(call.items)::is_reverse;
  const auto in_turn = [&](int first, int count, int64_t end) {
    const int rank = count == 0 ? 0 : is_reverse ? engine.ranks - 1 - first : first;
    return summary_list<value>{all + rank, count, is_reverse ? -1 : 1, end};
  };
  int64_t reached = 0;
  const running_summary<value> merged{all + engine.ranks, 0, reached};
  int taken = 0;
  if constexpr (Call::is_scan) {
    const decltype(call.ending) nothing{nullptr, false, false};
    taken = is_reverse ? engine.ranks - 1 - engine.rank : engine.rank;
    WF_DETAIL_TRY(run_merge(on, merged, in_turn(0, taken, at.begin), call.items, nothing));
    WF_DETAIL_TRY(call.run(on, merged, nothing));
    ++taken;
  }
  if (!call.ending.is_wanted) return {};
  return call.with_ending(on, [&](const auto& ending) {
    return run_merge(on, merged, in_turn(taken, engine.ranks - taken, at.length), call.items,
                     ending);
  });
}

/// `checked` is the outcome of the checks so far. No failure leaves before the ranks have agreed,
/// or the others would wait for ever.
template <class Op, class Backend, class Engine, class Call>
status run_sharded(Backend& on, Engine& engine, const Call& call, status checked) {
  static_assert(Engine::template serves<Backend>,
                "warpfold: wf::nccl_shards is for calls on wf::gpu");
  WF_DETAIL_TRY(engine.find_rank());
  if (checked.ok()) checked = prepare_shard(on, engine, call);
  shard_place at;
  WF_DETAIL_TRY(agree_on<Op>(on, engine, checked, call, at));

  auto* const all = engine.summaries.template as<summary<typename Call::value>>();
  const auto own = call.without_results();
  int64_t reached = at.begin;
  std::exception_ptr caught;
  const status summarized = catching(
      caught, [&] { return own.run(on, {all + engine.rank, at.begin, reached}, own.ending); });
  const status gathered = engine.gather_summaries(on, all, sizeof *all, summarized);
  if (caught) std::rethrow_exception(caught);
  WF_DETAIL_TRY(gathered);
  WF_DETAIL_TRY(call.check_has_start(0, at.length));
  return finish_shard(on, engine, call, at);
}

}  // namespace warpfold::detail
