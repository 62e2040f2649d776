# warpfold::mpi and warpfold::nccl, which add an engine's headers and library to warpfold::warpfold.
# The installed package has this file too, so each is found on the machine that uses it.

function(_warpfold_find_mpi)
  find_package(MPI QUIET COMPONENTS CXX)
  if(TARGET MPI::MPI_CXX AND NOT TARGET warpfold::mpi)
    add_library(warpfold::mpi INTERFACE IMPORTED ${ARGN})
    target_link_libraries(warpfold::mpi INTERFACE warpfold::warpfold MPI::MPI_CXX)
  endif()
endfunction()

function(_warpfold_find_nccl)
  find_package(CUDAToolkit QUIET)
  set(roots ${NCCL_ROOT} $ENV{NCCL_ROOT} ${CUDAToolkit_BIN_DIR}/..)
  find_path(WARPFOLD_NCCL_INCLUDE_DIR nccl.h HINTS ${roots} PATH_SUFFIXES include)
  # NVIDIA's wheel has only the name with a version.
  find_library(WARPFOLD_NCCL_LIBRARY NAMES nccl libnccl.so.2 NAMES_PER_DIR HINTS ${roots}
               PATH_SUFFIXES lib64 lib)
  if(CUDAToolkit_FOUND AND WARPFOLD_NCCL_INCLUDE_DIR AND WARPFOLD_NCCL_LIBRARY
     AND NOT TARGET warpfold::nccl)
    add_library(warpfold::nccl INTERFACE IMPORTED ${ARGN})
    target_include_directories(warpfold::nccl INTERFACE ${WARPFOLD_NCCL_INCLUDE_DIR})
    target_link_libraries(warpfold::nccl INTERFACE warpfold::warpfold CUDA::toolkit
                                                   ${WARPFOLD_NCCL_LIBRARY})
  endif()
endfunction()
