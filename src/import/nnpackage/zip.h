// The files of a package that is a zip archive.
#pragma once

#include "import/nnpackage/files.h"

namespace plait::nnpackage {

bool starts_as_zip(const SharedBytes& bytes);

// The package is at the archive's root or in one of its top folders. Throws if there is none.
std::unique_ptr<Files> open_zip(const SharedBytes& bytes);

// Any files, in an archive at the end of other data. Null if there is no archive.
std::unique_ptr<Files> open_appended_zip(const SharedBytes& bytes);

}  // namespace plait::nnpackage
