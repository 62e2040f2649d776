file(GLOB simulator_tests CONFIGURE_DEPENDS *.cpp)
together(simulator_tests)
add_test_program(sim sim_itself ${simulator_tests})
