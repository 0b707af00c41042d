find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_subdirectory(fuzz)

# The code under test is in the optimised libraries, and optimising the tests only slows their build.
add_compile_options(-O0)

# A store in memory, and the real commands over it.
file(GLOB memory_sources CONFIGURE_DEPENDS memory/*.cpp)
add_library(memory_store STATIC ${memory_sources})
target_include_directories(memory_store PUBLIC .)
target_compile_options(memory_store PRIVATE -O1)
target_link_libraries(memory_store PUBLIC store_upkeep)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE memory_store runner rapidcheck GTest::gmock_main)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)

add_library(odd_machine MODULE preload/odd_machine.cpp)
target_link_libraries(odd_machine PRIVATE project_options ${CMAKE_DL_LIBS})

# Run once for each kind of store by tests/e2e, which starts the servers.
file(GLOB contract_sources CONFIGURE_DEPENDS contract/*.cpp)
add_executable(backend_contract ${contract_sources})
target_link_libraries(backend_contract PRIVATE backend GTest::gtest_main)

# The linker swaps random_hex() for a seeded one, so that a seed replays a schedule.
set(random_hex _ZN7tonnage10random_hexB5cxx11Em)
file(GLOB simulation_sources CONFIGURE_DEPENDS simulation/*.cpp)
add_executable(simulation ${simulation_sources})
target_compile_definitions(simulation PRIVATE RANDOM_HEX_SYMBOL="${random_hex}")
# Here the test's own code is much of the work.
target_compile_options(simulation PRIVATE -O1)
target_link_options(simulation PRIVATE LINKER:--wrap=${random_hex})
target_link_libraries(simulation PRIVATE memory_store GTest::gtest_main)
add_test(NAME simulation COMMAND simulation --gtest_brief=1)
