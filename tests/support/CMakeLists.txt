# ../programs.cmake builds the rest of this folder, since every family needs it.
add_to_suite(CPU oracle_test.cpp)
