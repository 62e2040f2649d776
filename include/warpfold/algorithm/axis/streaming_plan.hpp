// Which log-sums the streaming kernel takes, and how it divides their rows.
#pragma once

#include <warpfold/algorithm/axis/lines.hpp>
#include <warpfold/algorithm/axis/streaming_kernel.hpp>

namespace warpfold::detail {

/// Returns false unless the call is a plain reduction of enough dense rows. The job has its init.
template <class Value>
bool plan_streaming(const formula_call& call, const line_set& lines, const device_traits& device,
                    streaming_job<Value>& job, launch_shape& shape) {
  constexpr int run_bytes = streaming_job<Value>::run_bytes;
  constexpr int max_warps = streaming_job<Value>::max_warps;
  constexpr int least_lanes = streaming_job<Value>::batch_steps;
  constexpr int least_steps = streaming_job<Value>::batch_steps;
  constexpr int usual_steps = 8;
  const line_array& in = lines.arrays[main_input];
  const line_array& out = lines.arrays[main_output];
  const auto item_bytes = int64_t(call.input().item_bytes);
  const int64_t rows = lines.extents[0];
  const int64_t row_bytes = lines.length * item_bytes;
  const bool is_plain = call.kind == line_kind::reduce && (item_bytes == 2 || item_bytes == 4) &&
                        !lines.has_offsets() && lines.joined.count == 0 && lines.extents[1] == 1 &&
                        !lines.has_any(operand_list<fold_operands::init, fold_operands::total>{});
  if (!is_plain || in.along != item_bytes || row_bytes <= 2 * run_bytes || rows > 1 << 30 ||
      row_bytes > max_warps * hw::warp_size * hw::warp_size * run_bytes) {
    return false;
  }

  const int runs = covering(int(row_bytes), run_bytes);
  const int64_t busy_threads = int64_t{16} * hw::warp_size * device.multiprocessors;
  int lanes = least_lanes;
  while (lanes < lesser(runs, +hw::warp_size) &&
         (lanes * lanes < runs || rows * lanes < busy_threads)) {
    lanes *= 2;
  }
  // Of two or three warps, a last one that is nearly idle would waste too much room.
  int steps = runs <= 3 * usual_steps * hw::warp_size ? lanes : usual_steps;
  const auto threads = [&] { return rows * lanes * covering(runs, lanes * steps); };
  while (lanes == hw::warp_size && steps > least_steps && threads() < busy_threads) steps /= 2;
  while (lanes * steps * max_warps < runs) steps *= 2;
  const int warps = covering(runs, lanes * steps);
  const int block_rows = warps == 1 ? 128 / lanes : 1;

  const byte_span span = span_of(call.input());
  job = {in.origin,
         out.origin,
         span.begin,
         span.end,
         in.across[0],
         out.across[0],
         rows,
         int(row_bytes),
         lanes * steps * run_bytes,
         (in.origin | uint64_t(in.across[0])) % hw::chunk_bytes == 0,
         job.init};
  shape = {unsigned((rows + block_rows - 1) / block_rows),
           {unsigned(lanes), unsigned(warps), unsigned(block_rows)}};
  // Floats do better in boxes than in a few waves of blocks, of which the last is mostly empty.
  const int64_t wave = 2 * max_warps / warps * device.multiprocessors;
  const bool ends_badly =
      warps > 1 && rows > wave && 4 * rows < 3 * ((rows + wave - 1) / wave * wave);
  if (item_bytes == 4 && ends_badly) return false;
  return threads() >= busy_threads;
}

}  // namespace warpfold::detail
