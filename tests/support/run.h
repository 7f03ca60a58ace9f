// Runs a Net's inputs through the runtime and checks what comes out.
//
// Every input and output lies in a heap block of exactly its size, so AddressSanitizer sees a
// kernel that strays by one byte.
#pragma once

#include "runtime/compile.h"
#include "runtime/session.h"
#include "support/net.h"

namespace plait::test {

// Resizes the session's inputs to the net's and runs it. Throws if that changed an input.
std::vector<Tensor> run(Session& session, const Net& net, Observer* observer = nullptr);

// What is wrong with the session's outputs for the net's inputs, or "" if nothing is.
std::string faults(Session& session, const Net& net, Observer* observer = nullptr);
// The same for a fresh Program (see `compile`). An error while compiling or running is a fault too.
std::string faults(const Net& net, const Options& options = {}, const Backends& listed = {});
// Those of so many runs on each of so many threads, which have a Session each.
std::string faults_on_threads(const std::shared_ptr<const Program>& program, const Net& net,
                              int threads, int runs);

}  // namespace plait::test
