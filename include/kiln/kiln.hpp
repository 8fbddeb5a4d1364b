#pragma once

// All of kiln's C++ interface, but for <kiln/dlpack.hpp>.

#include <kiln/activation.hpp>
#include <kiln/architecture.hpp>
#include <kiln/buffer.hpp>
#include <kiln/embed.hpp>
#include <kiln/error.hpp>
#include <kiln/graph.hpp>
#include <kiln/handle.hpp>
#include <kiln/kernel.hpp>
#include <kiln/log.hpp>
#include <kiln/miir.hpp>
#include <kiln/operation.hpp>
#include <kiln/problem.hpp>
#include <kiln/program.hpp>
#include <kiln/settings.hpp>
#include <kiln/stream.hpp>
#include <kiln/target.hpp>
#include <kiln/tensor.hpp>
#include <kiln/tunable_kernel.hpp>
#include <kiln/tuning.hpp>
#include <kiln/tuning_policy.hpp>
