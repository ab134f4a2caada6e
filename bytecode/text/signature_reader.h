#pragma once

#include <optional>
#include <vector>

#include "bytecode/ir/program.h"
#include "bytecode/text/body_syntax.h"
#include "bytecode/text/constraints.h"
#include "bytecode/text/scanner.h"
#include "bytecode/text/syntax.h"

namespace hhfuzz::text {

// Reads the parts that declarations have in common: attributes, types, generics and literals.
class SignatureReader {
 public:
  SignatureReader(Scanner& in, Syntax syntax, Heap& scratch)
      : in_(in), pool_(in.pool()), syntax_(syntax), scratch_(scratch), func_bounds_(pool_) {}

  bool is_old() const {
    return syntax_.dialect == Dialect::k2017 || syntax_.dialect == Dialect::k2014;
  }
  // Whether the dialect has the declarations that were added after the "2024" text was released.
  bool is_recent() const {
    return syntax_.dialect == Dialect::k2026 || syntax_.dialect == Dialect::kHhfuzz ||
           syntax_.has_assembler_declarations;
  }
  // Fails because `subject` needs a `feature` of the old dialects.
  void Refuse(absl::string_view subject, absl::string_view feature);

  Value ReadLiteral();
  Value ReadArrayLiteral();
  std::optional<Value> ReadInitializer();
  void ReadNames(char close, std::vector<StringId>& names);
  // With null `user_attributes`, a user attribute is an error.
  Attrs ReadAttrs(std::vector<UserAttribute>* user_attributes);
  LineRange ReadLines();
  // An optional <"name" flags>.
  TypeHint ReadConstraint() { return ReadHint(/*has_user_name=*/false); }
  // The type of a return value, a parameter or a property. Its upper bounds go to `bounds`.
  TypeHint ReadType(UpperBoundCollector& bounds);
  // What hackc prints before a class's attributes.
  void ReadClassGenerics(Class& cls);
  // The optional ["T" "U"] after a line range.
  void ReadTypeParameterNames(std::vector<StringId>& names);
  // From after the directive up to the body's opening brace. Starts `body` with the function.
  void ReadFuncHeader(Func& func, FuncSource& source, bool is_method, BodySyntax& body);

 private:
  UserAttribute ReadUserAttribute();
  bool SkipRedundantAttr();
  StringId ReadStringOrNone() { return in_.Accept('N') ? StringId::kNone : in_.QuotedId(); }
  TypeHint ReadHint(bool has_user_name);
  void ReadFuncGenerics(Func& func, bool is_method);
  void ReadUpperBounds(std::vector<UpperBound>& list);
  void ReadParam(Param& param, BodySyntax& body);

  Scanner& in_;
  Pool& pool_;
  Syntax syntax_;
  Heap& scratch_;
  UpperBoundCollector func_bounds_;
};

}  // namespace hhfuzz::text
