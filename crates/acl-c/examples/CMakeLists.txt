# Configure with -DCMAKE_PREFIX_PATH set to the prefix that acl is installed under.
cmake_minimum_required(VERSION 3.16)
project(acl_examples C CXX)

find_package(acl 0.1 CONFIG REQUIRED)

add_executable(run_model run_model.c)
target_link_libraries(run_model PRIVATE acl::acl)

add_executable(convolution convolution.cpp)
target_compile_features(convolution PRIVATE cxx_std_11)
target_link_libraries(convolution PRIVATE acl::static)

enable_testing()
add_test(NAME run_model COMMAND run_model "${CMAKE_CURRENT_SOURCE_DIR}/dense.onnx")
add_test(NAME convolution COMMAND convolution)
