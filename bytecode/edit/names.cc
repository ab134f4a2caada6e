#include "bytecode/edit/names.h"

#include <vector>

#include "bytecode/ir/array_specialization.h"

namespace hhfuzz {
namespace {

class NameRemapper {
 public:
  NameRemapper(Pool& pool, absl::FunctionRef<StringId(StringId)> visit)
      : pool_(pool), visit_(visit) {}

  template <typename... Parts>
  void Fields(Parts&... parts) {
    (Visit(parts), ...);
  }

 private:
  template <typename T>
  void Visit(std::vector<T>& list) {
    for (T& element : list) Visit(element);
  }

  void Visit(StringId& name) { name = visit_(name); }
  void Visit(Value& value) { value = pool_.MakeStatic(RemapValue(value)); }
  void Visit(TypeHint& hint) { Fields(hint.user_name, hint.name); }
  void Visit(UserAttribute& attribute) { Fields(attribute.name, attribute.arguments); }
  void Visit(UpperBound& bound) { Fields(bound.type_parameter, bound.bounds); }
  void Visit(Param& param) { Fields(param.hint, param.user_attributes); }
  void Visit(CoeffectRule& rule) { Fields(rule.path); }
  void Visit(ArrayId& array) {
    if (array != kNoArray) array = pool_.InternArray(RemapValue(Value::Of(pool_.array(array))));
  }
  void Visit(CallArgs& call) { Fields(call.context, call.argument_names); }
  void Visit(SwitchCase& entry) { Fields(entry.name); }
  void Visit(Requirement& requirement) { Fields(requirement.name); }
  void Visit(Constant& constant) { Fields(constant.name, constant.value); }
  void Visit(Module& entry) { Fields(entry.name, entry.user_attributes); }

  void Visit(Property& property) {
    Fields(property.name, property.hint, property.initial, property.user_attributes);
  }

  void Visit(ClassConstant& constant) {
    Fields(constant.name);
    if (constant.value) Fields(*constant.value);
  }

  void Visit(TypeAlias& alias) {
    Fields(alias.name, alias.hint, alias.alternatives, alias.structure, alias.resolved_structure,
           alias.user_attributes);
  }

  void Visit(Class& cls) {
    Fields(cls.name, cls.parent, cls.enum_type, cls.interfaces, cls.included_enums, cls.traits,
           cls.requirements, cls.user_attributes, cls.type_parameters, cls.upper_bounds,
           cls.constants, cls.properties, cls.methods);
  }

  void Visit(Unit& unit) {
    Fields(unit.path, unit.module, unit.user_attributes, unit.functions, unit.classes,
           unit.constants, unit.aliases, unit.modules);
  }

  void Visit(Func& func) {
    Fields(func.name, func.return_hint, func.params, func.user_attributes, func.type_parameters,
           func.upper_bounds, func.shadowed_type_parameters, func.coeffect_rules, func.local_names);
    for (Instr& instr : func.code) {
      for (const Imm imm : instr.info().immediates()) VisitImmediate(func, imm, instr);
    }
  }

  void VisitImmediate(Func& func, Imm imm, Instr& instr) {
    if (imm >= Imm::kString && imm <= Imm::kPropName) {
      instr.set_name(visit_(instr.name()));
    } else if (imm == Imm::kClassName || imm == Imm::kClassHint) {
      instr.set_class_name(visit_(instr.class_name()));
    } else if (imm == Imm::kArray || imm == Imm::kStrings) {
      ArrayId array = instr.array();
      Visit(array);
      instr.set_array(array);
    } else if (imm == Imm::kNamedLocal) {
      instr.set_named_local(RemapValue(instr.named_local()));
    } else if (imm == Imm::kCases) {
      Visit(func.switches[instr.switch_index()]);
    } else if (imm == Imm::kCall) {
      Visit(func.calls[instr.call_index()]);
    } else if (imm == Imm::kAssertedType) {
      instr.set_asserted_type(RemapValue(instr.asserted_type()));
    } else if (imm == Imm::kKey) {
      instr.set_key(RemapValue(instr.key()));
    }
  }

  NamedLocal RemapValue(NamedLocal local) { return {local.id, visit_(local.name)}; }

  AssertedType RemapValue(AssertedType type) {
    if ((type.bits & AssertedType::kSpecialized) == 0) return {type.bits, visit_(type.class_name)};
    const auto remap = [this](absl::string_view name) {
      return pool_.text(visit_(pool_.Intern(name)));
    };
    return {type.bits, pool_.Intern(RemapClassNames(pool_.text(type.class_name), remap))};
  }

  MemberKey RemapValue(MemberKey key) {
    if (key.has_name()) key.payload = MemberKey::OfName(key.kind, visit_(key.name())).payload;
    if (key.has_local())
      key.payload = MemberKey::OfLocal(key.kind, RemapValue(key.local())).payload;
    return key;
  }

  // A literal is at most kMaxLiteralDepth deep.
  Value RemapValue(const Value& value) {
    if (value.is_array()) return RemapArray(value.as_array());
    const bool is_label = value.kind() == Kind::kEnumClassLabel;
    if (!value.is_string() && !value.is_lazy_class() && !is_label) return value;
    const String& text = pool_.string(visit_(pool_.Intern(value.as_string().view())));
    if (is_label) return Value::EnumClassLabel(text);
    return value.is_string() ? Value::Of(text) : Value::LazyClass(text);
  }

  Value RemapArray(const Array& array) {
    Value result = Array::New(scratch_, array.kind, array.size());
    for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
      if (array.kind == Kind::kDict) {
        const Value key = RemapValue(array.key_at(at));
        Array::Set(scratch_, result, key, RemapValue(array.value_at(at)));
      } else {
        Array::Append(scratch_, result, RemapValue(array.value_at(at)));
      }
    }
    if (array.has_legacy_mark()) Array::SetLegacyMark(scratch_, result, true);
    return result;
  }

  Pool& pool_;
  absl::FunctionRef<StringId(StringId)> visit_;
  Heap scratch_;
};

}  // namespace

void RemapNames(Program& program, absl::FunctionRef<StringId(StringId)> visit) {
  NameRemapper(*program.pool, visit).Fields(program.units);
}

}  // namespace hhfuzz
