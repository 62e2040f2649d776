// wf::mpi_shards: scans and reductions of a sequence that is spread over the ranks of an MPI
// communicator.
#pragma once

#include <mpi.h>

#include <warpfold/carry.hpp>

namespace warpfold {
namespace detail {

inline status check_mpi(int code, const char* doing) {
  if (code == MPI_SUCCESS) return {};
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(code, text, &length);
  return failure(errc::communication_error, "MPI cannot %s: %s", doing, text);
}

/// Summaries pass through the host, so MPI need know nothing of CUDA.
class mpi_engine : public shard_engine {
 public:
  explicit mpi_engine(MPI_Comm communicator) : communicator_(communicator) {}

  status find_rank() {
    int has_started = 0;
    int has_ended = 0;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if (has_started == 0 || has_ended != 0) {
      return invalid_argument("a sharded call must come between MPI_Init and MPI_Finalize");
    }
    if (communicator_ == MPI_COMM_NULL)
      return invalid_argument("the communicator is MPI_COMM_NULL");
    int joins_two_groups = 0;
    WF_DETAIL_TRY(
        check_mpi(MPI_Comm_test_inter(communicator_, &joins_two_groups), "query the communicator"));
    if (joins_two_groups != 0) return invalid_argument("the communicator is an intercommunicator");
    WF_DETAIL_TRY(check_mpi(MPI_Comm_rank(communicator_, &rank), "find this rank"));
    return check_mpi(MPI_Comm_size(communicator_, &ranks), "count the ranks");
  }

  status gather(void* all, size_t bytes) const {
    return check_mpi(
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, all, int(bytes), MPI_BYTE, communicator_),
        "gather from the ranks");
  }

  template <class Backend>
  status gather_summaries(Backend& on, void* all, size_t bytes, const status& own) {
    return gather_through_host(*this, on, all, bytes, own);
  }

 private:
  MPI_Comm communicator_;
};

}  // namespace detail

/// A named option. The call is then a collective, and its items are this rank's shard of one
/// sequence, in the order of the ranks. Every rank gets the total or the result.
class WF_VERSIONED mpi_shards {
 public:
  /// Makes no MPI call. The communicator stays the caller's, and so does its error handler.
  explicit mpi_shards(MPI_Comm communicator) : state_(communicator) {}

 private:
  friend struct detail::option_access;

  detail::mpi_engine state_;
};

namespace detail {
template <>
inline constexpr option_name name_of<mpi_shards> = option_name::carry;
template <>
inline constexpr bool is_stateful<mpi_shards> = true;
}  // namespace detail

}  // namespace warpfold
