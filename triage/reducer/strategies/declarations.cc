// Strategies for everything but code.

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

#include "bytecode/edit/names.h"
#include "bytecode/ir/semantics.h"
#include "triage/reducer/strategies/strategies.h"

namespace hhfuzz::reduce {
namespace {

template <typename T>
void MoveAll(std::vector<T>& from, std::vector<T>& to) {
  std::ranges::move(from, std::back_inserter(to));
}

template <typename Member>
void Inherit(const std::vector<Member>& inherited, std::vector<Member>& own) {
  for (const Member& member : inherited) {
    const auto overrides = [&](const Member& other) { return other.name == member.name; };
    if (std::ranges::none_of(own, overrides)) own.push_back(member);
  }
}

// The class takes over the members and the uses of its parent, trait or interface.
void Absorb(StringId name, const Class& ancestor, Program& program) {
  for (Unit& unit : program.units) {
    std::erase_if(unit.classes, [&](const Class& cls) { return cls.name == ancestor.name; });
    for (Class& cls : unit.classes) {
      if (cls.name != name) continue;
      if (cls.parent == ancestor.name) cls.parent = ancestor.parent;
      std::erase(cls.traits, ancestor.name);
      std::erase(cls.interfaces, ancestor.name);
      cls.traits.append_range(ancestor.traits);
      cls.interfaces.append_range(ancestor.interfaces);
      Inherit(ancestor.constants, cls.constants);
      Inherit(ancestor.properties, cls.properties);
      Inherit(ancestor.methods, cls.methods);
    }
  }
  RemapNames(program, [&](StringId used) { return used == ancestor.name ? name : used; });
}

// Offers to remove each attribute, hint, bound and comment.
class AnnotationRemover {
 public:
  explicit AnnotationRemover(Picker& picker) : picker_(picker) {}

  void Visit(Unit& unit) {
    picker_.Reset(unit.module);
    picker_.Thin(unit.user_attributes);
    if (unit.fatal && picker_.Take()) unit.fatal.reset();
    for (Constant& constant : unit.constants) Visit(constant.attrs);
    for (TypeAlias& alias : unit.aliases) Visit(alias);
    for (Module& entry : unit.modules) VisitCommon(entry);
    for (Func& func : unit.functions) Visit(func);
    for (Class& cls : unit.classes) Visit(cls);
  }

 private:
  template <typename Declaration>
  void VisitCommon(Declaration& declaration) {
    Visit(declaration.attrs);
    picker_.Thin(declaration.user_attributes);
  }

  template <typename Enum, typename Bits>
  void VisitFlags(FlagSet<Enum, Bits>& flags, FlagSet<Enum, Bits> kept = {}) {
    for (unsigned bit = 0; bit < 8 * sizeof(Bits); ++bit) {
      const auto flag = static_cast<Enum>(bit);
      if (flags.has(flag) && !kept.has(flag) && picker_.Take()) flags.set(flag, false);
    }
  }

  void Visit(Attrs& attrs) {
    using enum Attr;
    VisitFlags(attrs, Attrs(kPublic, kProtected, kPrivate));
    if (attrs.has_any(Attrs(kProtected, kPrivate)) && picker_.Take()) {
      attrs.set(kProtected, false).set(kPrivate, false).set(kPublic);
    }
  }

  void Visit(TypeHint& hint) {
    if (hint.name == StringId::kNone && hint.user_name == StringId::kNone &&
        hint.flags == HintFlags()) {
      return;
    }
    VisitFlags(hint.flags);
    if (picker_.Take()) hint = {};
  }

  // __Reified needs all of them or none.
  void VisitTypeParameters(std::vector<StringId>& names) {
    picker_.Thin(names);
    picker_.Reset(names);
  }

  void Visit(TypeAlias& alias) {
    VisitCommon(alias);
    // In HHVM only a case type can be a union.
    if (alias.alternatives.empty()) picker_.Reset(alias.is_case_type);
    if (!alias.resolved_structure.is_uninit() && picker_.Take()) alias.resolved_structure = {};
    if (!alias.alternatives.empty() && picker_.Take()) {
      alias.hint = alias.alternatives.front();
      alias.alternatives.erase(alias.alternatives.begin());
    }
    picker_.Thin(alias.alternatives);
  }

  void Visit(Param& param) {
    Visit(param.hint);
    picker_.Thin(param.user_attributes);
    picker_.Reset(param.is_readonly);
    picker_.Reset(param.is_variadic);
    picker_.Reset(param.is_named);
    picker_.Reset(param.default_text);
    if (param.default_entry != kNoInstr && picker_.Take()) {
      param.default_entry = kNoInstr;
      param.default_text = StringId::kNone;
    }
  }

  void Visit(Func& func) {
    VisitCommon(func);
    VisitFlags(func.flags);
    Visit(func.return_hint);
    picker_.Reset(func.doc);
    VisitTypeParameters(func.type_parameters);
    picker_.Thin(func.upper_bounds);
    picker_.Thin(func.shadowed_type_parameters);
    picker_.Thin(func.static_coeffects);
    picker_.Thin(func.coeffect_rules);
    for (Param& param : func.params) Visit(param);
  }

  void Visit(Class& cls) {
    VisitCommon(cls);
    Visit(cls.enum_type);
    picker_.Reset(cls.doc);
    VisitTypeParameters(cls.type_parameters);
    picker_.Thin(cls.upper_bounds);
    for (ClassConstant& constant : cls.constants) {
      picker_.Reset(constant.is_abstract);
      picker_.Thin(constant.coeffects);
    }
    for (Property& property : cls.properties) {
      VisitCommon(property);
      Visit(property.hint);
      picker_.Reset(property.doc);
    }
    for (Func& method : cls.methods) Visit(method);
  }

  Picker& picker_;
};

}  // namespace

void RemoveUnitsAndOptions(Picker& picker, Program& program) {
  std::vector<std::string> settings = program.GetOptionSettings();
  picker.Thin(settings);
  program.options = GetDefaultOptions(*program.semantics);
  for (const std::string& setting : settings) program.options.Set(setting).IgnoreError();
  if (program.units.size() > 1) picker.Thin(program.units);
}

void MergeUnits(Picker& picker, Program& program) {
  for (size_t index = 1; index < program.units.size();) {
    if (!picker.Take()) {
      ++index;
      continue;
    }
    Unit& main = program.units[0];
    Unit& unit = program.units[index];
    // Only the main unit's entry point runs, and a unit cannot have two.
    for (Func& func : unit.functions) {
      std::erase_if(func.user_attributes, [&](const UserAttribute& attribute) {
        return program.pool->text(attribute.name) == "__EntryPoint";
      });
    }
    MoveAll(unit.functions, main.functions);
    MoveAll(unit.classes, main.classes);
    MoveAll(unit.constants, main.constants);
    MoveAll(unit.aliases, main.aliases);
    MoveAll(unit.modules, main.modules);
    program.units.erase(program.units.begin() + static_cast<ptrdiff_t>(index));
  }
}

void RemoveDefinitions(Picker& picker, Program& program) {
  for (Unit& unit : program.units) {
    picker.Thin(unit.modules);
    picker.Thin(unit.aliases);
    picker.Thin(unit.constants);
    picker.Thin(unit.classes);
    picker.Thin(unit.functions);
  }
}

void RemoveMembers(Picker& picker, Program& program) {
  for (Unit& unit : program.units) {
    for (Class& cls : unit.classes) {
      picker.Reset(cls.parent);
      picker.Thin(cls.interfaces);
      picker.Thin(cls.included_enums);
      picker.Thin(cls.traits);
      picker.Thin(cls.requirements);
      picker.Thin(cls.constants);
      picker.Thin(cls.properties);
      picker.Thin(cls.methods);
    }
  }
}

void RemoveAnnotations(Picker& picker, Program& program) {
  for (Unit& unit : program.units) AnnotationRemover(picker).Visit(unit);
}

Plan MergeClasses(const Subject& subject) {
  std::vector<const Class*> by_name(subject.pool.string_count());
  for (const Unit& unit : subject.program.units) {
    for (const Class& cls : unit.classes) by_name[static_cast<size_t>(cls.name)] = &cls;
  }
  std::vector<Change> changes;
  for (const Unit& unit : subject.program.units) {
    for (const Class& cls : unit.classes) {
      for (const std::vector<StringId>& names : {cls.interfaces, cls.traits, {cls.parent}}) {
        for (const StringId name : names) {
          const Class* ancestor = by_name[static_cast<size_t>(name)];
          if (ancestor == nullptr) continue;
          changes.emplace_back(
              [&cls, ancestor](Program& copy) { Absorb(cls.name, *ancestor, copy); });
        }
      }
    }
  }
  return PlanEach(std::move(changes));
}

}  // namespace hhfuzz::reduce
