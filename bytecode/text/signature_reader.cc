#include "bytecode/text/signature_reader.h"

#include <utility>

#include "bytecode/dialects/old/lowering.h"
#include "bytecode/ir/optional_param.h"
#include "bytecode/text/literals.h"

namespace hhfuzz::text {

void SignatureReader::Refuse(absl::string_view subject, absl::string_view feature) {
  in_.Fail(old::FormatUnsupportedFeature(subject, feature));
}

Value SignatureReader::ReadLiteral() {
  absl::StatusOr<Value> value = ParseLiteral(in_.LongString(), pool_, scratch_,
                                             is_old() ? PhpArrays::kKept : PhpArrays::kAsDicts);
  if (value.ok()) return *std::move(value);
  in_.Fail(value.status().message());
  return Value::Null();
}

Value SignatureReader::ReadArrayLiteral() {
  Value value = ReadLiteral();
  if (value.is_array()) return value;
  in_.Fail("this value must be an array");
  return pool_.MakeStatic(Array::New(scratch_, Kind::kVec));
}

std::optional<Value> SignatureReader::ReadInitializer() {
  if (!in_.Accept('=')) return std::nullopt;
  return in_.AcceptWord("uninit") ? Value() : ReadLiteral();
}

void SignatureReader::ReadNames(char close, std::vector<StringId>& names) {
  while (in_.ContinueUntil(close)) {
    names.push_back(in_.Name("a name"));
    in_.Accept(',');
  }
}

UserAttribute SignatureReader::ReadUserAttribute() {
  const StringId name = in_.QuotedId();
  in_.Expect('(');
  Value arguments = ReadArrayLiteral();
  in_.Expect(')');
  if (arguments.is_vec()) return {name, std::move(arguments)};
  // Hand-written listings still use PHP's arrays here.
  Value values = Array::New(scratch_, Kind::kVec);
  const Array& array = arguments.as_array();
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    Array::Append(scratch_, values, array.value_at(at));
  }
  return {name, pool_.MakeStatic(values)};
}

Attrs SignatureReader::ReadAttrs(std::vector<UserAttribute>* user_attributes) {
  Attrs attrs;
  if (!in_.Accept('[')) return attrs;
  while (in_.ContinueUntil(']')) {
    if (in_.Peek() == '"' && user_attributes != nullptr) {
      user_attributes->push_back(ReadUserAttribute());
    } else if (!SkipRedundantAttr()) {
      attrs.set(Attr{in_.Choice(kAttrNames, "an attribute or ']'")});
    }
  }
  return attrs;
}

// Skips an attribute that has no effect, or that follows from the rest of the declaration.
bool SignatureReader::SkipRedundantAttr() {
  if (syntax_.dialect == Dialect::k4165) return false;
  if (!is_old()) return in_.AcceptWord("variadic_param") || in_.AcceptWord("is_closure_class");
  if (in_.AcceptWord("nontop")) Refuse("nontop", "run-time definitions");
  if (in_.AcceptWord("reference")) Refuse("the function", "PHP references");
  return in_.AcceptWord("mayusevv") || in_.AcceptWord("hot");
}

LineRange SignatureReader::ReadLines() {
  if (!in_.Accept('(')) {
    if (is_old()) return {-1, -1};
    const int32_t line = in_.CurrentLine();
    return {line, line + 1};
  }
  LineRange lines{.first = in_.LineNumber()};
  in_.Expect(',');
  lines.last = in_.LineNumber();
  in_.Expect(')');
  return lines;
}

TypeHint SignatureReader::ReadHint(bool has_user_name) {
  TypeHint hint;
  if (!in_.Accept('<')) return hint;
  if (has_user_name) hint.user_name = ReadStringOrNone();
  hint.name = ReadStringOrNone();
  while (in_.ContinueUntil('>')) {
    if (is_old() && in_.AcceptWord("hh_type")) continue;
    hint.flags.set(HintFlag{in_.Choice(kHintFlagNames, "'>' or a type flag")});
  }
  if (!is_recent()) hint.flags.set(HintFlag::kResolved, false);
  return hint;
}

TypeHint SignatureReader::ReadType(UpperBoundCollector& bounds) {
  if (!syntax_.has_assembler_declarations) return ReadHint(/*has_user_name=*/true);
  StringId user_name = StringId::kNone;
  if (in_.Peek() == '"') {
    user_name = in_.QuotedId();
  } else if (!in_.AcceptWord("N")) {
    in_.FailExpecting("a type, which starts with N or a quoted name");
  }
  std::vector<TypeHint> constraints;
  do {
    constraints.push_back(ReadConstraint());
  } while (in_.Accept(','));
  return bounds.AddType(user_name, std::move(constraints));
}

void SignatureReader::ReadUpperBounds(std::vector<UpperBound>& list) {
  if (!in_.Accept('{')) return;
  while (in_.ContinueUntil('}')) {
    in_.Expect('(');
    UpperBound& entry = list.emplace_back(UpperBound{in_.Name("a type parameter")});
    if (!in_.AcceptWord("as")) in_.FailExpecting("'as'");
    while (in_.Peek() == '<') {
      entry.bounds.push_back(ReadHint(/*has_user_name=*/true));
      in_.Accept(',');
    }
    in_.Expect(')');
    in_.Accept(',');
  }
}

void SignatureReader::ReadClassGenerics(Class& cls) {
  if (syntax_.has_assembler_declarations) return;
  if (is_recent() && in_.Accept('<')) ReadNames('>', cls.type_parameters);
  ReadUpperBounds(cls.upper_bounds);
}

void SignatureReader::ReadFuncGenerics(Func& func, bool is_method) {
  if (syntax_.has_assembler_declarations) return;
  if (is_recent() && in_.AtPair('<', '[')) {
    static constexpr absl::string_view kBools[] = {"false", "true"};
    in_.Expect('<');
    while (in_.ContinueUntil('>')) {
      in_.Expect('[');
      func.type_parameters.push_back(in_.Name("a type parameter"));
      if (in_.Choice(kBools, "whether it shadows the class's") != 0 && is_method) {
        func.shadowed_type_parameters.push_back(func.type_parameters.back());
      }
      in_.Expect(']');
      in_.Accept(',');
    }
  }
  if (is_method && !in_.AtPair('{', '(') && in_.Accept('{')) {
    ReadNames('}', func.shadowed_type_parameters);
  }
  ReadUpperBounds(func.upper_bounds);
}

void SignatureReader::ReadTypeParameterNames(std::vector<StringId>& names) {
  if (!is_recent() || !in_.Accept('[')) return;
  while (in_.ContinueUntil(']')) names.push_back(in_.QuotedId());
}

void SignatureReader::ReadFuncHeader(Func& func, FuncSource& source, bool is_method,
                                     BodySyntax& body) {
  ReadFuncGenerics(func, is_method);
  func.attrs = ReadAttrs(&func.user_attributes);
  func.lines = ReadLines();
  ReadTypeParameterNames(func.type_parameters);
  func.return_hint = ReadType(func_bounds_);
  if (is_old() && in_.Peek() == '&') Refuse("the function", "PHP references");
  func.name = in_.Name("the function's name");
  body.Start(func, source);
  if (in_.Accept('(')) {
    while (in_.ContinueUntil(')')) {
      ReadParam(func.params.emplace_back(), body);
      if (in_.Peek() != ')') in_.Expect(',');
    }
  }
  if (syntax_.has_assembler_declarations) func.upper_bounds = func_bounds_.TakeUpperBounds();
  while (in_.Peek() != '{' && !in_.failed()) {
    if (is_old() && in_.AcceptWord("hasGeneratorBody")) Refuse("the generator", "continuations");
    if (syntax_.has_assembler_declarations && in_.AcceptWord("isReadonlyReturn")) {
      func.attrs.set(Attr::kReadonlyReturn);
    } else {
      func.flags.set(FuncFlag{in_.Choice(kFuncFlagNames, "'{' or a function flag")});
    }
  }
}

void SignatureReader::ReadParam(Param& param, BodySyntax& body) {
  ReadAttrs(&param.user_attributes);
  param.is_variadic = in_.AcceptPrefix("...");
  param.is_inout = in_.AcceptWord("inout");
  param.is_readonly = in_.AcceptWord("readonly");
  if (is_recent()) {
    if (in_.AcceptWord("optional")) {
      param.user_attributes.push_back({pool_.Intern(kOptionalParamAttribute),
                                       pool_.MakeStatic(Array::New(scratch_, Kind::kVec))});
    }
    param.is_named = in_.AcceptWord("named");
    // The function's attribute splat_param tells a splat from other variadic parameters.
    if (in_.AcceptWord("splat")) param.is_variadic = true;
    if (in_.AcceptPrefix("...")) param.is_variadic = true;
  }
  param.hint = ReadType(func_bounds_);
  body.DeclareLocal();
  if (!in_.Accept('=')) return;
  param.default_entry = body.ReadLabel();
  if (!in_.Accept('(')) return;
  // Only hackc before 2026 leaves this text unescaped.
  param.default_text = pool_.Intern(is_recent() ? in_.LongString() : in_.DefaultText());
  in_.Expect(')');
}

}  // namespace hhfuzz::text
