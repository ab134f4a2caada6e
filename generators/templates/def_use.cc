// Def-use templates: assign a variable a value that the optimizer knows only partly, then
// immediately test or use it. An optimizer rule sees an unusual type only if such a definition
// reaches a use.

#include "generators/templates/def_use.h"

#include "generators/code/code_generator.h"
#include "generators/code/data/ill_typed.h"
#include "generators/code/data/members.h"
#include "generators/code/data/type_tests.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"

namespace hhfuzz::gen {
namespace {

// How a definition limits what the optimizer can infer. Two variables often share one Definition,
// so that their types are similar.
enum class DefinitionKind : uint8_t {
  kTyped,
  kOpaque,
  kOrNull,
  kOrEmpty,
  kOrSimilar,
  kOrOther,
  kOrUnset,
  kComputed
};

struct Definition {
  DefinitionKind kind;
  bool takes_alternative;
};

Definition ChooseDefinition(Builder& b) {
  using enum DefinitionKind;
  DefinitionKind kind =
      b.random.PickOneOf({kTyped, kTyped, kTyped, kTyped, kOpaque, kOrNull, kOrNull, kOrEmpty,
                          kOrEmpty, kOrSimilar, kOrSimilar, kOrSimilar, kOrOther, kComputed});
  if (b.state.ShouldUse(Feature::kUnsetLocals, 18)) kind = kOrUnset;
  return {kind, b.random.DrawChance(50)};
}

// Pushes a new value. For a container, the keys and the elements may each be opaque.
Type PushWithOpaqueEntries(Builder& b, Type expected_type) {
  const bool has_opaque_entries = expected_type.is(kContainer) && b.random.DrawChance(45);
  const ScopedOverride keys(b.opaque_key_percent,
                            has_opaque_entries ? b.random.PickOneOf({0U, 60U, 100U}) : 0);
  const ScopedOverride elements(b.opaque_percent,
                                has_opaque_entries ? b.random.PickOneOf({0U, 0U, 60U, 100U}) : 0);
  const Type type = PushNewValue(b, expected_type);
  if (type.is(kVec | kDict) && b.state.ShouldUse(Feature::kNonCanonicalBytecode, 6)) {
    b.Emit(b.random.DrawChance(70) ? Op::kFalse : Op::kTrue, Op::kArrayMarkLegacy);
  }
  return type;
}

Type PushAlternative(Builder& b, DefinitionKind kind, Type type) {
  if (kind == DefinitionKind::kOrOther)
    return PushNewValue(b, b.random.DrawChance(60) ? kPlainData : kAny);
  if (kind == DefinitionKind::kOrSimilar) {
    const bool shares_root_class =
        type.is(kObject | kClass) && type.detail != 0 && b.random.DrawChance(60);
    if (shares_root_class) return PushNewValue(b, {type.kinds, b.state.classes[type.detail].root});
    return PushWithOpaqueEntries(
        b, b.random.DrawChance(70) ? ChooseRelatedType(b.state, type) : type.kinds);
  }
  if (kind == DefinitionKind::kOrEmpty && type.is(kArray)) {
    return PushNewValue(b, {type.kinds, b.state.shapes.Add({})});
  }
  return PushNewValue(b, kind == DefinitionKind::kOrEmpty && type.is(kScalar)
                             ? Type(type.kinds, 0, kZeroLiteralIndex)
                             : kNull);
}

// Assigns `variable` according to `definition`. `expected_type` must have one kind. Returns the
// type of the primary alternative.
Type EmitDefinition(Builder& b, LocalId variable, Type expected_type, Definition definition) {
  using enum DefinitionKind;
  const ScopedOverride depth_limit(b.remaining_expression_depth, b.random.DrawChance(25) ? 1 : 0);
  Type type;
  // No cast restores the class of a laundered object, so kTyped does not launder objects.
  const bool is_transparent =
      definition.kind == kTyped &&
      (!expected_type.is(kPlainData) || (expected_type.is(kArray) && b.random.DrawChance(50)));
  if (is_transparent || definition.kind == kComputed) {
    b.remaining_expression_depth = is_transparent ? b.remaining_expression_depth : 2;
    type =
        is_transparent ? PushWithOpaqueEntries(b, expected_type) : PushExpression(b, expected_type);
    b.EmitStore(variable, type);
    return type;
  }
  if (definition.kind == kTyped || definition.kind == kOpaque) {
    PushLaundered(b, [&] { type = PushNewValue(b, expected_type); });
    if (definition.kind == kTyped) EmitCastToKind(b, type.kinds);
    b.EmitStore(variable, type);
    return type;
  }
  const Label other = b.CreateLabel();
  const Label end = b.CreateLabel();
  PushOpaqueBool(b, definition.takes_alternative);
  b.EmitJump(Op::kJmpNZ, other);
  type = PushWithOpaqueEntries(b, expected_type);
  if (definition.kind == kOrUnset) b.EmitStore(variable, type);
  b.EmitJump(Op::kJmp, end);
  b.BindLabel(other);
  if (definition.kind == kOrUnset) {
    b.EmitLocal(Op::kUnsetL, variable);
    b.RecordAssignment(variable, kUnset);
    b.BindLabel(end);
    return type;
  }
  const Type alternative = PushAlternative(b, definition.kind, type);
  b.BindLabel(end);
  // Keep the shape of the alternative that executes.
  const Type executed_type = definition.takes_alternative ? alternative : type;
  const Type joined_type =
      b.state.JoinTypes(executed_type, definition.takes_alternative ? type : alternative);
  b.EmitStore(variable, joined_type.is(kArray) && joined_type.kinds == executed_type.kinds
                            ? executed_type
                            : joined_type);
  return type;
}

// Conditionally assigns `variable` another alternative to `type`, so that the optimizer joins a
// type that is already a union.
void EmitConditionalRedefinition(Builder& b, LocalId variable, Type type) {
  using enum DefinitionKind;
  const ScopedOverride depth_limit(b.remaining_expression_depth, 0);
  const Label skip = b.CreateLabel();
  PushOpaqueBool(b, b.random.DrawChance(65));
  b.EmitJump(Op::kJmpNZ, skip);
  const uint32_t selector = b.random.DrawBelow(100);
  b.EmitStore(variable, PushAlternative(b,
                                        selector < 60   ? kOrSimilar
                                        : selector < 80 ? kOrEmpty
                                                        : kOrOther,
                                        type));
  b.BindLabel(skip);
}

// Compares two variables, or one variable with itself.
Condition CompareVariables(Builder& b) {
  const LocalId left = b.FindVariable(kAny);
  const LocalId right = b.FindVariable(kAny, b.random.DrawChance(90) ? GetVariableBit(left) : 0);
  if (right == kNoLocal || !b.GetVariableType(left).may_be(b.GetVariableType(right).kinds))
    return {};
  ReadVariable(b, left);
  ReadVariable(b, right);
  if (b.error_policy != ErrorPolicy::kNoErrors && b.random.DrawChance(15)) {
    b.Emit(b.random.PickOneOf({Op::kLt, Op::kLte, Op::kGt, Op::kGte, Op::kCmp}));
    b.may_throw = true;
    return {.value = kBool | kInt, .variable = right};
  }
  const bool is_strict =
      b.random.DrawChance(b.GetVariableType(left).may_be(kObject | kCollection) ? 35 : 75);
  b.Emit(is_strict ? b.random.PickOneOf({Op::kSame, Op::kSame, Op::kNSame})
                   : b.random.PickOneOf({Op::kEq, Op::kNeq}));
  return {.value = kBool, .variable = right};
}

// The variables that a template defines and uses. `second` may be kNoLocal.
struct UsedVariables {
  LocalId first;
  LocalId second = kNoLocal;
};

// Emits one use of `variables`. If `may_nest` is true, a condition may guard a second use, which
// sees a refined type.
void EmitUse(Builder& b, UsedVariables variables, bool may_nest = true) {
  const bool has_pair = variables.second != kNoLocal;
  const ScopedOverride recency_override(b.recent_variable_percent, 95);
  const ScopedOverride depth_limit(b.remaining_expression_depth, 1);
  b.MarkRecentlyUsed(variables.first);
  b.MarkRecentlyUsed(has_pair ? variables.second : variables.first);
  const Type type = b.GetVariableType(variables.first);
  if (type.may_be(kContainer) && b.random.DrawChance(35)) {
    return EmitStatement(b, b.random.PickOneOf({EmitLvalueMutation, EmitLvalueMutation,
                                                EmitLvalueRead, EmitUntypedMemberAccess}));
  }
  if (type.may_be(kArrayKey | kClass) && b.random.DrawChance(type.may_be(kClass) ? 25 : 6) &&
      EmitUseAsKey(b))
    return;
  // Few generators request these kinds, so operators would otherwise rarely receive them.
  if (type.may_be(kCallable | kOther | kAwaitable | kClass) && b.random.DrawChance(35)) {
    EmitStatement(b, EmitUntypedOperator);
    return EmitStatement(b, EmitUntypedOperator);
  }
  const uint32_t selector = b.random.DrawBelow(100);
  if (selector < 16 && EmitUntypedOperator(b)) return;
  if (selector < 26 && EmitUntypedUpdate(b)) return;
  if (selector < 45) return EmitStatement(b, selector < 30 ? EmitUntypedMemberAccess : nullptr);
  const Label skip = b.CreateLabel();
  Condition condition = has_pair && b.random.DrawChance(55) ? CompareVariables(b) : Condition();
  if (!condition)
    condition =
        selector < (type.may_be(kHasDetail) ? 65 : 50) ? PushTypeTest(b, type) : PushCondition(b);
  EmitBranch(b, condition, b.random.DrawChance(35), skip);
  if (may_nest && b.random.DrawChance(30)) {
    EmitUse(b, variables, false);
  } else {
    EmitVariableDump(b, has_pair ? 2 : 1);
  }
  b.BindLabel(skip);
}

bool EmitDefUseTemplate(Builder& b) {
  const LocalId first = b.ChooseTarget(b.type_pinned_variables);
  if (first == kNoLocal) return false;
  Definition definition = ChooseDefinition(b);
  // In a method, the classes of $this and `static` are only partly known, without laundering.
  const bool is_context = b.scope.cls != 0 && b.random.DrawChance(30);
  if (is_context && b.random.DrawChance(60)) definition.kind = DefinitionKind::kTyped;
  const Type expected_type = is_context
                                 ? Type(b.random.DrawChance(50) ? kObject : kClass, b.scope.cls)
                                 : b.state.ChooseValueKind(kAny);
  const Type type = EmitDefinition(b, first, expected_type, definition);
  if (b.random.DrawChance(type.may_be(kHasDetail) ? 25 : 10))
    EmitConditionalRedefinition(b, first, type);
  const LocalId second = b.random.DrawChance(40)
                             ? b.ChooseTarget(b.type_pinned_variables | GetVariableBit(first))
                             : kNoLocal;
  if (second != kNoLocal) {
    if (b.random.DrawChance(30)) definition = ChooseDefinition(b);
    EmitDefinition(b, second, ChooseSimilarType(b, type), definition);
  }
  const ScopedOverride depth_limit(b.remaining_block_depth, b.remaining_block_depth - 1);
  for (uint32_t count = b.random.PickOneOf({1U, 2U, 2U, 3U}); count > 0; --count) {
    EmitUse(b, {first, second});
  }
  return true;
}

// Pushes a value that is === to `literal` but has another representation: it is built at run time,
// its zeros may have the opposite sign, and its lazy classes may be class pointers or strings.
void PushIdenticalValue(Builder& b, const Value& literal) {
  if (literal.is_array()) {
    const Array& array = literal.as_array();
    PushArrayLiteral(b, Array::New(b.state.scratch_heap, array.kind));
    for (uint32_t position = array.first(); position != array.end();
         position = array.next(position)) {
      if (literal.is_dict()) PushIdenticalValue(b, array.key_at(position));
      PushIdenticalValue(b, array.value_at(position));
      b.Emit(literal.is_dict() ? Op::kAddElemC : Op::kAddNewElemC);
    }
  } else if (literal.is_double() && literal.as_double() == 0 && b.random.DrawChance(60)) {
    PushLiteral(b, Value::Double(-literal.as_double()));
  } else if (literal.is_lazy_class() && b.random.DrawChance(70)) {
    PushLiteral(b, literal);
    b.Emit(b.random.DrawChance(50) ? Op::kClassGetC : Op::kCastString);
  } else if (literal.is_string() && b.random.DrawChance(70)) {
    const absl::string_view text = literal.as_string().view();
    b.EmitString(b.state.pool().Intern(text.substr(0, text.size() / 2)));
    b.EmitString(b.state.pool().Intern(text.substr(text.size() / 2)));
    b.Emit(Op::kConcat);
  } else {
    PushLiteral(b, literal);
  }
}

// Compares an opaque value with an equal literal, and uses it on the equal branch, where an
// optimizer may refine its type to the literal's.
bool EmitEqualityRefinement(Builder& b) {
  const LocalId variable = b.ChooseTarget(b.type_pinned_variables);
  if (variable == kNoLocal) return false;
  const Type type = ChooseLiteralType(b.state, b.random.DrawChance(70) ? kArray : kPlainData);
  const Value literal = MakeLiteral(b.state, type);
  PushLaundered(b, [&] { PushIdenticalValue(b, literal); });
  if (b.random.DrawChance(40)) EmitCastToKind(b, type.kinds);
  b.EmitStore(variable, type);
  const bool literal_first = b.random.DrawChance(30);
  if (!literal_first) b.EmitLocal(Op::kCGetL, variable);
  PushLiteral(b, literal);
  if (literal_first) b.EmitLocal(Op::kCGetL, variable);
  const Op op =
      b.random.PickOneOf({Op::kSame, Op::kSame, Op::kSame, Op::kNSame, Op::kEq, Op::kNeq});
  b.Emit(op);
  const Label skip = b.CreateLabel();
  b.EmitJump(op == Op::kSame || op == Op::kEq ? Op::kJmpZ : Op::kJmpNZ, skip, 5);
  const ScopedOverride depth_limit(b.remaining_block_depth, b.remaining_block_depth - 1);
  const ScopedOverride recency_override(b.recent_variable_percent, 95);
  if (type.is(kArray) && b.random.DrawChance(50)) EmitStatement(b, EmitLvalueRead);
  EmitUse(b, {variable});
  b.BindLabel(skip);
  return true;
}

constexpr ConditionGenerator kDefUseConditions[] = {{CompareVariables, Feature::kComparisons, 8}};
constexpr StatementGenerator kDefUseStatements[] = {
    {EmitDefUseTemplate, Feature::kJoins, 65, kNeedsBlockDepth},
    {EmitEqualityRefinement, Feature::kComparisons, 7, kNeedsBlockDepth},
    {EmitUseOfAnyVariable, Feature::kAlways, 10, kNeedsBlockDepth},
};

}  // namespace

bool EmitUseOfAnyVariable(Builder& b) {
  const LocalId variable = b.FindVariable(kAny);
  if (variable == kNoLocal || b.remaining_block_depth == 0) return false;
  const ScopedOverride depth_limit(b.remaining_block_depth, b.remaining_block_depth - 1);
  EmitUse(b, {variable});
  return true;
}

constinit const CodeGeneratorTable kDefUseTemplates = {{}, kDefUseConditions, kDefUseStatements};

}  // namespace hhfuzz::gen
