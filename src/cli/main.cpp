// The command line. Each command's work is in a file of its own, which knows nothing of flags.

#include "cache_commands.hpp"
#include "compile_command.hpp"
#include "info_command.hpp"
#include "inspect_command.hpp"
#include "lower_command.hpp"
#include "pack_command.hpp"
#include "run_command.hpp"
#include "support/fail.hpp"
#include "support/settings.hpp"
#include "support/text.hpp"
#include "target_commands.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <iostream>

namespace kiln::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadInput = 2;

Settings UserSettings() { return WithEnvironment({}); }

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "kiln " KILN_VERSION);
    app_.add_flag("--json", wants_json_, "Print JSON");
    app_.require_subcommand(0, 1);
    Add(app_, "info", "Show devices, compilers and caches, and why any is unavailable",
        [] { return DescribeMachine(UserSettings()); });
    AddTarget();
    AddArch();
    AddCompile();
    AddInspect();
    AddLower();
    AddRun();
    AddPack();
    AddCache();
  }

  int Run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
      if (!command_) Fail(Status::InvalidArgument, "name a command\n{}", app_.help());
      const Report report = command_();
      Print(report);
      if (!std::cout.flush()) Fail(Status::IoFailed, "cannot write to standard output");
      if (report.failed) return kFailure;
      return report.met_bad_input ? kBadInput : 0;
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      wants_json_ = std::count(argv, argv + argc, std::string_view("--json")) != 0;
      return PrintError({Status::InvalidArgument, error.what() + std::string("; try --help")});
    } catch (const Error& error) {
      return PrintError(error);
    } catch (const std::exception& error) {
      return PrintError({Status::Internal, error.what()});
    }
  }

 private:
  CLI::App& AddGroup(CLI::App& parent, const char* name, const char* description) {
    CLI::App& group = *parent.add_subcommand(name, description);
    group.add_flag("--json", wants_json_, "Print JSON");
    return group;
  }

  CLI::App& Add(CLI::App& parent, const char* name, const char* description,
                const std::function<Report()>& command) {
    return *AddGroup(parent, name, description).callback([this, command] { command_ = command; });
  }

  void AddTarget() {
    // TVM's older form has spaces and dashes, and is often pasted without quotes.
    CLI::App& command = Add(app_, "target", "Print a target in its canonical form", [this] {
      TargetContext context = MachineContext();
      context.runtime_version = runtime_version_;
      std::vector<std::string> words = app_.remaining(true);
      words.insert(words.begin(), name_);
      return DescribeTarget(Join(words, " "), context);
    });
    command.allow_extras();
    command.add_option("spec", name_, "Such as gfx942:xnack-, sm_90a, host or TVM's JSON")
        ->required();
    command.add_option("--runtime-version", runtime_version_, "HIP's, such as 603 for 6.3");
  }

  void AddArch() {
    CLI::App& arch = AddGroup(app_, "arch", "Work with architecture definitions");
    Add(arch, "list", "List the definitions", ListArchitectures);
    Add(arch, "show", "Print one definition", [this] { return ShowArchitecture(name_); })
        .add_option("name", name_, "Such as gfx942")
        ->required();
    CLI::App& convert = Add(arch, "convert", "Convert between YAML and msgpack",
                            [this] { return ConvertArchitectures(input_, output_); });
    convert.add_option("in", input_, "A .yaml or .msgpack file")->required();
    convert.add_option("out", output_, "Its extension chooses the format")->required();
  }

  void AddCompile() {
    CLI::App& command = Add(app_, "compile", "Compile a source file to a code object",
                            [this] { return CompileFile(compile_, UserSettings()); });
    command.add_option("file", compile_.file, "HIP source or AMD assembly")->required();
    command.add_option("flags", compile_.flags, "After --, flags for the compiler");
    command.add_option("-t,--target", compile_.target, "The default is this machine's device");
    command.add_option("-o,--output", compile_.output, "The code object")->required();
    command.add_option("--name", compile_.name_expressions, "A template kernel to instantiate")
        ->allow_extra_args(false);
    AddVersionOption(command, compile_.code_object_version);
  }

  void AddInspect() {
    CLI::App& command = Add(app_, "inspect", "Show the kernels of a code object or a pack",
                            [this] { return InspectFile(input_, group_size_); });
    command.add_option("binary", input_, "A code object, a bundle or a pack")->required();
    command.add_option("--group-size", group_size_, "The work-items in a group, for occupancy")
        ->check(CLI::Range(1, 1 << 20));
  }

  void AddRun() {
    CLI::App& command = Add(app_, "run", "Time and verify convolutions and GEMMs", [this] {
      return RunProblems(run_, UserSettings(), wants_json_ ? nullptr : &std::cout);
    });
    command.add_option("lines", run_.lines, "Each in quotes; after --, if it starts with a dash");
    command.add_option("-f,--file", run_.files, "A file of lines")->allow_extra_args(false);
    command.add_flag("--verify", run_.verifies, "Check each result against an fp64 reference");
    command.add_option("--direction", run_.direction, "fwd, bwd, wrw or all, in place of -F");
    command.add_option("--tuning", run_.tuning, "Parameters, in place of the default ones");
    command.add_flag("--specialize", run_.specializes, "Compile the batch and image size in");
    command.add_option("--iterations", run_.iterations, "How many executions to time")
        ->check(CLI::Range(1, 1 << 30));
  }

  void AddLower() {
    // Miir's options start with dashes, so the parser takes them for a flag that it does not know.
    CLI::App& command = Add(
        app_, "lower", "Generate one kernel for \"MIIR OPTIONS\" or a problem's \"LINE\"", [this] {
          lower_.problem = Join(app_.remaining(true), " ");
          if (lower_.problem.empty())
            Fail(Status::InvalidArgument, "give Miir's options or a problem's line, in quotes");
          const std::map<std::string, LoweringStage> stages{{"mlir", LoweringStage::Mlir},
                                                            {"llvm", LoweringStage::Llvm},
                                                            {"asm", LoweringStage::Assembly},
                                                            {"binary", LoweringStage::Binary}};
          if (!name_.empty()) lower_.stage = stages.at(name_);
          return LowerProblem(lower_, UserSettings());
        });
    command.allow_extras();
    command.add_option("--emit", name_, "The stage to show")
        ->check(CLI::IsMember({"mlir", "llvm", "asm", "binary"}));
    command.add_option("-o,--output", lower_.output, "The default for a text is standard output");
    command.add_option("--target", lower_.target,
                       "The default is --arch, or this machine's device");
    command.add_option("--num-cu", lower_.compute_units, "The target's compute units");
    command.add_option("--tuning", lower_.tuning, "In place of the default parameters");
    command.add_option("--kernel", lower_.kernel, "Which of the problem's kernels, from 0");
    command.add_flag("--specialize", lower_.specializes,
                     "Compile a line's batch and image size in");
  }

  void AddPack() {
    CLI::App& command = Add(app_, "pack", "Build kernels ahead of time into one file",
                            [this] { return MakePack(pack_, UserSettings()); });
    auto* targets = command.add_option("-t,--target", pack_.targets, "One or more targets");
    command.add_option("-f,--file", pack_.lists, "A list of programs and problems")->needs(targets);
    command.add_option("--sources", pack_.source_folders, "A folder of added or embedded sources")
        ->check(CLI::ExistingDirectory);
    command.add_flag("--from-cache", pack_.from_cache, "Pack what the cache folder holds");
    command
        .add_option("--num-cu", pack_.compute_units, "Compute units, as the runtime counts them")
        ->check(CLI::Range(1, 1 << 20));
    command.add_option("-o,--output", pack_.output, "The pack, such as kernels.kpack")->required();
    AddVersionOption(command, pack_.code_object_version);
  }

  void AddCache() {
    CLI::App& cache = AddGroup(app_, "cache", "Look after the cache folder");
    Add(cache, "stats", "Show what it holds", [] { return CacheStats(UserSettings()); });
    Add(cache, "verify", "Check every entry and pack", [] { return VerifyCache(UserSettings()); });
    Add(cache, "prune", "Remove leftovers, damaged entries and what is over the limit", [this] {
      return PruneCache(UserSettings(), MaxBytes());
    }).add_option("--max-size", max_size_, "Such as 500M; the default is the folder's limit");
    Add(cache, "clear", "Remove every entry", [] { return ClearCache(UserSettings()); });
  }

  static void AddVersionOption(CLI::App& command, std::optional<int>& version) {
    command.add_option("--code-object-version", version, "The newest that the AMD runtime loads");
  }

  std::optional<std::uint64_t> MaxBytes() const {
    if (!max_size_) return std::nullopt;
    if (const auto bytes = ParseByteSize(*max_size_)) return bytes;
    Fail(Status::InvalidArgument, "--max-size is '{}'; expected a size such as 500M", *max_size_);
  }

  void Print(const Report& report) const {
    if (wants_json_) {
      std::cout << report.json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace)
                << '\n';
    } else if (!report.text.empty()) {
      std::cout << report.text << (report.text.ends_with('\n') ? "" : "\n");
    }
  }

  int PrintError(const Error& error) const {
    std::cerr << "kiln: " << Trim(error.what()) << '\n';
    const Status status = error.status();
    Print({.json = {{"error", error.what()}, {"status", ToString(status)}}});
    return IsBadInput(status) ? kBadInput : kFailure;
  }

  CLI::App app_{"Compiles, caches and inspects GPU kernels.", "kiln"};
  std::function<Report()> command_;
  bool wants_json_ = false;

  std::string name_;
  std::string input_;
  std::string output_;
  std::optional<int> runtime_version_;
  std::optional<unsigned> group_size_;
  std::optional<std::string> max_size_;
  CompileOptions compile_;
  RunOptions run_;
  LowerOptions lower_;
  PackOptions pack_;
};

}  // namespace
}  // namespace kiln::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory escapes.
int main(int argc, char** argv) { return kiln::cli::CommandLine().Run(argc, argv); }
