#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include "cli/exit_status.h"

namespace hhfuzz {

absl::StatusOr<int> Command::ParseAndRun(int argc, char** argv, void (*declare)(Command&)) {
  Action chosen;
  // The parser ends first, so that the command reuses its memory.
  {
    CLI::App app("Finds miscompilations in an optimizer for HHVM bytecode.", "hhfuzz");
    app.set_version_flag("--version", "hhfuzz " HHFUZZ_VERSION);
    app.require_subcommand(0, 1);
    Command program(app, chosen);
    declare(program);
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app.exit(error) == 0 ? kExitSuccess : kExitError;
    }
    if (!chosen) return absl::InvalidArgumentError(app.help());
  }
  return chosen();
}

Command Command::Add(const char* name, const char* description) {
  return {*app_->add_subcommand(name, description), *chosen_};
}

Command Command::AddGroup(const char* name, const char* description) {
  return {*app_->add_subcommand(name, description)->require_subcommand(1), *chosen_};
}

void Command::SetAction(const Action& action) {
  app_->callback([action, chosen = chosen_] { *chosen = action; });
}

Command& Command::Flag(const char* name, bool& target, const char* help) {
  last_ = app_->add_flag(name, target, help);
  return *this;
}

Command& Command::Option(const char* name, const char* placeholder, const char* help,
                         const std::string& expected, const Parser& parse) {
  return Option(name, placeholder, help, [=](const std::string& text) {
    if (parse(text)) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("expected ", expected, ", not '", text, "'"));
  });
}

Command& Command::Option(const char* name, const char* placeholder, const char* help,
                         const std::function<absl::Status(const std::string&)>& parse) {
  const auto parse_each = [=](const CLI::results_t& texts) {
    for (const std::string& text : texts) {
      const absl::Status status = parse(text);
      if (!status.ok()) throw CLI::ValidationError(name, std::string(status.message()));
    }
    return true;
  };
  last_ = app_->add_option(name, parse_each, help)->type_name(placeholder);
  return *this;
}

Command& Command::List(const char* name, const char* placeholder, std::vector<std::string>& target,
                       const char* help) {
  const auto append = [&target](const std::string& text) {
    target.push_back(text);
    return true;
  };
  return Option(name, placeholder, help, "", append).Repeatable();
}

Command& Command::Operands(const char* name, std::vector<std::string>& target, const char* help) {
  last_ = app_->add_option(name, target, help)->type_name("")->required();
  return *this;
}

Command& Command::Time(const char* name, std::optional<absl::Duration>& target, const char* help) {
  return Option(name, "TIME", help, "a time such as 30s, 10m or 2h",
                [&target](const std::string& text) {
                  return (absl::ParseDuration(text, &target.emplace()) ||
                          absl::ParseDuration(text + "s", &*target)) &&
                         *target > absl::ZeroDuration();
                });
}

Command& Command::Required() {
  last_->required();
  return *this;
}

Command& Command::Repeatable() {
  last_->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  return *this;
}

Command& Command::Needs(const char* option, const char* needed) {
  app_->get_option(option)->needs(app_->get_option(needed));
  return *this;
}

Command& Command::Excludes(const char* option, const char* other) {
  app_->get_option(option)->excludes(app_->get_option(other));
  return *this;
}

}  // namespace hhfuzz
