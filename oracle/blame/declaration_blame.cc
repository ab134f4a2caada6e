#include "oracle/blame/declaration_blame.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"

namespace hhfuzz {
namespace {

// Calls visit(source, target) for each of `targets` whose name one of `sources` has.
template <typename Declaration, typename Visit>
void ForEachNamesake(const std::vector<Declaration>& sources, std::vector<Declaration>& targets,
                     Visit visit) {
  for (Declaration& target : targets) {
    const auto source = std::ranges::find(sources, target.name, &Declaration::name);
    if (source != sources.end()) visit(*source, target);
  }
}

constexpr auto kCopyWhole = [](const auto& source, auto& target) { target = source; };
constexpr auto kCopyAttributes = [](const auto& source, auto& target) {
  target.attrs = source.attrs;
};

template <ClassConstant::Kind kKind>
void CopyClassConstants(const Unit& source, Unit& target) {
  ForEachNamesake(source.classes, target.classes, [](const Class& from, Class& to) {
    ForEachNamesake(from.constants, to.constants, [](const ClassConstant& a, ClassConstant& b) {
      if (b.kind == kKind) b = a;
    });
  });
}

struct DeclarationKind {
  absl::string_view name;
  void (*copy)(const Unit& source, Unit& target);
};

constexpr DeclarationKind kDeclarationKinds[] = {
    {"alias", [](const Unit& source,
                 Unit& target) { ForEachNamesake(source.aliases, target.aliases, kCopyWhole); }},
    {"constant",
     [](const Unit& source, Unit& target) {
       ForEachNamesake(source.constants, target.constants, kCopyWhole);
     }},
    {"type-constant", CopyClassConstants<ClassConstant::Kind::kType>},
    {"class-constant", CopyClassConstants<ClassConstant::Kind::kValue>},
    {"property",
     [](const Unit& source, Unit& target) {
       ForEachNamesake(source.classes, target.classes, [](const Class& from, Class& to) {
         ForEachNamesake(from.properties, to.properties, kCopyWhole);
       });
     }},
    {"class-attributes",
     [](const Unit& source, Unit& target) {
       ForEachNamesake(source.classes, target.classes, kCopyAttributes);
     }},
    {"function-attributes",
     [](const Unit& source, Unit& target) {
       ForEachNamesake(source.functions, target.functions, kCopyAttributes);
       ForEachNamesake(source.classes, target.classes, [](const Class& from, Class& to) {
         ForEachNamesake(from.methods, to.methods, kCopyAttributes);
       });
     }},
    {"removed-initializer",
     [](const Unit& source, Unit& target) {
       ForEachNamesake(source.classes, target.classes, [](const Class& from, Class& to) {
         const size_t removed_count = std::erase_if(to.methods, [&](const Func& method) {
           return !std::ranges::contains(from.methods, method.name, &Func::name);
         });
         if (removed_count == 0) return;
         ForEachNamesake(from.constants, to.constants, kCopyWhole);
         ForEachNamesake(from.properties, to.properties, kCopyWhole);
       });
     }},
};

}  // namespace

std::string FindFailingDeclarations(const Program& original, const Program& optimized,
                                    absl::FunctionRef<bool(const Program&)> fails) {
  for (const DeclarationKind& kind : kDeclarationKinds) {
    Program program = original;
    for (size_t i = 0; i < std::min(program.units.size(), optimized.units.size()); ++i)
      kind.copy(optimized.units[i], program.units[i]);
    if (fails(program)) return absl::StrCat("declarations:", kind.name);
  }
  return "declarations";
}

}  // namespace hhfuzz
