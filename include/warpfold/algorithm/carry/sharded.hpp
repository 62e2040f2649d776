// A call over the shards of several ranks: agree, summarize, gather the summaries, merge, scan.
#pragma once

#include <exception>
#include <warpfold/algorithm/carry/agreement.hpp>
#include <warpfold/algorithm/carry/stretch.hpp>

namespace warpfold::detail {

/// What an engine keeps between calls. It also has
///   template <class Backend> static constexpr bool serves
///   status gather_summaries(on, at, all, bytes, own)
/// which does as rank_link::gather for `all` in the backend's memory, after the backend's work so
/// far. `own` says whether this rank has a summary.
class shard_engine : public rank_link {
 public:
  virtual status check_device(int /*device*/) const { return {}; }

  /// Comes before a download, for an engine whose own work may keep the backend busy for ever.
  template <class Backend>
  status wait_for(Backend& /*on*/) {
    return {};
  }

  owned_memory summaries;  ///< one for each rank, and then the merged one
};

/// gather_summaries for an engine that moves only the host's memory. A rank that has no summary
/// sends its error's code in place of the first index, negated.
template <class Backend>
status gather_through_host(rank_link& link, Backend& on, const shard_places& at, void* all,
                           size_t bytes, status own) {
  std::vector<char> gathered(size_t(at.ranks) * bytes);
  const size_t offset = size_t(at.rank) * bytes;
  if (own.ok()) {
    own = memory_of<Backend>::download(on, &gathered[offset], static_cast<char*>(all) + offset,
                                       bytes);
  }
  int64_t first = -int64_t(own.code());
  if (!own.ok()) std::memcpy(&gathered[offset], &first, sizeof first);
  WF_DETAIL_TRY(link.gather(gathered.data(), bytes));
  for (int rank = 0; rank < at.ranks; ++rank) {
    std::memcpy(&first, &gathered[size_t(rank) * bytes], sizeof first);
    if (first < 0) return share_failure(link, at, rank, errc(-first), own);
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

/// Tells the kinds of init apart, and those values whose bytes are all that they hold.
template <class Math, class Init>
term init_term(const Init& init) {
  using acc = typename Math::accumulator;
  if constexpr (is_stored<Init>) {
    return term("one in memory");
  } else {
    term given(init.is_empty ? "none" : "a value");
    if constexpr (!hw::device_pass &&
                  (Math::is_plain || std::has_unique_object_representations_v<acc>)) {
      const acc start = Math::template result<acc>(init.folded);
      given.fingerprint = hash_of(&start, sizeof start, given.fingerprint);
    }
    return given;
  }
}

/// For the values that init_term cannot tell apart. One in memory is read after the backend's
/// earlier work.
template <class Math, class Backend, class T>
status print_init(Backend& on, const stored<T>& init, value_print& print) {
  alignas(T) bytes_of<T> copy{};
  WF_DETAIL_TRY(memory_of<Backend>::download(on, &copy, init.at, sizeof copy));
  const T& value = *reinterpret_cast<const T*>(&copy);
  if constexpr (!hw::device_pass && Math::is_plain && is_number<T>) {
    print = print_of(Math::template result<typename Math::accumulator>(Math::lift(value)));
  } else {
    print = print_of(value);
  }
  return {};
}

template <class Math, class Backend, class Value>
status print_init(Backend& /*on*/, const prefix<Value>& init, value_print& print) {
  if constexpr (!Math::is_plain) {
    if (!init.is_empty) print = print_of(init.folded);
  }
  return {};
}

template <fold_kind Kind, class Op, class Backend, class Engine, class Stretch>
status agree_on(Backend& on, Engine& link, status checked, const Stretch& call, shard_places& at) {
  using sequence = typename Stretch::sequence_type;  // nvcc 12.4 garbles a decltype here
  using written =
      stl::conditional_t<Stretch::is_scan, decltype(call.out), decltype(call.ending.at)>;
  static const term kind(Kind == fold_kind::reduce           ? "reduce"
                         : Kind == fold_kind::inclusive_scan ? "inclusive_scan"
                                                             : "exclusive_scan");
  static const term direction(sequence::is_reverse ? "reverse" : "forward");
  using math = typename sequence::math_type;
  const term init = init_term<math>(call.items.init);
  value_print start;
  if (checked.ok()) {
    if constexpr (is_stored<decltype(call.items.init)>) WF_DETAIL_TRY(link.wait_for(on));
    checked = print_init<math>(on, call.items.init, start);
  }
  const call_terms terms{{&kind, &direction, &type_term<value_of<typename sequence::input_type>>(),
                          &type_term<value_of<written>>(),
                          &type_term<typename Stretch::accumulator>(), &operator_term<Op>(),
                          &init}};
  return agree(link, checked, terms, start, call.items.capacity, sequence::is_reverse, at);
}

template <class Backend, class Stretch>
status prepare_shard(Backend& on, shard_engine& engine, const Stretch& call, int ranks) {
  WF_DETAIL_TRY(call.check(on));
  WF_DETAIL_TRY(
      engine.summaries.reserve(on, size_t(ranks + 1) * sizeof(summary<typename Stretch::value>)));
  WF_DETAIL_TRY(engine.check_device(engine.summaries.device()));
  WF_DETAIL_TRY(call.without_results().prepare(on));
  return Stretch::is_scan ? call.prepare(on) : status{};
}

/// After the gather. Merges the summaries before this rank's, scans from there, and merges the rest
/// for a total. A reduction merges them all.
template <class Backend, class Stretch, class Value>
status finish_shard(Backend& on, const Stretch& call, const shard_places& at, summary<Value>* all) {
  constexpr bool is_reverse = decltype(call.items)::is_reverse;
  const auto in_turn = [&](int first, int count, int64_t end) {
    const int rank = count == 0 ? 0 : is_reverse ? at.ranks - 1 - first : first;
    return summary_list<Value>{all + rank, count, is_reverse ? -1 : 1, end};
  };
  int64_t reached = 0;
  const running_summary<Value> merged{all + at.ranks, 0, reached};
  int taken = 0;
  if constexpr (Stretch::is_scan) {
    const decltype(call.ending) nothing{nullptr, false, false};
    taken = is_reverse ? at.ranks - 1 - at.rank : at.rank;
    WF_DETAIL_TRY(run_merge(on, merged, in_turn(0, taken, at.begin), call.items, nothing));
    WF_DETAIL_TRY(call.run(on, merged, nothing));
    ++taken;
  }
  if (!call.ending.is_wanted) return {};
  return call.with_ending(on, [&](const auto& ending) {
    return run_merge(on, merged, in_turn(taken, at.ranks - taken, at.length), call.items, ending);
  });
}

/// `checked` is the outcome of the checks so far. No failure leaves before the ranks have agreed,
/// or the others would wait for ever.
template <fold_kind Kind, class Op, class Backend, class Engine, class Stretch>
status run_sharded(Backend& on, Engine& engine, const Stretch& call, status checked) {
  using value = typename Stretch::value;
  static_assert(Engine::template serves<Backend>,
                "warpfold: wf::nccl_shards is for calls on wf::gpu");
  shard_places at;
  WF_DETAIL_TRY(engine.find_place(at.rank, at.ranks));
  if (checked.ok()) checked = prepare_shard(on, engine, call, at.ranks);
  WF_DETAIL_TRY((agree_on<Kind, Op>(on, engine, checked, call, at)));

  auto* const all = engine.summaries.template as<summary<value>>();
  const auto own = call.without_results();
  int64_t reached = at.begin;
  std::exception_ptr caught;
  const status summarized =
      catching(caught, [&] { return own.run(on, {all + at.rank, at.begin, reached}, own.ending); });
  const status gathered = engine.gather_summaries(on, at, all, sizeof *all, summarized);
  if (caught) std::rethrow_exception(caught);
  WF_DETAIL_TRY(gathered);
  WF_DETAIL_TRY(check_has_start(call, false, 0, at.length));
  return finish_shard(on, call, at, all);
}

}  // namespace warpfold::detail
