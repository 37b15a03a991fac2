# cmake -S examples/libtorch -B build-example -DCMAKE_PREFIX_PATH="PREFIX;TORCH"
# PREFIX is where samebits is installed, and TORCH is Python's torch.utils.cmake_prefix_path.
# With conda, add the environment's folder too, and use its compiler or link with
# -LENV/lib -Wl,-rpath,ENV/lib.
cmake_minimum_required(VERSION 3.22)
project(my_training LANGUAGES C CXX)

find_package(Torch REQUIRED)
find_package(samebits 0.1 REQUIRED)

add_executable(train train.cpp)
target_compile_features(train PRIVATE cxx_std_20)
target_link_libraries(train PRIVATE torch)
samebits_link_audit(train torch)

add_executable(portable portable.cpp)
target_compile_features(portable PRIVATE cxx_std_20)
target_link_libraries(portable PRIVATE torch)
samebits_link_portable(portable torch)
