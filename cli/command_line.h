#pragma once

// Declares commands and their flags. It hides CLI11, which is slow to compile.

#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace hhfuzz {

// The program, a command, or a group of commands.
class Command {
 public:
  // Gives the exit status.
  using Action = std::function<absl::StatusOr<int>()>;
  // Stores a value, or returns false to refuse it.
  using Parser = std::function<bool(const std::string&)>;

  // Lets `declare` add the commands, and runs the one that the arguments name.
  static absl::StatusOr<int> ParseAndRun(int argc, char** argv, void (*declare)(Command& program));

  Command Add(const char* name, const char* description);
  Command AddGroup(const char* name, const char* description);

  // Returns the arguments for the flags to fill, which last until the command has run.
  template <typename Args>
  Args& Runs(absl::StatusOr<int> (*run)(const Args&)) {
    const auto args = std::make_shared<Args>();
    SetAction([args, run] { return run(*args); });
    return *args;
  }

  // A name with no dash declares a positional argument.
  Command& Flag(const char* name, bool& target, const char* help);
  // `expected` completes the error "expected ...".
  Command& Option(const char* name, const char* placeholder, const char* help,
                  const std::string& expected, const Parser& parse);
  // For a parser that gives its own errors.
  Command& Option(const char* name, const char* placeholder, const char* help,
                  const std::function<absl::Status(const std::string&)>& parse);
  Command& List(const char* name, const char* placeholder, std::vector<std::string>& target,
                const char* help);
  // One or more positional arguments.
  Command& Operands(const char* name, std::vector<std::string>& target, const char* help);
  Command& Time(const char* name, std::optional<absl::Duration>& target, const char* help);

  template <typename Target>
  Command& Text(const char* name, const char* placeholder, Target& target, const char* help) {
    return Option(name, placeholder, help, "a value", [&target](const std::string& text) {
      target = text;
      return !text.empty();
    });
  }

  template <typename T>
  Command& Number(const char* name, std::optional<T>& target, const char* help,
                  std::type_identity_t<T> min = 0,
                  std::type_identity_t<T> max = std::numeric_limits<T>::max()) {
    return Option(name, "N", help, absl::StrCat("a whole number from ", min, " to ", max),
                  [&target, min, max](const std::string& text) {
                    return absl::SimpleAtoi(text, &target.emplace()) && *target >= min &&
                           *target <= max;
                  });
  }

  template <typename T, typename Target>
  Command& Choice(const char* name, Target& target, const std::map<std::string, T>& choices,
                  const char* help) {
    std::string names;
    for (const auto& choice : choices)
      absl::StrAppend(&names, names.empty() ? "" : "|", choice.first);
    return Option(name, names.c_str(), help, names, [&target, choices](const std::string& text) {
      if (!choices.contains(text)) return false;
      target = choices.at(text);
      return true;
    });
  }

  // These are about the last option.
  Command& Required();
  Command& Repeatable();

  // Both options must have been declared.
  Command& Needs(const char* option, const char* needed);
  Command& Excludes(const char* option, const char* other);

 private:
  Command(CLI::App& app, Action& chosen) : app_(&app), chosen_(&chosen) {}

  void SetAction(const Action& action);

  CLI::App* app_;
  Action* chosen_;
  CLI::Option* last_ = nullptr;
};

}  // namespace hhfuzz
