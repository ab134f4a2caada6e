#include "generators/builder/pending_declarations.h"

#include <utility>

namespace hhfuzz::gen {
namespace {

template <typename... Vectors>
void ClearAll(Vectors&... vectors) {
  (vectors.clear(), ...);
}

}  // namespace

void PendingDeclarations::Start(Program& program, uint32_t unit_count) {
  funcs_.Clear();
  classes_.Clear();
  for (Unit& unit : program.units) {
    RecycleFunctions(unit.functions);
    for (Class& cls : unit.classes) {
      RecycleFunctions(cls.methods);
      static_cast<Class&>(classes_.AppendSlot()) = std::move(cls);
    }
    ClearAll(unit.classes, unit.constants, unit.aliases, unit.modules, unit.user_attributes);
    unit.module = StringId::kNone;
    unit.fatal.reset();
  }
  funcs_.Clear();
  classes_.Clear();
  program.units.resize(unit_count);
}

void PendingDeclarations::RecycleFunctions(std::vector<Func>& funcs) {
  for (Func& func : funcs) static_cast<Func&>(funcs_.AppendSlot()) = std::move(func);
  funcs.clear();
}

void PendingDeclarations::Finish(Program& program) {
  for (uint32_t i = 0; i < funcs_.size(); ++i) {
    PendingFunc& func = funcs_[i];
    std::vector<Func>& destination =
        func.cls != nullptr ? func.cls->methods : program.units[func.unit].functions;
    destination.push_back(std::move(static_cast<Func&>(func)));
  }
  for (uint32_t i = 0; i < classes_.size(); ++i) {
    PendingClass& cls = classes_[i];
    program.units[cls.unit].classes.push_back(std::move(static_cast<Class&>(cls)));
  }
}

PendingFunc& PendingDeclarations::AddFunction(StringId name, uint32_t unit) {
  PendingFunc& func = funcs_.AppendSlot();
  func.unit = unit;
  func.cls = nullptr;
  func.name = name;
  func.attrs = {};
  func.flags = {};
  func.doc = StringId::kNone;
  func.return_hint = {};
  func.local_count = 0;
  func.iterator_count = 0;
  ClearAll(func.params, func.user_attributes, func.type_parameters, func.upper_bounds,
           func.shadowed_type_parameters, func.static_coeffects, func.coeffect_rules,
           func.local_names, func.code, func.handlers, func.calls, func.loops, func.switches);
  return func;
}

PendingFunc& PendingDeclarations::AddMethod(StringId name, PendingClass& cls) {
  PendingFunc& func = AddFunction(name, cls.unit);
  func.cls = &cls;
  return func;
}

PendingClass& PendingDeclarations::AddClass(StringId name, uint32_t unit, int32_t line) {
  PendingClass& cls = classes_.AppendSlot();
  cls.unit = unit;
  cls.name = name;
  cls.attrs = {};
  cls.lines = {line, line};
  cls.doc = StringId::kNone;
  cls.parent = StringId::kNone;
  cls.enum_type = {};
  ClearAll(cls.interfaces, cls.included_enums, cls.traits, cls.requirements, cls.user_attributes,
           cls.type_parameters, cls.upper_bounds, cls.constants, cls.properties, cls.methods);
  return cls;
}

}  // namespace hhfuzz::gen
