#include "bytecode/analysis/trivial_wrappers.h"

#include "bytecode/ir/program.h"
#include "bytecode/ir/semantics.h"

namespace hhfuzz {

const String* FindWrappedFunctionName(const Pool& pool, const Semantics& semantics,
                                      const Func& func) {
  if (!semantics.trivial_wrappers_are_replaced) return nullptr;
  const UserAttribute* attribute =
      FindUserAttribute(pool, func.user_attributes, "TrivialHHVMBuiltinWrapper");
  if (attribute == nullptr || attribute->arguments.as_array().size() != 1) return nullptr;
  const Value& name = attribute->arguments.as_array().value_at(0);
  return name.is_string() ? &name.as_string() : nullptr;
}

}  // namespace hhfuzz
