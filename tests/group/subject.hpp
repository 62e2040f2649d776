// Compares a kernel's collectives with the oracle, at any launch shape.
//
// The kernel makes a list of calls in a loop, each on fresh items, and each group takes its own
// number of rounds. The types are erased, so that a further kernel costs little more to compile
// than its calls.
#pragma once

#include <memory>
#include <optional>
#include <warpfold/group/grid_scratch.hpp>
#include <warpfold/runtime/launch_shape.hpp>

#include "support/buffer.hpp"
#include "support/random.hpp"

namespace wf_test {

/// A call is one collective, any of the options, and items(K), combined with `|`.
namespace call {

constexpr unsigned reduce = 1U << 0;
constexpr unsigned inclusive = 1U << 1;
constexpr unsigned exclusive = 1U << 2;
constexpr unsigned broadcast = 1U << 3;
constexpr unsigned reduce_n = 1U << 4;
constexpr unsigned each = 1U << 5;
constexpr unsigned scatter = 1U << 6;

constexpr unsigned init = 1U << 7;
constexpr unsigned valid = 1U << 8;
constexpr unsigned reverse = 1U << 9;
constexpr unsigned total = 1U << 10;
constexpr unsigned carry = 1U << 11;
constexpr unsigned leader = 1U << 12;
constexpr unsigned c_array = 1U << 13;  ///< and not a wf::array

/// Without this a member passes one bare item.
WF_HOST_DEVICE constexpr unsigned items(unsigned count) { return count << 16; }

WF_HOST_DEVICE constexpr bool has(unsigned call, unsigned any_of) { return (call & any_of) != 0; }
WF_HOST_DEVICE constexpr bool is_bare(unsigned call) { return call < items(1); }
WF_HOST_DEVICE constexpr int item_count(unsigned call) {
  return is_bare(call) ? 1 : int(call / items(1));
}

}  // namespace call

/// One call by one group in one round. The kernel writes no result that is unspecified.
struct group_request {
  int count;  ///< the valid items, the n of reduce_n, or the source of a broadcast
  int first_item, first_result, first_total;
};

struct group_job {
  static constexpr int max_rounds = 7;

  int members;
  const int* rounds;              ///< by group
  const group_request* requests;  ///< by group, round and call, as are the inits
  const void* inits;
  const void* items;
  void* results;
  void* totals;
  int* complaint;  ///< for an operator that watches its operands
};

/// An operator of the oracle's on its types. It keeps the values, and hands out their numbers.
class group_arithmetic {
 public:
  using value = int;
  struct sizes {
    std::size_t item, accumulator, result;
  };
  /// The items of one reduction or scan, which has a character of its own.
  struct sequence {
    std::uint64_t character;
    int length;
  };

  group_arithmetic(const sizes& of_types, bool with_identity, bool sums_floats)
      : size(of_types), has_identity(with_identity), is_float_sum(sums_floats) {}
  virtual ~group_arithmetic() = default;

  virtual value make_item(random_source& random, const sequence& in, int position, void* at) = 0;
  virtual value make_init(random_source& random, const sequence& in, void* at) = 0;
  /// What lies past the valid items.
  virtual void make_decoy(random_source& random, const sequence& in, void* at) = 0;
  virtual value join(value left, value right) = 0;
  /// No value stands for the identity.
  virtual void write_result(std::optional<value> x, void* at) const = 0;
  virtual void write_total(std::optional<value> x, void* at) const = 0;
  virtual void drop_payloads(bytes& results, bytes& totals) const = 0;
  virtual void forget_values() = 0;

  const sizes size;
  const bool has_identity, is_float_sum;
};

struct group_scope {
  enum class spanning { part_of_block, block, cluster, grid };

  spanning span;
  int members;            ///< 0 if the launch decides
  int block_threads = 0;  ///< 0 if any will do
};

struct group_subject {
  group_scope scope;
  std::vector<unsigned> calls;
  std::shared_ptr<group_arithmetic> arithmetic;
  void (*kernel)(wf::grid_scratch, group_job);
};

/// The seed decides the items, the counts, the rounds and the simulator's schedule.
testing::AssertionResult matches_oracle_at(const group_subject& subject,
                                           const wf::launch_shape& shape, std::uint64_t seed = 0);

/// At every shape of a list that suits the subject's kind of group.
testing::AssertionResult matches_oracle(const group_subject& subject);

/// At one small and awkward shape, for the slow tools of compute-sanitizer.
testing::AssertionResult matches_briefly(const group_subject& subject);

}  // namespace wf_test
