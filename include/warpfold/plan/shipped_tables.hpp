// Generated from tuning tables by cmake/tuning_header.py. Edit those, not this.
#pragma once

#include <warpfold/plan/tuning_table.hpp>

namespace warpfold::detail {

// clang-format off
inline constexpr table_entry shipped_entries_0[] = {
  {{tuned_kernel::axis, tuned_operation::cumsum, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {5, 8}, {1, 8, tile_claim::block_index, 0, scan_schedule::automatic, -1}, {}},
  {{tuned_kernel::axis, tuned_operation::cumsum, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {9, 16}, {2, -1, tile_claim::block_index, 0, scan_schedule::automatic, -1}, {}},
  {{tuned_kernel::axis, tuned_operation::cumsum, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {17, 32}, {2, -1, tile_claim::block_index, -1, scan_schedule::automatic, -1}, {}},
  {{tuned_kernel::axis, tuned_operation::cumsum, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {2049, 4096}, {4, -1, tile_claim::block_index, -1, scan_schedule::automatic, -1}, {}},
  {{tuned_kernel::axis, tuned_operation::cumsum, tuned_type::float32, tuned_layout::aligned}, {16777216}, {3, 4}, {1, 16, tile_claim::block_index, 1048576, scan_schedule::automatic, -1}, {}},
  {{tuned_kernel::axis, tuned_operation::cumsum, tuned_type::float32, tuned_layout::aligned}, {16777216}, {5, 8}, {4, 8, tile_claim::block_index, 2097152, scan_schedule::automatic, -1}, {}},
  {{tuned_kernel::axis, tuned_operation::cumsum, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {17, 32}, {1, 8, tile_claim::block_index, 1048576, scan_schedule::automatic, -1}, {}},
  {{tuned_kernel::axis, tuned_operation::cumsum, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {33, 64}, {1, 8, tile_claim::block_index, 1048576, scan_schedule::automatic, -1}, {}},
  {{tuned_kernel::axis, tuned_operation::cumsum, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {65, 128}, {1, -1, tile_claim::block_index, 2097152, scan_schedule::automatic, -1}, {}},
  {{tuned_kernel::axis, tuned_operation::cumsum, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {1025, 2048}, {4, -1, tile_claim::block_index, -1, scan_schedule::automatic, -1}, {}},
  {{tuned_kernel::axis, tuned_operation::cumsum, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {2049, 4096}, {4, 8, tile_claim::block_index, 2097152, scan_schedule::automatic, -1}, {}},
  {{tuned_kernel::axis, tuned_operation::sum, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {5, 8}, {1, -1, tile_claim::block_index, -1, scan_schedule::automatic, -1}, {}},
  {{tuned_kernel::rows, tuned_operation::rms_norm, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {129, 256}, {}, {1, -1, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::rms_norm, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {4097, 8192}, {}, {-1, 128, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::rms_norm, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {8193, 16384}, {}, {-1, 256, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::rms_norm, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {16385, 32768}, {}, {-1, 512, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::rms_norm, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {65, 128}, {}, {-1, -1, -1, -1, -1, -1, 0, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::rms_norm, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {129, 256}, {}, {-1, -1, -1, 1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::rms_norm, tuned_type::float32, tuned_layout::aligned}, {16777216}, {65, 128}, {}, {1, -1, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::rms_norm, tuned_type::float32, tuned_layout::aligned}, {16777216}, {2049, 4096}, {}, {-1, 128, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::rms_norm, tuned_type::float32, tuned_layout::aligned}, {16777216}, {4097, 8192}, {}, {-1, 128, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::rms_norm, tuned_type::float32, tuned_layout::aligned}, {16777216}, {8193, 16384}, {}, {-1, 512, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::layer_norm, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {257, 512}, {}, {-1, -1, -1, -1, -1, -1, -1, 0, 0}},
  {{tuned_kernel::rows, tuned_operation::layer_norm, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {513, 1024}, {}, {-1, -1, -1, -1, -1, -1, -1, 0, -1}},
  {{tuned_kernel::rows, tuned_operation::layer_norm, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {2049, 4096}, {}, {-1, -1, -1, -1, -1, -1, -1, 0, -1}},
  {{tuned_kernel::rows, tuned_operation::layer_norm, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {2049, 4096}, {}, {4, -1, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::layer_norm, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {4097, 8192}, {}, {2, -1, 256, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::layer_norm, tuned_type::float32, tuned_layout::aligned}, {16777216}, {65, 128}, {}, {1, -1, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::layer_norm, tuned_type::float32, tuned_layout::aligned}, {16777216}, {257, 512}, {}, {-1, -1, -1, -1, -1, -1, -1, 0, -1}},
  {{tuned_kernel::rows, tuned_operation::layer_norm, tuned_type::float32, tuned_layout::aligned}, {16777216}, {1025, 2048}, {}, {-1, -1, -1, -1, -1, -1, -1, 0, -1}},
  {{tuned_kernel::rows, tuned_operation::layer_norm, tuned_type::float32, tuned_layout::aligned}, {16777216}, {8193, 16384}, {}, {-1, 512, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::layer_norm, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {1025, 2048}, {}, {-1, -1, -1, -1, -1, -1, -1, 1, -1}},
  {{tuned_kernel::rows, tuned_operation::layer_norm, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {2049, 4096}, {}, {-1, 1024, 256, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {129, 256}, {}, {1, -1, 128, 1, -1, -1, -1, -1, 0}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {16385, 32768}, {}, {-1, 512, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {65, 128}, {}, {-1, -1, -1, -1, -1, -1, 0, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {129, 256}, {}, {2, -1, -1, 1, -1, -1, 0, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {513, 1024}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {1025, 2048}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {2049, 4096}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {4097, 8192}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {8193, 16384}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {16385, 32768}, {}, {-1, 4096, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {32769, 65536}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {65537, 131072}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::float32, tuned_layout::aligned}, {16777216}, {65, 128}, {}, {1, -1, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::float32, tuned_layout::aligned}, {16777216}, {129, 256}, {}, {1, -1, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {65, 128}, {}, {4, -1, 64, 1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {129, 256}, {}, {2, -1, 256, 1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {257, 512}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {513, 1024}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {1025, 2048}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {2049, 4096}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {4097, 8192}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {8193, 16384}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {16385, 32768}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {32769, 65536}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::softmax, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {65537, 131072}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::rms_norm_backward, tuned_type::bfloat16, tuned_layout::aligned}, {33554432}, {2049, 4096}, {}, {1, 128, -1, 8, -1, -1, 0, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::rms_norm_backward, tuned_type::bfloat16, tuned_layout::unaligned}, {33554432}, {32769, 65536}, {}, {-1, -1, -1, -1, -1, -1, 8388608, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::rms_norm_backward, tuned_type::float32, tuned_layout::aligned}, {16777216}, {1025, 2048}, {}, {-1, 128, -1, -1, -1, -1, -1, -1, -1}},
  {{tuned_kernel::rows, tuned_operation::rms_norm_backward, tuned_type::float32, tuned_layout::unaligned}, {16777216}, {65, 128}, {}, {-1, -1, 64, -1, -1, -1, -1, -1, -1}},
};
inline constexpr tuning_table shipped_table_array[] = {
  {"NVIDIA H100 80GB HBM3", 90, 132, 5120, {shipped_entries_0, 62}},
};
inline constexpr constant_list<tuning_table> shipped_tables{shipped_table_array, 1};
// clang-format on

}  // namespace warpfold::detail
