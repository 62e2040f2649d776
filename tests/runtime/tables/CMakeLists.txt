add_to_suite(CPU tuning_table_test.cpp)

# Programs of their own, since they are built with a tuning table.
_warpfold_write_tables(${CMAKE_CURRENT_BINARY_DIR}/tuning ${CMAKE_CURRENT_SOURCE_DIR}/table.json)
include_directories(${CMAKE_CURRENT_BINARY_DIR}/tuning)
add_test_program(sim sim_tuning tables_test.cpp)
as_cuda(kernels tables_test.cpp)
add_test_program(gpu gpu_tuning ${kernels})
