// The declarations of a listing. Their common parts are in signature_reader.cc, and function bodies
// in body_reader.cc.

#include "bytecode/text/reader.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/dialects/dialect.h"
#include "bytecode/dialects/lowering.h"
#include "bytecode/dialects/old/lowering.h"
#include "bytecode/text/body_reader.h"
#include "bytecode/text/closure_names.h"
#include "bytecode/text/scanner.h"
#include "bytecode/text/signature_reader.h"

namespace hhfuzz::text {
namespace {

class ListingReader {
 public:
  ListingReader(absl::string_view path, absl::string_view text, Syntax syntax, Program& program,
                std::vector<UnitSource>& sources)
      : in_(text, *program.pool),
        pool_(*program.pool),
        path_(pool_.Intern(path)),
        syntax_(syntax),
        program_(program),
        sources_(sources),
        parts_(in_, syntax, scratch_),
        property_bounds_(pool_),
        new_body_(in_, syntax, arrays_, scratch_),
        old_body_(in_, syntax.dialect),
        body_(is_old() ? static_cast<BodySyntax&>(old_body_) : new_body_) {}

  std::optional<ReadError> Read() {
    if (is_old() && !program_.units.empty())
      parts_.Refuse("a further unit", "top-level code of other files");
    StartUnit();
    while (!in_.AtEnd()) {
      if (in_.Peek() != '.') in_.FailExpecting("a directive, such as .function");
      ReadUnitDirective(in_.Token(Chars::kWord));
    }
    if (in_.failed()) return in_.error();
    if (syntax_.has_assembler_declarations) RestoreClosureNames(pool_, unit());
    if (!is_old()) return std::nullopt;
    return old::LowerUnit(syntax_.dialect, old_body_.bodies(), arrays_, pool_, unit(), source());
  }

 private:
  bool is_old() const { return parts_.is_old(); }
  Unit& unit() { return program_.units.back(); }
  UnitSource& source() { return sources_.back(); }

  void StartUnit() {
    program_.units.push_back({.path = path_});
    sources_.push_back({.dialect = syntax_.dialect, .offset = in_.token_offset()});
    arrays_.clear();
  }

  void ReadUnitDirective(absl::string_view directive) {
    if (directive == ".function") {
      return ReadFunc(unit().functions.emplace_back(), source().functions.emplace_back(), false);
    }
    if (directive == ".class") {
      return ReadClass(unit().classes.emplace_back(), source().classes.emplace_back());
    }
    if (directive == ".main" && is_old()) return ReadMain();
    if (directive == ".module") return ReadModule();
    if (directive == ".includes" || directive == ".constant_refs" ||
        directive == ".function_refs" || directive == ".class_refs") {
      return SkipSymbols();
    }
    ReadUnitStatement(directive);
    in_.Expect(';');
  }

  // A directive that ends with a semicolon.
  void ReadUnitStatement(absl::string_view directive) {
    if (directive == ".adata") {
      ReadArrayData();
    } else if (directive == ".filepath") {
      unit().path = in_.QuotedId();
    } else if (directive == ".const" && !is_old()) {
      Constant& constant = unit().constants.emplace_back();
      constant.attrs = parts_.ReadAttrs(nullptr);
      constant.name = ReadDeclaredName(source().declarations);
      constant.value = parts_.ReadInitializer().value_or(Value::Null());
    } else if (directive == ".alias") {
      ReadAlias(unit().aliases.emplace_back());
    } else if (directive == ".case_type" && parts_.is_recent()) {
      ReadAlias(unit().aliases.emplace_back(TypeAlias{.is_case_type = true}));
    } else if (directive == ".class_alias" && parts_.is_recent()) {
      // Only the type checker uses these; HHVM does not load them.
      in_.Name("the alias's name");
      in_.Expect('=');
      in_.Name("a class name");
    } else if (directive == ".module_use") {
      if (unit().module != StringId::kNone) in_.Fail("a unit belongs to one module at most");
      unit().module = in_.QuotedId();
    } else if (directive == ".file_attributes") {
      parts_.ReadAttrs(&unit().user_attributes);
    } else if (directive == ".fatal") {
      const int32_t line = in_.SourceSpan();
      const FatalOp op{in_.Choice(SubopNames(Imm::kFatalOp), "a kind of fatal error")};
      unit().fatal = UnitFatal{op, line, in_.QuotedId()};
    } else if (directive == ".metadata") {
      in_.Name("a key");
      in_.Expect('=');
      in_.AtLongString() ? in_.LongString() : in_.NameText(Chars::kWord, "a value");
    } else if (directive == ".unit" && IsOwnDialect(syntax_.dialect)) {
      StartUnit();
    } else if (directive == ".option" && IsOwnDialect(syntax_.dialect)) {
      const absl::Status status = program_.options.Set(in_.Quoted());
      if (!status.ok()) in_.Fail(status.message());
    } else if (directive == ".hh_file" && is_old()) {
      in_.Count();
    } else if (directive == ".strict" && is_old()) {
      parts_.Refuse(directive, "PHP 7's scalar types");
    } else if (directive == ".main" || directive == ".strict" || directive == ".hh_file") {
      in_.Fail(absl::StrCat(directive, " belongs to a dialect older than 4.165"));
    } else {
      in_.Fail(absl::StrCat("unknown directive ", QuoteToken(directive), " in a unit"));
    }
  }

  // These lists only tell HHVM's compiler what to load.
  void SkipSymbols() {
    in_.Expect('{');
    while (in_.ContinueUntil('}')) in_.NameText(Chars::kAtom, "a symbol or '}'");
  }

  void ReadArrayData() {
    const absl::string_view name = in_.Word("the array's name");
    if (arrays_.contains(name)) in_.Fail(absl::StrCat(QuoteToken(name), " is defined twice"));
    in_.Expect('=');
    arrays_[name] = pool_.InternArray(parts_.ReadArrayLiteral());
  }

  StringId ReadDeclaredName(DeclarationOffsets& offsets) {
    const StringId name = in_.Name("a name");
    offsets.emplace_back(name, in_.token_offset());
    return name;
  }

  void ReadMain() {
    Func& func = unit().functions.emplace_back(Func{.name = pool_.Intern(old::kMainName)});
    body_.Start(func, source().functions.emplace_back(FuncSource{.offset = in_.token_offset()}));
    func.lines = parts_.ReadLines();
    body_.ReadBody();
  }

  void ReadFunc(Func& func, FuncSource& where, bool is_method) {
    const uint32_t offset = in_.token_offset();
    const Scanner::Position start = in_.position();
    while (true) {
      where.offset = offset;
      parts_.ReadFuncHeader(func, where, is_method, body_);
      body_.ReadBody();
      if (in_.failed() || !new_body_.needs_second_pass()) return;
      func = {};
      where = {};
      in_.RewindTo(start);
    }
  }

  void ReadClass(Class& cls, ClassSource& where) {
    where.offset = in_.token_offset();
    parts_.ReadClassGenerics(cls);
    cls.attrs = parts_.ReadAttrs(&cls.user_attributes);
    cls.name = in_.Name("the class's name");
    if (in_.AcceptAdjacent(';')) {
      if (!is_old()) in_.Fail("a class's name may not hold a semicolon");
      cls.name = pool_.Intern(absl::StrCat(pool_.text(cls.name), ";", in_.Token(Chars::kName)));
    }
    cls.lines = parts_.ReadLines();
    parts_.ReadTypeParameterNames(cls.type_parameters);
    if (in_.AcceptWord("extends")) cls.parent = in_.Name("the parent's name");
    if (in_.AcceptWord("implements")) {
      in_.Expect('(');
      parts_.ReadNames(')', cls.interfaces);
    }
    if (in_.AcceptWord("enum_includes")) {
      in_.Expect('(');
      parts_.ReadNames(')', cls.included_enums);
    }
    in_.Expect('{');
    while (in_.ContinueUntil('}')) ReadClassDirective(in_.Word("a directive or '}'"), cls, where);
    if (syntax_.has_assembler_declarations) FinishAssemblerClass(cls);
  }

  void FinishAssemblerClass(Class& cls) {
    // HHVM adds this to a closure that inherits its coeffects, and the disassembler shows it.
    std::erase_if(cls.properties, [&](const Property& property) {
      return pool_.text(property.name) == "86coeffects" && pool_.text(cls.parent) == "Closure";
    });
    // The printer has to omit this attribute.
    for (Func& method : cls.methods) {
      if (pool_.text(method.name) == kReifiedCheckMethod) method.attrs.set(Attr::kBuiltin);
    }
    cls.upper_bounds = property_bounds_.TakeUpperBounds();
    ShadowClassBounds(cls);
  }

  void ReadClassDirective(absl::string_view directive, Class& cls, ClassSource& where) {
    if (directive == ".method") {
      return ReadFunc(cls.methods.emplace_back(), where.methods.emplace_back(), true);
    }
    if (directive == ".use") return ReadTraits(cls);
    if (directive == ".ctx") return ReadContextConstant(cls.constants.emplace_back(), where);
    if (directive == ".property") {
      ReadProperty(cls.properties.emplace_back(), where);
    } else if (directive == ".const") {
      ReadClassConstant(cls.constants.emplace_back(), where);
    } else if (directive == ".enum_ty") {
      cls.enum_type = parts_.ReadConstraint();
    } else if (directive == ".require") {
      cls.requirements.push_back(ReadRequirement());
    } else if (directive == ".doc") {
      cls.doc = pool_.Intern(in_.LongString());
    } else if (directive != ".default_ctor") {
      in_.Fail(absl::StrCat("unknown directive ", QuoteToken(directive), " in a class"));
    }
    in_.Expect(';');
  }

  Requirement ReadRequirement() {
    Requirement requirement{.kind = Requirement::Kind::kThisAs};
    if (parts_.is_recent() && in_.AcceptWord("this")) {
      if (!in_.AcceptWord("as")) in_.FailExpecting("'as'");
    } else {
      requirement.kind = Requirement::Kind{in_.Choice(kRequirementNames, "a kind of requirement")};
    }
    in_.Expect('<');
    requirement.name = in_.Name("a class name");
    in_.Expect('>');
    return requirement;
  }

  void ReadTraits(Class& cls) {
    while (in_.ContinueUntil(';')) {
      if (is_old() && in_.Peek() == '{') parts_.Refuse(".use", "trait aliases and precedence");
      cls.traits.push_back(in_.Name("a name"));
      in_.Accept(',');
    }
  }

  void ReadProperty(Property& property, ClassSource& where) {
    property.attrs = parts_.ReadAttrs(&property.user_attributes);
    if (in_.AtLongString()) property.doc = pool_.Intern(in_.LongString());
    property.hint = parts_.ReadType(property_bounds_);
    property.name = ReadDeclaredName(where.declarations);
    property.initial = parts_.ReadInitializer().value_or(Value::Null());
  }

  void ReadClassConstant(ClassConstant& constant, ClassSource& where) {
    const Attrs attrs = parts_.ReadAttrs(nullptr);
    constant.name = ReadDeclaredName(where.declarations);
    if (in_.AcceptWord("isType")) constant.kind = ClassConstant::Kind::kType;
    constant.is_abstract = in_.AcceptWord("isAbstract") || attrs.has(Attr::kAbstract);
    constant.value = parts_.ReadInitializer();
    if (!constant.value) constant.is_abstract = true;
  }

  void ReadContextConstant(ClassConstant& constant, ClassSource& where) {
    constant.kind = ClassConstant::Kind::kContext;
    constant.name = ReadDeclaredName(where.declarations);
    constant.is_abstract = in_.AcceptWord("isAbstract");
    parts_.ReadNames(';', constant.coeffects);
  }

  void ReadAlias(TypeAlias& alias) {
    alias.attrs = parts_.ReadAttrs(&alias.user_attributes);
    alias.name = ReadDeclaredName(source().declarations);
    in_.Expect('=');
    alias.hint = parts_.ReadConstraint();
    while (parts_.is_recent() && in_.Accept(',')) {
      alias.alternatives.push_back(parts_.ReadConstraint());
    }
    alias.lines = parts_.ReadLines();
    if (!is_old() || in_.AtLongString()) alias.structure = parts_.ReadLiteral();
    if (parts_.is_recent() && in_.AcceptPrefix("=>")) {
      alias.resolved_structure = parts_.ReadLiteral();
    }
  }

  void ReadModule() {
    Module& entry = unit().modules.emplace_back();
    entry.attrs = parts_.ReadAttrs(&entry.user_attributes);
    entry.name = ReadDeclaredName(source().declarations);
    entry.lines = parts_.ReadLines();
    in_.Expect('{');
    // None of these affects a run.
    while (in_.AcceptWord(".doc") || in_.AcceptWord(".exports") || in_.AcceptWord(".imports")) {
      while (!in_.AtEnd() && !in_.Accept(';')) in_.SkipToken();
    }
    in_.Expect('}');
  }

  Scanner in_;
  Pool& pool_;
  StringId path_;
  Syntax syntax_;
  Program& program_;
  std::vector<UnitSource>& sources_;
  Heap scratch_;
  ArrayNames arrays_;
  SignatureReader parts_;
  UpperBoundCollector property_bounds_;
  BodyReader new_body_;
  old::OldBodyReader old_body_;
  BodySyntax& body_;
};

}  // namespace

std::optional<ReadError> ReadUnits(absl::string_view path, absl::string_view text, Syntax syntax,
                                   Program& program, std::vector<UnitSource>& sources) {
  return ListingReader(path, text, syntax, program, sources).Read();
}

}  // namespace hhfuzz::text
