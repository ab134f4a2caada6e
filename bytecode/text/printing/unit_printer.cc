// Prints declarations. Function bodies are in body_printer.cc, and instructions in writer.cc.

#include "bytecode/text/printing/unit_printer.h"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>
#include <vector>

#include "bytecode/dialects/opcode_forms.h"
#include "bytecode/ir/optional_param.h"
#include "bytecode/text/constraints.h"
#include "bytecode/text/printing/body_printer.h"
#include "bytecode/text/scanner.h"

namespace hhfuzz::text {
namespace {

using NameKind = Writer::NameKind;

constexpr absl::string_view kOptionalParam = "an optional parameter with no default value";

class UnitPrinter {
 public:
  explicit UnitPrinter(Writer& out) : out_(out), pool_(out.pool()) {}

  void Print(const Unit& unit) {
    out_.set_owner(StringId::kNone, StringId::kNone);
    out_.Put(".filepath ");
    out_.Quoted(unit.path);
    out_.Put(";\n");
    if (unit.fatal) PrintFatal(*unit.fatal);
    if (unit.module != StringId::kNone) {
      out_.Put(".module_use ");
      out_.Quoted(unit.module);
      out_.Put(";\n");
    }
    if (!unit.user_attributes.empty()) {
      out_.Put(".file_attributes ");
      PrintAttrs({}, unit.user_attributes);
      out_.Put(";\n");
    }
    PrintArrays(unit);
    for (const Module& entry : unit.modules) PrintModule(entry);
    for (const Constant& constant : unit.constants) PrintConstant(constant);
    for (const TypeAlias& alias : unit.aliases) PrintAlias(alias);
    for (const Func& func : unit.functions) PrintFunc(func, nullptr);
    for (const Class& cls : unit.classes) PrintClass(cls);
  }

 private:
  void PrintFatal(const UnitFatal& fatal) {
    out_.Put(".fatal ", fatal.line, ":1,", fatal.line, ":1 ");
    out_.Put(SubopNames(Imm::kFatalOp)[static_cast<size_t>(fatal.op)], " ");
    out_.Quoted(fatal.message);
    out_.Put(";\n");
  }

  void PrintArrays(const Unit& unit) {
    const auto number = [this](const std::vector<Func>& funcs) {
      for (const Func& func : funcs) {
        for (const Instr& instr : func.code) {
          if (instr.info().has(Imm::kArray)) arrays_.GetArrayNumber(instr.array());
          if (instr.info().has(Imm::kCall) && func.call_of(instr).argument_names != kNoArray) {
            arrays_.GetArrayNumber(func.call_of(instr).argument_names);
          }
        }
      }
    };
    number(unit.functions);
    for (const Class& cls : unit.classes) number(cls.methods);
    for (const ArrayId array : arrays_.in_order()) {
      out_.Put(".adata A_", arrays_.GetArrayNumber(array), " = ");
      out_.Literal(Value::Of(pool_.array(array)));
      out_.Put(";\n");
    }
  }

  // `derived` is an attribute that the IR does not store, or empty.
  void PrintAttrs(Attrs attrs, const std::vector<UserAttribute>& user_attributes,
                  const AssemblerAttrs& allowed = {}, absl::string_view derived = {}) {
    if (out_.is_for_hhvm()) {
      attrs = Attrs::FromBits(attrs.bits() & allowed.GetAttrsIn(out_.dialect()).bits());
    } else if (const size_t width = std::bit_width(attrs.bits()); width > kAttrCountIn2024) {
      out_.RecordAddedAfter2024(absl::StrCat("the attribute ", kAttrNames[width - 1]));
    }
    if (attrs == Attrs() && user_attributes.empty() && derived.empty()) return;
    out_.Put("[");
    out_.Flags(attrs.bits(), kAttrNames);
    if (!derived.empty()) out_.Put(attrs != Attrs() ? " " : "", derived);
    for (const UserAttribute& attribute : user_attributes) {
      if (attrs != Attrs() || !derived.empty() || &attribute != user_attributes.data()) {
        out_.Put(" ");
      }
      out_.Quoted(attribute.name);
      out_.Put("(");
      out_.Literal(attribute.arguments);
      out_.Put(")");
    }
    out_.Put("] ");
  }

  void PrintLines(LineRange lines) { out_.Put("(", lines.first, ",", lines.last, ")"); }

  void PrintStringOrNone(StringId text) {
    text == StringId::kNone ? out_.Put("N") : out_.Quoted(text);
  }

  void PrintHint(TypeHint hint, bool has_user_name = true) {
    if (out_.is_2026()) hint.flags.set(HintFlag::kExtendedHint, false);
    if (out_.is_for_hhvm()) {
      hint.flags.set(HintFlag::kUnenforced, false).set(HintFlag::kResolved, false);
    } else if (hint.flags.has(HintFlag::kResolved)) {
      out_.RecordAddedAfter2024("the type flag resolved");
    }
    out_.Put("<");
    if (has_user_name) {
      PrintStringOrNone(hint.user_name);
      out_.Put(" ");
    }
    PrintStringOrNone(hint.name);
    if (hint.flags != HintFlags()) out_.Put(" ");
    out_.Flags(hint.flags.bits(), kHintFlagNames);
    out_.Put(">");
  }

  // `func` is null for a property, and `cls` for a function.
  void PrintType(const TypeHint& hint, const Func* func, const Class* cls) {
    const bool has_constraint = hint.name != StringId::kNone || hint.flags != HintFlags();
    if (!out_.is_2026()) {
      if (!has_constraint && hint.user_name == StringId::kNone) return;
      PrintHint(hint);
      return out_.Put(" ");
    }
    PrintStringOrNone(hint.user_name);
    if (has_constraint) {
      absl::string_view separator = " ";
      for (const TypeHint& constraint : ExpandUpperBounds(pool_, hint, func, cls)) {
        out_.Put(std::exchange(separator, ", "));
        PrintHint(constraint, /*has_user_name=*/false);
      }
    }
    out_.Put(" ");
  }

  void PrintTypeParameters(const std::vector<StringId>& names) {
    // Only reflection shows the names.
    if (names.empty() || out_.dialect() == Dialect::k4165) return;
    out_.RecordAddedAfter2024("the names of type parameters");
    for (const StringId& name : names) {
      out_.Put(&name == names.data() ? " [" : " ");
      out_.Quoted(name);
    }
    out_.Put("]");
  }

  void PrintUpperBounds(const std::vector<UpperBound>& list) {
    if (out_.is_2026()) return;
    for (const UpperBound& entry : list) {
      out_.Put(&entry == list.data() ? "{(" : ", (");
      out_.Name(entry.type_parameter, NameKind::kWord);
      out_.Put(" as");
      for (const TypeHint& bound : entry.bounds) {
        out_.Put(&bound == entry.bounds.data() ? " " : ", ");
        PrintHint(bound);
      }
      out_.Put(")");
    }
    if (!list.empty()) out_.Put("} ");
  }

  void PrintInitializer(const Value& value) {
    out_.Put(" = ");
    value.is_uninit() ? out_.Put("uninit") : out_.Literal(value);
  }

  void RequireTypeStructure(const Value& value) {
    if (!value.is_dict() || value.as_array().empty())
      out_.RecordUnsupportedByHhvm("an empty type structure");
  }

  void PrintModule(const Module& entry) {
    out_.Put(".module ");
    PrintAttrs(entry.attrs, entry.user_attributes, kModuleAttrs);
    out_.Name(entry.name);
    out_.Put(" ");
    PrintLines(entry.lines);
    out_.Put(" {}\n");
  }

  void PrintConstant(const Constant& constant) {
    out_.Put(".const ");
    PrintAttrs(constant.attrs, {});
    out_.Name(constant.name, NameKind::kWord);
    PrintInitializer(constant.value);
    out_.Put(";\n");
  }

  void PrintAlias(const TypeAlias& alias) {
    out_.set_owner(alias.name, StringId::kNone);
    if (alias.is_case_type || !alias.alternatives.empty()) out_.RecordAddedAfter2024("a case type");
    out_.Put(alias.is_case_type ? ".case_type " : ".alias ");
    PrintAttrs(alias.attrs, alias.user_attributes, kAliasAttrs);
    out_.Name(alias.name);
    out_.Put(" = ");
    PrintHint(alias.hint, /*has_user_name=*/false);
    for (const TypeHint& alternative : alias.alternatives) {
      out_.Put(",");
      PrintHint(alternative, /*has_user_name=*/false);
    }
    out_.Put(" ");
    PrintLines(alias.lines);
    out_.Put(" ");
    RequireTypeStructure(alias.structure);
    out_.Literal(alias.structure);
    if (!alias.resolved_structure.is_uninit() && out_.dialect() != Dialect::k4165) {
      out_.RecordAddedAfter2024("a resolved type structure");
      out_.Put(" => ");
      RequireTypeStructure(alias.resolved_structure);
      out_.Literal(alias.resolved_structure);
    }
    out_.Put(";\n");
  }

  void PrintClass(const Class& cls) {
    out_.set_owner(cls.name, StringId::kNone);
    out_.Put("\n.class ");
    PrintUpperBounds(cls.upper_bounds);
    PrintAttrs(cls.attrs, cls.user_attributes, kClassAttrs);
    out_.Name(cls.name);
    out_.Put(" ");
    PrintLines(cls.lines);
    PrintTypeParameters(cls.type_parameters);
    if (cls.parent != StringId::kNone) out_.Names(" extends ", {cls.parent}, "");
    out_.Names(" implements (", cls.interfaces, ")");
    out_.Names(" enum_includes (", cls.included_enums, ")");
    out_.OpenBlock();
    out_.Doc(cls.doc);
    out_.Names("  .use ", cls.traits, ";\n", NameKind::kWord);
    if (cls.enum_type.name != StringId::kNone || cls.enum_type.flags != HintFlags()) {
      out_.StartLine(".enum_ty ");
      PrintHint(cls.enum_type, /*has_user_name=*/false);
      out_.Put(";\n");
    }
    for (const Requirement& requirement : cls.requirements) {
      if (requirement.kind == Requirement::Kind::kThisAs) {
        out_.RecordAddedAfter2024("'require this as'");
      }
      out_.StartLine(".require ", kRequirementNames[static_cast<size_t>(requirement.kind)]);
      out_.Names(" <", {requirement.name}, ">;\n");
    }
    for (const ClassConstant& constant : cls.constants) PrintClassConstant(constant);
    for (const Property& property : cls.properties) PrintProperty(property, cls);
    for (const Func& method : cls.methods) PrintFunc(method, &cls);
    out_.CloseBlock();
  }

  void PrintClassConstant(const ClassConstant& constant) {
    const bool is_context = constant.kind == ClassConstant::Kind::kContext;
    const bool has_attrs = out_.is_2026() && constant.kind == ClassConstant::Kind::kValue;
    out_.StartLine(is_context ? ".ctx " : ".const ");
    if (constant.is_abstract && has_attrs) out_.Put("[abstract] ");
    out_.Name(constant.name, NameKind::kWord);
    if (constant.kind == ClassConstant::Kind::kType) {
      out_.Put(" isType");
      if (constant.value) RequireTypeStructure(*constant.value);
    }
    if (constant.is_abstract && !has_attrs) out_.Put(" isAbstract");
    if (is_context) {
      out_.Names(" ", constant.coeffects, "", NameKind::kWord);
    } else if (constant.value) {
      PrintInitializer(*constant.value);
    }
    out_.Put(";\n");
  }

  void PrintProperty(const Property& property, const Class& cls) {
    out_.StartLine(".property ");
    PrintAttrs(property.attrs, property.user_attributes, kPropertyAttrs);
    if (property.doc != StringId::kNone) {
      out_.LongString(pool_.text(property.doc));
      out_.Put(" ");
    }
    PrintType(property.hint, nullptr, &cls);
    out_.Name(property.name, NameKind::kProperty);
    PrintInitializer(property.initial);
    out_.Put(";\n");
  }

  void PrintFunc(const Func& func, const Class* cls) {
    out_.set_owner(cls != nullptr ? cls->name : StringId::kNone, func.name);
    BodyPrinter body(func, out_, arrays_);
    cls != nullptr ? out_.StartLine(".method ") : out_.Put("\n.function ");
    if (cls != nullptr && !out_.is_2026()) {
      out_.Names("{", func.shadowed_type_parameters, "} ", NameKind::kWord, ", ");
      if (func.shadowed_type_parameters.empty() && !func.upper_bounds.empty()) out_.Put("{} ");
    }
    PrintUpperBounds(func.upper_bounds);
    // HHVM asserts that a meth_caller wrapper is builtin.
    AssemblerAttrs known_attrs = kFuncAttrs;
    known_attrs.in_both.set(Attr::kBuiltin, func.attrs.has(Attr::kIsMethCaller));
    PrintAttrs(func.attrs, func.user_attributes, known_attrs,
               out_.is_2026() && func.is_variadic() ? "variadic_param" : "");
    PrintLines(func.lines);
    PrintTypeParameters(func.type_parameters);
    out_.Put(" ");
    PrintType(func.return_hint, &func, cls);
    out_.Name(func.name);
    out_.Put("(");
    for (LocalId param = 0; param < func.params.size(); ++param) PrintParam(func, cls, param, body);
    out_.Put(")");
    for (size_t flag = 0; flag < std::size(kFuncFlagNames); ++flag) {
      if (func.flags.has(static_cast<FuncFlag>(flag))) out_.Put(" ", kFuncFlagNames[flag]);
    }
    body.Print();
  }

  void PrintParam(const Func& func, const Class* cls, LocalId local, const BodyPrinter& body) {
    const Param& param = func.params[local];
    if (local != 0) out_.Put(", ");
    PrintAttrs({}, param.user_attributes);
    if (param.default_entry == kNoInstr && !IsRequiredParam(pool_, param)) {
      out_.is_2026() ? out_.RecordUnsupportedInOwner(kOptionalParam)
                     : out_.RecordAddedAfter2024(kOptionalParam);
    }
    if (param.is_named) out_.RecordAddedAfter2024("a named parameter");
    out_.Put(param.is_variadic ? "..." : "", param.is_inout ? "inout " : "",
             param.is_readonly ? "readonly " : "", param.is_named ? "named " : "");
    PrintType(param.hint, &func, cls);
    const absl::string_view name = pool_.text(func.local_names[local]);
    if (!IsWordIn4165(name))
      out_.RecordUnsupportedByHhvm(absl::StrCat("the parameter name ", QuoteToken(name)));
    if (param.is_variadic && !param.user_attributes.empty()) {
      out_.RecordUnsupportedByHhvm("a variadic parameter with attributes");
    }
    out_.Local(func, local);
    if (param.default_entry == kNoInstr) return;
    out_.Put(" = L", body.GetLabel(param.default_entry));
    if (!out_.CanWriteLongString(param.default_text)) return;
    out_.Put("(");
    out_.LongString(pool_.text(param.default_text));
    out_.Put(")");
  }

  Writer& out_;
  const Pool& pool_;
  ArrayNumbers arrays_;
};

}  // namespace

void PrintUnit(const Unit& unit, Writer& out) { UnitPrinter(out).Print(unit); }

}  // namespace hhfuzz::text
