# The warnings and sanitizers of the project's own targets. Neither reaches a user's.

add_library(warpfold_warnings INTERFACE)
target_compile_options(warpfold_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Werror>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-Xcompiler=-Wall,-Wextra,-Wshadow,-Werror>")

set(sanitizer_flags -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all
                    -fno-omit-frame-pointer)
if(WARPFOLD_SANITIZE)
  foreach(flag IN LISTS sanitizer_flags)
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:${flag}>
                        $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${flag}>)
    add_link_options($<HOST_LINK:${flag}>)
  endforeach()
endif()
