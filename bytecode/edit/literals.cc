#include "bytecode/edit/literals.h"

namespace hhfuzz {

Instr InstrOfLiteral(Pool& pool, const Value& value) {
  const auto name = [&] { return pool.Intern(value.as_string().view()); };
  switch (value.kind()) {
    case Kind::kBool:
      return Instr(value.as_bool() ? Op::kTrue : Op::kFalse);
    case Kind::kInt:
      return Instr(Op::kInt).set_integer(value.as_int());
    case Kind::kDouble:
      return Instr(Op::kDouble).set_real(value.as_double());
    case Kind::kString:
      return Instr(Op::kString).set_name(name());
    case Kind::kLazyClass:
      return Instr(Op::kLazyClass).set_class_name(name());
    case Kind::kEnumClassLabel:
      return Instr(Op::kEnumClassLabel).set_name(name());
    case Kind::kVec:
      return Instr(Op::kVec).set_array(pool.InternArray(value));
    case Kind::kDict:
      return Instr(Op::kDict).set_array(pool.InternArray(value));
    case Kind::kKeyset:
      return Instr(Op::kKeyset).set_array(pool.InternArray(value));
    default:
      return Instr(Op::kNull);
  }
}

std::optional<Value> LiteralOfInstr(const Pool& pool, const Instr& instr) {
  if (instr.info().has(Imm::kArray)) return Value::Of(pool.array(instr.array()));
  switch (instr.op()) {
    case Op::kNull:
      return Value::Null();
    case Op::kTrue:
    case Op::kFalse:
      return Value::Bool(instr.op() == Op::kTrue);
    case Op::kInt:
      return Value::Int(instr.integer());
    case Op::kDouble:
      return Value::Double(instr.real());
    case Op::kString:
      return Value::Of(pool.string(instr.name()));
    case Op::kLazyClass:
      return Value::LazyClass(pool.string(instr.class_name()));
    case Op::kEnumClassLabel:
      return Value::EnumClassLabel(pool.string(instr.name()));
    default:
      return std::nullopt;
  }
}

}  // namespace hhfuzz
