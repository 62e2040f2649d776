// Calls that must not compile. The comment on each case is part of the sentence that refuses it.
#include <warpfold/warpfold.hpp>
#if defined(GPU_CALL_WITHOUT_NVCC) || defined(GPU_LAUNCH_ARGUMENTS)
#include <warpfold/gpu.hpp>
#endif
#if defined(COMPLEX_TO_REAL) || defined(COMPLEX_MINIMUM)
#include <complex>
#endif

#if defined(CONTAINER_AS_OUTPUT)
#include <vector>
#endif

#if defined(__CUDACC__)
using slips_backend = wf::gpu;
#else
using slips_backend = wf::cpu;
#endif

struct first {
  template <class T>
  WF_HOST_DEVICE T operator()(const T& left, const T& /*right*/) const {
    return left;
  }
};

struct oversized {
  char bytes[257];
};

struct counted {
  counted(const counted& other);
};

struct point {
  int x, y;
};

template <class T>
T* some();

// These are the likeliest slips, so their errors must be short as well.
void call_with_slip([[maybe_unused]] slips_backend& on, [[maybe_unused]] int* x,
                    [[maybe_unused]] point* points, [[maybe_unused]] const wf::view<int>& ints,
                    [[maybe_unused]] const wf::view<point>& grid) {
#if defined(SLIP_SCAN_INIT_FIRST)  // init comes after the operator
  wf::exclusive_scan(on, x, x, 1, 0, wf::maximum{});
#elif defined(SLIP_STRUCT_INIT_FIRST)  // init comes after the operator
  wf::exclusive_scan(on, points, points, 1, point{}, first{});
#elif defined(SLIP_REDUCE_INIT_FIRST)  // init comes after the operator
  wf::reduce(on, x, x, 1, 0, first{});
#elif defined(SLIP_AXIS_INIT_FIRST)    // init comes after the operator
  wf::exclusive_scan(on, ints, ints, wf::axis{0}, 0, first{});
#elif defined(SLIP_SCAN_WITHOUT_PLUS)  // this type has no +
  wf::exclusive_scan(on, points, points, 1);
#elif defined(SLIP_SUM_WITHOUT_PLUS)   // this type has no +
  wf::reduce(on, points, points, 1, wf::by_offsets(x, 1));
#elif defined(SLIP_AXIS_WITHOUT_PLUS)  // this type has no +
  wf::inclusive_scan(on, grid, grid, wf::axis{0});
#elif defined(SLIP_WITHOUT_TIMES)      // this type has no *
  wf::inclusive_scan(on, points, points, 1, wf::multiplies{});
#elif defined(SLIP_WITHOUT_LESS)       // this type has no <
  wf::reduce(on, points, points, 1, wf::maximum{});
#elif defined(SLIP_WITHOUT_XOR)        // or a type that defines it
  wf::reduce(on, points, points, 1, wf::bit_xor{});
#elif defined(SLIP_WITHOUT_TRUTH)      // needs conversions to and from bool
  wf::reduce(on, points, points, 1, wf::logical_or{});
#endif
}

void call(wf::cpu& on, int* in, int* out) {
#if defined(INIT_WITHOUT_OPERATOR)  // init comes after the operator
  wf::exclusive_scan(on, in, out, 1, 0);
#elif defined(TOO_MANY_ARGUMENTS)             // too many arguments
  wf::inclusive_scan(on, in, out, 1, wf::plus{}, 0, 0);
#elif defined(OPTION_TWICE)                   // an option is given twice
  wf::inclusive_scan(on, in, out, 1, wf::reverse, wf::reverse);
#elif defined(EXCLUSIVE_WITHOUT_IDENTITY)     // an exclusive scan needs an init
  wf::exclusive_scan(on, in, out, 1, first{});
#elif defined(STORED_COUNT_WITHOUT_IDENTITY)  // a count from the device may be 0
  wf::reduce(on, in, out, 1, first{}, wf::valid(wf::from_device(in)));
#elif defined(TOTAL_OF_A_REDUCTION)           // wf::total is for scans
  wf::reduce(on, in, out, 1, wf::total(out));
#elif defined(TOTAL_OF_ANOTHER_TYPE)          // wf::total must point to the accumulator
  wf::inclusive_scan(on, in, out, 1, wf::total(some<long>()));
#elif defined(COUNT_NOT_AN_INTEGER)           // wf::valid takes an integer
  wf::inclusive_scan(on, in, out, 1, wf::valid(1.5));
#elif defined(NO_ACCUMULATOR)                 // name the accumulator
  wf::inclusive_scan(on, some<long>(), some<double>(), 1);
#elif defined(INPUT_WITHOUT_ITEMS)            // the input must be a pointer to items
  wf::inclusive_scan(on, some<void>(), out, 1);
#elif defined(MAP_WITHOUT_ARRAYS)             // wf::map takes a function, and then its arrays
  wf::map(first{});
#elif defined(ARG_MAX_INTO_A_NUMBER)          // give a wf::indexed<T>
  wf::reduce(on, in, out, 1, wf::arg_max{});
#elif defined(ARG_MAX_THAT_NARROWS)           // must have a T that holds every item
  wf::reduce(on, some<double>(), some<wf::indexed<float>>(), 1, wf::arg_max{});
#elif defined(ARG_MAX_WITH_A_CARRY)           // wf::arg_min and wf::arg_max take wf::indexed items
  wf::reduce(on, in, some<wf::indexed<int>>(), 1, wf::arg_max{},
             *some<wf::array_carry<wf::indexed<int>, wf::arg_max>>());
#elif defined(OUTPUT_NOT_INDEXABLE)  // the output must be a pointer or a random-access iterator
  wf::inclusive_scan(wf::sim::device{}, in, first{}, 1);
#elif defined(CONTAINER_AS_OUTPUT)   // the output is a container
  wf::inclusive_scan(on, in, std::vector<int>(1), 1);
#elif defined(CONST_OUTPUT)          // the output must point to items that can be written
  wf::inclusive_scan(on, in, some<const int>(), 1);
#elif defined(OVERSIZED_ITEM)        // larger than 256 bytes
  wf::inclusive_scan(on, some<oversized>(), some<oversized>(), 1, first{});
#elif defined(NONTRIVIAL_ITEM)       // must be trivially copyable
  wf::inclusive_scan(on, some<counted>(), some<counted>(), 1, first{});
#elif defined(BITWISE_REALS)         // a bitwise operator needs integers or bool
  wf::reduce(on, some<float>(), some<float>(), 1, wf::bit_or{});
#elif defined(COMPLEX_MINIMUM)       // complex numbers have no minimum or maximum
  wf::reduce(on, some<std::complex<float>>(), some<std::complex<float>>(), 1, wf::minimum{});
#elif defined(COMPLEX_TO_REAL)       // a complex value cannot be converted to a real type
  wf::reduce(on, some<std::complex<float>>(), some<float>(), 1);
#elif defined(OPERANDS_WITHOUT_COMMON_TYPE)     // no type holds both operands
  wf::plus{}(1L, 1.0);
#elif defined(NARROWING_INTO_FLTFLT)            // the right operand is wider than a fltflt
  *some<wf::fltflt>() *= 0.1;
#elif defined(BEYOND_A_DOUBLE_WORD)             // no double word holds every operand
  wf::dbldbl{1} + __int128{1};
#elif defined(GROUPS_CARRY_FOR_AN_ARRAY)        // those take a wf::array_carry
  wf::inclusive_scan(on, in, out, 1, *some<wf::carry<int>>());
#elif defined(ARRAY_CARRY_WITH_INIT)            // init goes to the carry's constructor
  wf::inclusive_scan(on, in, out, 1, wf::plus{}, 0, *some<wf::array_carry<int>>());
#elif defined(ARRAY_CARRY_OF_ANOTHER_OPERATOR)  // of this call's accumulator and operator
  wf::reduce(on, in, out, 1, wf::maximum{}, *some<wf::array_carry<int>>());
#elif defined(ARRAY_CARRY_THAT_IS_TEMPORARY)    // a carry must be a variable
  wf::reduce(on, in, out, 1, wf::array_carry<int>{});
#elif defined(ARRAY_CARRY_WITH_STORED_COUNT)    // wf::valid takes a count on the host
  wf::reduce(on, in, out, 1, *some<wf::array_carry<int>>(), wf::valid(wf::from_device(in)));
#elif defined(STAGING_WITHOUT_PLUS)             // this type has no +
  wf::inclusive_scan(on, some<point>(), some<point>(), 1, wf::host_staging{});
#elif defined(STAGING_WITH_INIT_FIRST)          // init comes after the operator
  wf::exclusive_scan(on, in, out, 1, 0, first{}, wf::host_staging{});
#elif defined(STAGING_BY_SEGMENTS)              // a call by segments takes no carry
  wf::reduce(on, in, out, 1, wf::host_staging{}, wf::by_offsets(in, 1));
#elif defined(STAGING_AN_ITERATOR)              // it takes pointers and not iterators
  wf::reduce(on, std::make_reverse_iterator(in), out, 1, wf::host_staging{});
#elif defined(SUMMARY_WITHOUT_CARRY)            // wf::summarize needs a wf::array_carry
  wf::summarize(on, in, 1);
#elif defined(GPU_CALL_WITHOUT_NVCC)            // must be compiled by nvcc
  wf::reduce(wf::gpu{}, in, out, 1);
#elif defined(GPU_LAUNCH_ARGUMENTS)             // the kernel takes another number of arguments
  wf::gpu{}.launch({1, 1}, some<void(int*)>(), in, out);
#else
  wf::inclusive_scan(on, in, out, 1, first{});
#endif
}

#if defined(GROUP_WIDTH_OF_SEVEN)  // a warp's width must be 1, 2, 4, 8, 16 or 32
auto group = wf::this_warp<7>();
#elif defined(GROUP_WIDTH_PAST_A_WARP)  // a warp's width must be 1, 2, 4, 8, 16 or 32
auto group = wf::this_warp<64>();
#elif defined(GROUP_UNEVEN_ROW)         // a row must be a power of two up to 32 threads
auto group = wf::this_row<48>();
#elif defined(GROUP_ROW_PAST_A_BLOCK)   // a block has from 1 to 1024 threads
auto group = wf::this_row<2048>();
#elif defined(GROUP_PARTIAL_ROW)        // a block must be a whole number of rows
auto group = wf::this_row<64, 96>();
#elif defined(GROUP_OVERSIZED_BLOCK)    // a block has from 1 to 1024 threads
auto group = wf::this_block<1025>();
#endif

void call_in_kernel(const wf::block_group<>& block, wf::carry<int>& carry, int* some_int) {
#if defined(GROUP_INIT_WITHOUT_OPERATOR)  // init comes after the operator
  wf::exclusive_scan(block, 1, 0);
#elif defined(GROUP_INIT_FIRST)             // init comes after the operator
  wf::exclusive_scan(block, 1, 0, first{});
#elif defined(GROUP_WITHOUT_PLUS)           // this type has no +
  wf::sum(block, point{});
#elif defined(GROUP_WITHOUT_IDENTITY)       // an exclusive scan needs an init
  wf::exclusive_scan(block, 1, first{});
#elif defined(GROUP_REVERSE_REDUCTION)      // wf::reverse and wf::total are for scans
  wf::sum(block, 1, wf::reverse);
#elif defined(GROUP_TOTAL_OF_ANOTHER_TYPE)  // wf::total must point to the accumulator
  wf::inclusive_scan(block, 1.0F, wf::total(some_int));
#elif defined(GROUP_LEADER_OF_A_SCAN)       // wf::leader_only is for reductions
  wf::inclusive_scan(block, 1, wf::leader_only);
#elif defined(GROUP_POLICY)                 // wf::policy is for whole arrays
  wf::sum(block, 1, wf::policy{});
#elif defined(GROUP_STORED_INIT)            // pass init itself
  wf::reduce(block, 1, wf::plus{}, wf::from_device(some_int));
#elif defined(GROUP_COUNT_NOT_AN_INTEGER)   // wf::valid takes an integer
  wf::sum(block, 1, wf::valid(1.5));
#elif defined(GROUP_OPTION_OF_REDUCE_N)     // the only option of reduce_n
  wf::reduce_n(block, 1, [](long) { return 1; }, wf::valid(1));
#elif defined(GROUP_OVERSIZED_BATCH)        // an array of 1 to 32 values
  wf::reduce_each(block, *some<int[33]>());
#elif defined(GROUP_BATCH_OF_NO_ARRAY)      // an array of 1 to 32 values
  wf::reduce_scatter(block, 1);
#elif defined(GROUP_OPTION_OF_A_BATCH)      // take no options
  wf::reduce_each(block, *some<int[2]>(), wf::leader_only);
#elif defined(GROUP_OVERSIZED_ITEM)         // larger than 256 bytes
  wf::reduce(block, *some<oversized>(), first{});
#elif defined(GROUP_NONTRIVIAL_BROADCAST)   // must be trivially copyable
  wf::broadcast(block, *some<counted>());
#elif defined(CARRY_WITH_INIT)              // init goes to the carry's constructor
  wf::reduce(block, 1, wf::plus{}, 0, carry);
#elif defined(CARRY_OF_ANOTHER_TYPE)        // of this call's accumulator and operator
  wf::sum(block, 1.0F, carry);
#elif defined(CARRY_OF_ANOTHER_OPERATOR)    // of this call's accumulator and operator
  wf::inclusive_scan(block, 1, wf::maximum{}, carry);
#elif defined(CARRY_THAT_IS_TEMPORARY)      // must be a variable and not const
  wf::sum(block, 1, wf::carry<int>{});
#elif defined(CARRY_OF_NO_LEVELS)           // a carry has from 1 to 32 levels
  wf::carry<float, wf::plus, 0> none;
#else
  wf::inclusive_scan(block, 1, carry, wf::total(some_int));
#endif
}

void call_on_segments([[maybe_unused]] wf::cpu& on, [[maybe_unused]] int* x) {
#if defined(SEGMENTS_WITH_A_TOTAL)  // segments have no one wf::total
  wf::inclusive_scan(on, x, x, 1, wf::by_keys(x), wf::total(x));
#elif defined(SEGMENTS_WITHOUT_IDENTITY)     // a reduction by offsets needs an init
  wf::reduce(on, x, x, 1, first{}, wf::by_offsets(x, 1));
#elif defined(SEGMENTS_WITH_A_STORED_COUNT)  // wf::by_offsets takes no count from the device
  wf::reduce(on, x, x, 1, wf::by_offsets(x, 1), wf::valid(wf::from_device(x)));
#elif defined(SEGMENT_COUNT_OF_A_SCAN)       // are for a reduction with wf::by_flags or wf::by_keys
  wf::inclusive_scan(on, x, x, 1, wf::by_flags(x), wf::segment_count(x));
#elif defined(SEGMENT_KEYS_BY_FLAGS)         // wf::segment_keys is for a reduction with wf::by_keys
  wf::reduce(on, x, x, 1, wf::by_flags(x), wf::segment_keys(x));
#elif defined(SEGMENT_KEYS_READ_ONLY)        // must point to items that can be written
  wf::reduce(on, x, x, 1, wf::by_keys(x), wf::segment_keys(static_cast<const int*>(x)));
#elif defined(SEGMENT_KEYS_NOT_BYTES)        // needs keys that are trivially copyable
  std::string* const keys = nullptr;
  wf::reduce(wf::sim::device{}, x, x, 1, wf::by_keys(keys), wf::segment_keys(keys));
#elif defined(OFFSETS_NOT_IN_AN_ARRAY)       // wf::by_offsets takes a pointer
  wf::reduce(on, x, x, 1, wf::by_offsets(std::reverse_iterator<int*>(x), 1));
#endif
}

void call_along_axis([[maybe_unused]] wf::cpu& on, [[maybe_unused]] const wf::view<float>& x,
                     [[maybe_unused]] const wf::view<int>& ints, [[maybe_unused]] wf::axis axis) {
#if defined(AXIS_OF_A_POINTER)  // every array is a wf::view or an mdspan
  wf::inclusive_scan(on, x.data(), x, axis);
#elif defined(AXIS_OF_A_CONTAINER)         // every array is a wf::view or an mdspan
  wf::inclusive_scan(on, std::initializer_list<float>{1, 2}, x, axis);
#elif defined(VIEW_WITHOUT_BRACES)         // extents go in braces
  wf::inclusive_scan(on, wf::view{x.data(), 4, 3}, x, axis);
#elif defined(AXIS_INIT_BEFORE_OPERATOR)   // init comes after the operator
  wf::inclusive_scan(on, x, x, axis, x);
#elif defined(AXIS_INIT_AS_A_POINTER)      // an init in memory is a view
  wf::inclusive_scan(on, x, x, axis, wf::plus{}, x.data());
#elif defined(STATE_AS_A_POINTER)          // wf::initial_state takes a number
  wf::linear_recurrence(on, x, x, x, axis, wf::initial_state(x.data()));
#elif defined(AXIS_CONST_OUTPUT)           // the output must have items that can be written
  wf::inclusive_scan(on, x, wf::view<const float>(x), axis);
#elif defined(AXIS_WITHOUT_IDENTITY)       // a segment may be empty, so this operator needs an init
  wf::reduce(on, x, x, axis, first{}, wf::by_offsets(ints.data(), 1));
#elif defined(AXIS_TOTAL_OF_ANOTHER_TYPE)  // wf::total must have the accumulator
  wf::inclusive_scan(on, x, x, axis, wf::total(ints));
#elif defined(AXIS_VALID_COUNT)            // do not apply along an axis
  wf::inclusive_scan(on, x, x, axis, wf::valid(1));
#elif defined(INDICES_OF_A_SUM)            // wf::indices goes with wf::minimum or wf::maximum
  wf::inclusive_scan(on, x, x, axis, wf::indices(ints));
#elif defined(INDICES_WITH_INIT)           // wf::indices takes no init
  wf::inclusive_scan(on, x, x, axis, wf::maximum{}, 0.0F, wf::indices(ints));
#elif defined(INDICES_WITHOUT_AXIS)        // are for calls that take views and a wf::axis
  wf::inclusive_scan(on, x.data(), x.data(), 1, wf::maximum{}, wf::indices(ints));
#elif defined(MEAN_AS_AN_INTEGER)          // takes reals, integers or bools, and gives reals
  wf::mean(on, x, ints, axis);
#elif defined(MEAN_WITH_AN_OPERATOR)       // does not take that option
  wf::mean(on, x, x, axis, wf::plus{});
#elif defined(RECURRENCE_OF_INTEGERS)      // takes real or complex numbers
  wf::linear_recurrence(on, ints, ints, ints, axis);
#elif defined(STATE_OF_ANOTHER_TYPE)       // the final state has the accumulator
  wf::linear_recurrence(on, x, x, x, axis, wf::final_state(ints));
#endif
}

void call_on_rows([[maybe_unused]] wf::cpu& on, [[maybe_unused]] const wf::view<float>& x,
                  [[maybe_unused]] const wf::view<double>& wide,
                  [[maybe_unused]] const wf::view<int>& ints) {
#if defined(ROWS_OF_INTEGERS)  // items must be half, bfloat16, float or double
  wf::softmax(on, ints, ints);
#elif defined(ROWS_OF_TWO_TYPES)         // must have one type of item
  wf::softmax(on, wide, x);
#elif defined(NORM_WITH_A_WIDER_OUTPUT)  // must have one type of item
  wf::rms_norm(on, x, wide);
#elif defined(ROWS_CONST_OUTPUT)         // the output must have items that can be written
  wf::softmax(on, x, wf::view<const float>(x));
#elif defined(RMS_NORM_WITH_A_BIAS)      // does not take that option
  wf::rms_norm(on, x, x, wf::bias(x));
#elif defined(WEIGHT_OFFSET_ALONE)       // wf::weight_offset needs a wf::weight
  wf::rms_norm(on, x, x, wf::weight_offset(1));
#elif defined(WEIGHT_OF_ANOTHER_TYPE)    // weights must have the items
  wf::rms_norm(on, x, x, wf::weight(wide));
#elif defined(TARGETS_OF_REALS)          // targets must be signed integers
  wf::token_logprobs(on, x, x, x);
#elif defined(LOSS_WITH_A_TEMPERATURE)   // does not take that option
  wf::cross_entropy(on, x, ints, x, wf::temperature(2));
#endif
}
