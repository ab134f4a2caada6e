#include "cli/arguments.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "bytecode/ir/semantics.h"
#include "fuzz/engines/all_targets.h"

namespace hhfuzz {
namespace {

constexpr int kMaxJobs = 1024;
constexpr uint32_t kMaxGeneratedSize = 10'000'000;

}  // namespace

SharedFlags& SharedFlags::Files(const char* name, const char* help) {
  command_.Operands(name, args_.files, help);
  return Program();
}

SharedFlags& SharedFlags::File(const char* name, const char* help) {
  const auto store = [&args = args_](const std::string& path) {
    args.files = {path};
    return true;
  };
  command_.Option(name, "", help, "", store).Required();
  return Program();
}

SharedFlags& SharedFlags::Program() {
  ProgramContext& context = args_.context;
  // Checked here, so that a bad option gets one message rather than one for each file.
  const auto add_setting = [&context](const std::string& setting) {
    context.runtime_settings.push_back(setting);
    return RuntimeOptions().Set(setting);
  };
  command_.List("--with", "FILE", context.additional_units, "A further unit; repeatable")
      .Choice<Dialect>("--from", context.dialect,
                       {{"4.165", Dialect::k4165},
                        {"2024", Dialect::k2024},
                        {"2026", Dialect::k2026},
                        {"hhfuzz", Dialect::kHhfuzz},
                        {"2017", Dialect::k2017},
                        {"2014", Dialect::k2014}},
                       "The listings' dialect, whatever their first lines say")
      .Option("-v", "Eval.Name=value", "A runtime option; repeatable", add_setting)
      .Repeatable();
  return *this;
}

SharedFlags& SharedFlags::Optimizer() {
  OptimizerSettings& settings = args_.optimizer;
  command_.List("--fault", "NAME", settings.faults, "Switch a seeded fault on; repeatable")
      .List("--disable", "RULE", settings.disabled_rules, "Switch a rule off; repeatable")
      .Number("--max-rewrites", settings.max_rewrites, "Stop rewriting after this many");
  return *this;
}

SharedFlags& SharedFlags::OptionalOptimizer() {
  command_.Flag("--optimize", args_.optimize, "Optimize first");
  Optimizer();
  // Without --optimize, they would be ignored in silence.
  for (const char* name : {"--fault", "--disable", "--max-rewrites"}) {
    command_.Needs(name, "--optimize");
  }
  return *this;
}

SharedFlags& SharedFlags::External() {
  ExternalCommands& commands = args_.external;
  command_.Text("--hhvm", "PATH", commands.hhvm, "Test the HHBBC of this HHVM binary")
      .Text("--mode", "local|workers|distributed", args_.optimizer.mode,
            "How HHBBC runs; by default local, and a campaign draws it")
      .Text("--optimizer", "'COMMAND {in} {out}'", commands.optimizer,
            "Test this optimizer of listings, and not the built-in one")
      .List("--engine", "'COMMAND {in}'", commands.virtual_machines,
            "Compare this runner of listings with the evaluator; once or twice");
  ToDialect("The dialect that those commands get; by default 2024");
  // They would be ignored in silence.
  for (const char* name : {"--fault", "--disable", "--max-rewrites"}) {
    command_.Excludes(name, "--optimizer").Excludes(name, "--engine").Excludes(name, "--hhvm");
  }
  for (const char* name : {"--optimizer", "--engine", "--to"}) command_.Excludes(name, "--hhvm");
  command_.Needs("--mode", "--hhvm");
  return *this;
}

SharedFlags& SharedFlags::ToDialect(const char* help) {
  command_.Choice<Dialect>(
      "--to", args_.external.requested_dialect,
      {{"2024", Dialect::k2024}, {"2026", Dialect::k2026}, {"4.165", Dialect::k4165}}, help);
  return *this;
}

SharedFlags& SharedFlags::Workers() {
  command_
      .Number("-j,--jobs", args_.jobs, "Worker processes; by default one per processor", 1,
              kMaxJobs)
      .Time("--timeout", args_.timeout, "Processor time after which one stage counts as hung");
  return *this;
}

SharedFlags& SharedFlags::Steps() {
  command_.Number("--steps", args_.steps, "The step budget of a run", 1);
  return *this;
}

SharedFlags& SharedFlags::Json() {
  command_.Flag("--json", args_.json, "Print one JSON document");
  return *this;
}

SharedFlags& SharedFlags::Output() {
  command_.Text("-o,--output", "OUT", args_.output, "Write to this file");
  return *this;
}

SharedFlags& SharedFlags::Database() {
  command_.Text("--db", "FILE", args_.database, "The store of findings; by default hhfuzz.db");
  return *this;
}

SharedFlags& SharedFlags::Known() {
  command_.Text("--known", "FILE", args_.known_file,
                "Signatures that are not new; by default corpus/known.txt");
  return *this;
}

SharedFlags& SharedFlags::RoundTrip() {
  command_.Choice<Form>("--round-trip", args_.round_trip,
                        {{"text", Form::kText},
                         {"binary", Form::kBinary},
                         {"4.165", Form::k4165},
                         {"2026", Form::k2026}},
                        "Write each program in this form and read it back");
  return *this;
}

SharedFlags& SharedFlags::Target() {
  const std::string names = absl::StrJoin(TargetNames(), "|");
  command_.Option("--target", names.c_str(), "Read the file as this target of the engines does",
                  names, [&args = args_](const std::string& name) {
                    args.target = name;
                    return std::ranges::contains(TargetNames(), name);
                  });
  return *this;
}

SharedFlags& SharedFlags::Size() {
  command_.Number("--size", args_.size, "About how many instructions a program has", 1,
                  kMaxGeneratedSize);
  return *this;
}

SharedFlags& SharedFlags::SemanticsVersion() {
  command_.Choice<const Semantics*>(
      "--semantics", args_.semantics,
      {{"4.165", &kSemantics4165}, {"2024", &kSemantics2024}, {"2026", &kSemantics2026}},
      "The behavior of each program; by default that of --to, or else both 4.165 and 2026");
  return *this;
}

SharedFlags& SharedFlags::Without() {
  const auto switch_off = [&args = args_](const std::string& part) {
    if (part == "claims") args.claims = false;
    if (part == "feedback") args.feedback = false;
    if (part == "swarm") args.swarm = false;
    return part == "claims" || part == "feedback" || part == "swarm";
  };
  command_
      .Option("--without", "claims|feedback|swarm", "Do without this; repeatable",
              "claims, feedback or swarm", switch_off)
      .Repeatable();
  return *this;
}

}  // namespace hhfuzz
