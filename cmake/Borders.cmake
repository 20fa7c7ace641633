# What each part of the tree may include. The build runs this script, and fails on an #include
# that crosses a border.
#
#   cmake -DROOT=. -P cmake/Borders.cmake
cmake_minimum_required(VERSION 3.25)

# A part is a folder, with those of its subfolders that have no row. It may include itself and
# the parts after its name; "grpc" stands for gRPC's headers.
set(common "core/base core/tensor")
set(files "client/io client/json client/formats")
set(rows
  "core/base"
  "core/digest"
  "core/pem"
  "core/tensor            core/base"
  "core/simd              core/base"
  "core/random            core/base core/simd"
  "core/stats             ${common} core/simd"
  "core/dense             core/base core/simd"
  "core/fill              ${common} core/simd core/random core/dense"
  "core/det               ${common} core/simd core/random core/dense"
  "core/check             ${common} core/random core/dense core/fill core/det"
  "core/formula           ${common} core/simd core/random core/dense core/fill core/det core/check"
  "core/plan              ${common} core/fill core/plan/values"
  "core/plan/values       ${common}"
  "server/engine          ${common} core/simd core/digest core/fill core/det core/check core/formula core/plan core/stats"
  "server                 core/base core/simd core/pem server/engine grpc"
  "client/io              core/base"
  "client/json            ${common}"
  "client/formats         ${common} client/io client/json"
  "client/cpp             ${common} client/json client/cpp/internal"
  "client/cpp/internal    ${common} client/cpp"
  "client/cpp/remote      ${common} client/cpp client/cpp/internal core/pem grpc"
  "client/cpp/in_process  ${common} client/cpp client/cpp/internal server/engine"
  "client/cpp/gtest       ${common} client/cpp client/cpp/in_process client/json core/digest"
  "client/c               ${common} core/simd server/engine client/json"
  "client/python/compiled client/c"
  "client/models          ${common} ${files} client/cpp core/digest core/plan/values"
  "client/cli             ${common} ${files} client/cpp client/cpp/in_process client/models core/simd core/digest core/stats")

foreach(row IN LISTS rows)
  separate_arguments(row)
  list(GET row 0 part)
  set("allowed_in_${part}" ${row})
endforeach()

# The nearest folder above `path` that has a row; empty if there is none.
function(part_of path result)
  while(path AND NOT DEFINED "allowed_in_${path}")
    cmake_path(GET path PARENT_PATH path)
  endwhile()
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

cmake_path(ABSOLUTE_PATH ROOT NORMALIZE)
foreach(top core server client)
  file(GLOB_RECURSE sources RELATIVE ${ROOT} ${ROOT}/${top}/*.h ${ROOT}/${top}/*.cc)
  foreach(source IN LISTS sources)
    part_of(${source} part)
    if(NOT part)
      message(SEND_ERROR "${source} is in no part: add a row to cmake/Borders.cmake")
      continue()
    endif()
    file(STRINGS ${ROOT}/${source} lines REGEX "^#include [<\"](core/|server/|client/|tests/|.*grpc)")
    foreach(line IN LISTS lines)
      string(REGEX REPLACE "^#include .([^>\"]*).*" "\\1" header "${line}")
      part_of(${header} owner)
      if(NOT owner AND header MATCHES grpc)
        set(owner grpc)
      endif()
      if(NOT owner IN_LIST "allowed_in_${part}")
        message(SEND_ERROR "${source} may not include ${header}: see cmake/Borders.cmake")
      endif()
    endforeach()
  endforeach()
endforeach()
