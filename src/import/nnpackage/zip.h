// A package in a zip archive, which is read in memory and never unpacked to disk.
#pragma once

#include "import/nnpackage/files.h"

namespace plait::nnpackage {

bool starts_as_zip(const SharedBytes& bytes);

// The package is at the archive's root or in one of its top folders. Throws if there is none.
std::unique_ptr<Files> open_zip(const SharedBytes& bytes);

}  // namespace plait::nnpackage
