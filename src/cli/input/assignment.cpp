#include "input/assignment.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/file.h"
#include "input/npz.h"

namespace plait::cli {
namespace {

class Assignment {
 public:
  explicit Assignment(const Session& session) : session_(session), files_(session.input_count()) {
    for (size_t i = 0; i < session.input_count(); ++i) names_.push_back(session.input(i).name);
    if (const Signature* signature = session.signature()) {
      for (const auto& [name, position] : signature->inputs) names_.push_back(name);
    }
  }

  // Names and paths may both hold '=', so this looks for the longest name that the argument opens
  // with.
  std::optional<std::string> input_name(const std::string& argument) const {
    std::optional<std::string> found;
    for (const std::string& name : names_) {
      if ((!found || name.size() > found->size()) && argument.starts_with(name + "=")) found = name;
    }
    const size_t equals = argument.find('=');
    if (!found && equals != std::string::npos && access(argument.c_str(), F_OK) != 0) {
      fail(ErrorCode::invalid_argument,
           "there is no input '{}' and no file '{}'; the inputs are: {}",
           argument.substr(0, equals), argument, list_inputs(session_));
    }
    return found;
  }

  void add_named(const std::string& name, const std::string& path) {
    const size_t input = session_.find_input(name);
    if (files_[input]) fail(ErrorCode::invalid_argument, "the input '{}' is given twice", name);
    const InputFile file{path, map_file(path)};
    const std::optional<Npz> arrays = Npz::open(file);
    files_[input] = arrays ? arrays->read(array_for(input, *arrays)) : file;
  }

  void add_unnamed(const std::string& path) {
    const InputFile file{path, map_file(path)};
    const std::optional<Npz> arrays = Npz::open(file);
    if (!arrays) return unplaced_.push_back(file);
    const std::map<size_t, size_t> named = arrays_by_input(*arrays);
    for (const auto& [input, array] : named) {
      if (!files_[input]) files_[input] = arrays->read(array);
    }
    if (!named.empty()) return;
    if (!arrays->has_order()) refuse_names(*arrays);
    for (size_t i = 0; i < arrays->names().size(); ++i) unplaced_.push_back(arrays->read(i));
  }

  std::vector<std::optional<InputFile>> finish() && {
    const auto is_free = [](const std::optional<InputFile>& file) { return !file; };
    const size_t given = files_.size() - std::ranges::count_if(files_, is_free) + unplaced_.size();
    if (given > files_.size()) {
      fail(ErrorCode::invalid_argument, "too many inputs: got {}, expected {}: {}", given,
           files_.size(), list_inputs(session_));
    }
    for (InputFile& file : unplaced_) *std::ranges::find_if(files_, is_free) = std::move(file);
    return std::move(files_);
  }

 private:
  std::map<size_t, size_t> arrays_by_input(const Npz& arrays) const {
    std::map<size_t, size_t> found;
    for (size_t i = 0; i < arrays.names().size(); ++i) {
      const std::string& name = arrays.names()[i];
      if (std::ranges::count(names_, name) > 0) found[session_.find_input(name)] = i;
    }
    return found;
  }

  size_t array_for(size_t input, const Npz& arrays) const {
    if (arrays.names().size() == 1) return 0;
    const std::map<size_t, size_t> named = arrays_by_input(arrays);
    if (!named.contains(input)) refuse_names(arrays);
    return named.at(input);
  }

  [[noreturn]] void refuse_names(const Npz& arrays) const {
    fail(ErrorCode::invalid_argument,
         "'{}' is an .npz file with the arrays {}; name them after the inputs, which are: {}",
         arrays.path(), join(arrays.names()), list_inputs(session_));
  }

  const Session& session_;
  std::vector<std::string> names_;  // the inputs' own, and the signature's for them
  std::vector<std::optional<InputFile>> files_;
  std::vector<InputFile> unplaced_;
};

}  // namespace

std::vector<std::optional<InputFile>> assign_files(const Session& session,
                                                   const std::vector<std::string>& arguments) {
  Assignment assignment(session);
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    if (const std::optional<std::string> name = assignment.input_name(argument)) {
      assignment.add_named(*name, argument.substr(name->size() + 1));
    } else {
      unnamed.push_back(argument);
    }
  }
  for (const std::string& path : unnamed) assignment.add_unnamed(path);
  return std::move(assignment).finish();
}

std::string list_inputs(const Session& session) {
  std::vector<std::string> inputs;
  for (size_t i = 0; i < session.input_count(); ++i) {
    inputs.push_back(format("'{}' {}", session.input(i).name, session.input(i)));
  }
  return inputs.empty() ? "none" : join(inputs);
}

}  // namespace plait::cli
