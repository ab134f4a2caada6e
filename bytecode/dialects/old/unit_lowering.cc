// Lowers declarations. In 2024 all of a unit's definitions exist before any code runs, so an old
// unit is accepted only if none of its code could observe a missing definition.

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "bytecode/dialects/old/lowering.h"
#include "bytecode/library/library.h"
#include "bytecode/library/php.h"
#include "bytecode/text/literals.h"

namespace hhfuzz::text::old {
namespace {

constexpr absl::string_view kLateDefinitions = "run-time definitions";

// Whether the instruction might run other code, jump, or look for a definition.
bool EndsPreamble(const Instruction& instr) {
  const Opcode& opcode = *instr.opcode;
  if (instr.is_target || !instr.labels.empty() || !opcode.falls_through()) return true;
  for (const char* prefix : {"FPush", "FCall", "Cls", "Cns", "AGet", "InstanceOf"}) {
    if (absl::StartsWith(opcode.name, prefix)) return true;
  }
  return absl::EndsWith(opcode.name, "Exists");
}

bool UsesGlobals(const Instruction& instr) {
  return instr.opcode->rule == Rule::kGlobal ||
         (instr.member != nullptr && instr.member->base == MemberPath::Base::kGlobal);
}

std::string Unquote(absl::string_view quoted) {
  std::string text;
  absl::CUnescape(quoted.substr(1, quoted.size() - 2), &text);
  return text;
}

class UnitLowering {
 public:
  UnitLowering(Dialect dialect, const Bodies& bodies, const ArrayNames& arrays, Pool& pool,
               Unit& unit, UnitSource& source)
      : facts_{dialect, pool, unit, arrays},
        bodies_(bodies),
        pool_(pool),
        unit_(unit),
        source_(source) {}

  std::optional<ReadError> Run() {
    if (!FindMain()) return ReadError{source_.offset, "the listing needs one .main"};
    ReadPreamble();
    for (size_t c = 0; c < unit_.classes.size(); ++c) PrepareClass(c);
    for (size_t a = 0; a < unit_.aliases.size(); ++a) PrepareAlias(a);
    for (const Func& func : unit_.functions) facts_.functions.insert(Lower(func.name));
    for (const auto& [offset, body] : bodies_) CollectBodyFacts(body);
    for (const std::string& name : instance_methods_) facts_.static_methods.erase(name);
    LowerFuncs(unit_.functions, source_.functions);
    for (size_t c = 0; c < unit_.classes.size(); ++c) {
      LowerFuncs(unit_.classes[c].methods, source_.classes[c].methods);
    }
    MakeClosuresStatic();
    Value year = Array::New(scratch_, Kind::kVec);
    Array::Append(scratch_, year, Value::Int(facts_.dialect == Dialect::k2014 ? 2014 : 2017));
    unit_.user_attributes.push_back({pool_.Intern(kPhpAttribute), pool_.MakeStatic(year)});
    return error_;
  }

 private:
  void Refuse(uint32_t offset, absl::string_view subject, absl::string_view feature) {
    if (!error_) error_ = ReadError{offset, FormatUnsupportedFeature(subject, feature)};
  }
  std::string Lower(StringId name) const { return absl::AsciiStrToLower(pool_.text(name)); }
  bool IsClosure(const Class& cls) const { return Lower(cls.parent) == "closure"; }

  bool FindMain() {
    for (size_t f = 0; f < unit_.functions.size(); ++f) {
      Func& func = unit_.functions[f];
      if (pool_.text(func.name) != kMainName) continue;
      if (std::exchange(main_, &bodies_.at(source_.functions[f].offset)) != nullptr) return false;
      main_has_variables_ = !func.local_names.empty();
      func.attrs.set(Attr::kNoInjection);  // Backtraces omit the frame of this function.
      func.user_attributes.push_back(
          {pool_.Intern("__EntryPoint"), pool_.MakeStatic(Array::New(scratch_, Kind::kVec))});
    }
    return main_ != nullptr;
  }

  void ReadPreamble() {
    for (; preamble_size_ < main_->code.size(); ++preamble_size_) {
      const Instruction& instr = main_->code[preamble_size_];
      if (EndsPreamble(instr)) break;
      const Rule rule = instr.opcode->rule;
      if (rule == Rule::kDefineClass) defined_classes_.insert(instr.operands[0].number);
      if (rule == Rule::kDefineAlias) defined_aliases_.insert(instr.operands[0].number);
      if (rule == Rule::kDefineConstant) DefineConstant(instr);
    }
  }

  // Uninit unless the instruction pushes a scalar.
  Value GetLiteral(const Instruction& instr) {
    const absl::string_view name = instr.opcode->name;
    if (name == "Null") return Value::Null();
    if (name == "True" || name == "False") return Value::Bool(name == "True");
    if (name == "Int") return Value::Int(instr.operands[0].number);
    if (name == "String")
      return Value::Of(pool_.string(pool_.Intern(Unquote(instr.operands[0].text))));
    const std::optional<double> number =
        name == "Double" ? ParseDouble(instr.operands[0].text) : std::nullopt;
    return number ? Value::Double(*number) : Value();
  }

  void DefineConstant(const Instruction& instr) {
    const Value value = preamble_size_ == 0 ? Value() : GetLiteral(main_->code[preamble_size_ - 1]);
    if (value.is_uninit() || !facts_.constants.insert(instr.operands[0].text).second) {
      return Refuse(instr.offset, "DefCns", kLateDefinitions);
    }
    unit_.constants.push_back({pool_.Intern(Unquote(instr.operands[0].text)), {}, value});
  }

  void CollectBodyFacts(const Body& body) {
    for (const Region& region : body.regions) facts_.has_funclets |= region.funclet != kNone;
    for (size_t index = 0; index < body.code.size(); ++index) {
      const Instruction& instr = body.code[index];
      facts_.has_generators |= instr.opcode->name == "CreateCont";
      if (main_has_variables_ && UsesGlobals(instr)) {
        Refuse(instr.offset, instr.opcode->name, "the variables of .main as globals");
      }
      const bool in_preamble = &body == main_ && index < preamble_size_;
      if (instr.opcode->rule == Rule::kDefineConstant && !in_preamble) {
        Refuse(instr.offset, "DefCns", kLateDefinitions);
      }
    }
  }

  // Whether the old VM defined `cls` when it loaded the unit.
  bool IsHoisted(const Class& cls) const {
    if (!cls.interfaces.empty() || !cls.traits.empty() || cls.attrs.has(Attr::kEnum)) return false;
    return cls.parent == StringId::kNone || hoisted_.contains(Lower(cls.parent)) ||
           Library::Get(kSemantics4165).FindClass(pool_.string(cls.parent)) != nullptr;
  }

  void PrepareClass(size_t index) {
    Class& cls = unit_.classes[index];
    ClassSource& source = source_.classes[index];
    if (IsHoisted(cls)) hoisted_.insert(Lower(cls.name));
    if (!facts_.classes.insert(Lower(cls.name)).second ||
        (!IsHoisted(cls) && !defined_classes_.contains(static_cast<int64_t>(index)))) {
      Refuse(source.offset, "the class", kLateDefinitions);
    }
    for (Property& property : cls.properties) DefaultToPublic(property.attrs);
    for (size_t m = cls.methods.size(); m-- > 0;) {
      if (PrepareMethod(cls, cls.methods[m], source.methods[m].offset)) continue;
      cls.methods.erase(cls.methods.begin() + static_cast<ptrdiff_t>(m));
      source.methods.erase(source.methods.begin() + static_cast<ptrdiff_t>(m));
    }
  }

  static void DefaultToPublic(Attrs& attrs) {
    if (!attrs.has_any({Attr::kProtected, Attr::kPrivate})) attrs.set(Attr::kPublic);
  }

  // False for the empty constructor that every class needed.
  bool PrepareMethod(const Class& cls, Func& method, uint32_t offset) {
    static constexpr absl::string_view kMagic[] = {"__get",   "__set",  "__isset",
                                                   "__unset", "__call", "__callstatic"};
    const std::string name = Lower(method.name);
    const std::vector<Instruction>& code = bodies_.at(offset).code;
    if (name == "86ctor" && code.size() == 2 && code[1].opcode->name == "RetC") return false;
    if (name == "__destruct") Refuse(offset, name, "destructors");
    if (name == "86ctor" || name == Lower(cls.name)) Refuse(offset, name, "PHP 4's constructors");
    if (std::ranges::contains(kMagic, name)) {
      Refuse(offset, name, "magic methods");
    }
    if (name == "86pinit" || name == "86sinit" || name == "86cinit") {
      if (name != "86cinit" && !method.params.empty()) {
        Refuse(offset, name, "property initializers that take an array");
      }
      method.attrs.set(Attr::kStatic);
    }
    DefaultToPublic(method.attrs);
    const std::string quoted = absl::StrCat("\"", absl::CEscape(name), "\"");
    facts_.methods.insert(quoted);
    const bool is_static = method.attrs.has(Attr::kStatic) && !IsClosure(cls);
    (is_static ? facts_.static_methods : instance_methods_).insert(quoted);
    if (method.flags.has(FuncFlag::kClosureBody)) DropOwnLocal(cls, method);
    return true;
  }

  static void DropOwnLocal(const Class& closure, Func& body) {
    const size_t own = body.params.size();
    if (own < body.local_names.size()) {
      body.local_names.erase(body.local_names.begin() + static_cast<ptrdiff_t>(own));
    }
    body.local_count =
        std::max(body.local_count, static_cast<uint32_t>(own + closure.properties.size()));
  }

  void PrepareAlias(size_t index) {
    TypeAlias& alias = unit_.aliases[index];
    const uint32_t offset = source_.declarations[index].second;
    if (!defined_aliases_.contains(static_cast<int64_t>(index))) {
      Refuse(offset, "the alias", kLateDefinitions);
    }
    if (Lower(alias.hint.name) == "array" || Lower(alias.hint.name) == "hh\\dict") {
      Refuse(offset, "the alias", "aliases of PHP arrays");
    }
    // Only reflection reads the structure, and old code is given none.
    alias.structure = *ParseLiteral(R"(D:1:{s:4:"kind";i:9;})", pool_, scratch_);
  }

  void LowerFuncs(std::vector<Func>& funcs, std::vector<FuncSource>& sources) {
    const auto modernize = [this](TypeHint& hint) {
      if (Lower(hint.name) == "array") hint.name = pool_.Intern("HH\\dict");
    };
    for (size_t f = 0; f < funcs.size() && !error_; ++f) {
      Func& func = funcs[f];
      error_ = LowerBody(facts_, bodies_.at(sources[f].offset), func, sources[f]);
      modernize(func.return_hint);
      for (Param& param : func.params) {
        modernize(param.hint);
        if (param.hint.name > StringId::kEmpty) param.hint.flags.set(HintFlag::kUnenforced);
      }
    }
  }

  // In 2024 a closure that is created without $this must be marked static. A closure's body follows
  // the code that creates it, so one pass handles nested closures.
  void MakeClosuresStatic() {
    std::set<std::string> without_this;
    const auto collect_facts = [&](const Func& func) {
      for (const Instr& instr : func.code) {
        if (instr.op() == Op::kCreateCl) without_this.insert(Lower(instr.class_name()));
      }
    };
    std::for_each(unit_.functions.begin(), unit_.functions.end(), collect_facts);
    for (Class& cls : unit_.classes) {
      for (Func& method : cls.methods) {
        if (IsClosure(cls) && without_this.contains(Lower(cls.name)))
          method.attrs.set(Attr::kStatic);
        if (method.attrs.has(Attr::kStatic)) collect_facts(method);
      }
    }
  }

  UnitFacts facts_;
  const Bodies& bodies_;
  Pool& pool_;
  Unit& unit_;
  UnitSource& source_;
  Heap scratch_;
  const Body* main_ = nullptr;
  bool main_has_variables_ = false;
  size_t preamble_size_ = 0;  // The instructions of .main before any that needs a definition.
  std::set<int64_t> defined_classes_;
  std::set<int64_t> defined_aliases_;
  std::set<std::string> hoisted_;
  std::set<std::string> instance_methods_;
  std::optional<ReadError> error_;
};

}  // namespace

std::optional<ReadError> LowerUnit(Dialect dialect, const Bodies& bodies, const ArrayNames& arrays,
                                   Pool& pool, Unit& unit, UnitSource& source) {
  return UnitLowering(dialect, bodies, arrays, pool, unit, source).Run();
}

}  // namespace hhfuzz::text::old
