# plait_install_licenses(<folder> <component>)
#
# Installs the terms of the libraries whose code is in plait's binaries, as Debian records them.
# libsndfile is not one: the command opens the user's own copy.
function(plait_install_licenses folder component)
  foreach(package IN ITEMS libcli11-dev libflatbuffers-dev libfmt-dev libhwy-dev libjpeg62-turbo-dev
                           libjson-c-dev libminizip-dev libpng-dev libprotozero-dev libstb-dev
                           libwebp-dev libxxhash-dev zlib1g-dev)
    find_file(PLAIT_LICENSE_${package} copyright PATHS /usr/share/doc/${package} NO_DEFAULT_PATH
              REQUIRED)
    string(REPLACE "-dev" "" name ${package})
    install(FILES ${PLAIT_LICENSE_${package}} DESTINATION ${folder} RENAME ${name}.txt
            COMPONENT ${component})
  endforeach()
  file(GLOB nanobind ${NB_DIR}-*.dist-info/licenses/LICENSE)
  install(FILES "${nanobind}" DESTINATION ${folder} RENAME nanobind.txt COMPONENT ${component})
endfunction()
