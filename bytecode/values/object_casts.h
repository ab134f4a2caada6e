#pragma once

#include "bytecode/values/host.h"
#include "bytecode/values/object.h"

namespace hhfuzz {

// PHP's cast of an object that is no collection to an array: a dict as Host::Properties() returns.
inline Value CastPropertiesToDict(Host& host, const Object& object) {
  if (object.cls().IsA("ArrayIterator")) {
    return host.Throw("InvalidOperationException", "ArrayIterator to array cast");
  }
  return host.Properties(object);
}

}  // namespace hhfuzz
