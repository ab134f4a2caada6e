#pragma once

// Chooses classes, and emits class references and instantiations.

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Returns an existing or new class, preferring the hierarchy of `b.scope.cls`.
ClassIndex ChooseClass(Builder& b);
// Returns a non-abstract class that is `cls` or one of its subclasses.
ClassIndex ChooseConcreteSubclass(GeneratorState& state, ClassIndex cls);

// Each pushes an instance of, or a class value for, `cls` or one of its subclasses.
Type PushNewObject(Builder& b, ClassIndex cls);
Type PushClassValue(Builder& b, ClassIndex cls);
// Pushes a class pointer for `cls` or one of its subclasses.
void PushClassPointer(Builder& b, ClassIndex cls);
void PushExactClassPointer(Builder& b, ClassIndex cls);
// Calls the constructor of the new object on top of the stack, an instance of `cls` or a subclass.
void EmitConstructorCall(Builder& b, ClassIndex cls);

// Returns `self`, `static` or `parent` if `b.scope.cls` is `cls` or a subclass, and otherwise
// nullopt.
std::optional<SpecialClsRef> ChooseSpecialClass(Builder& b, ClassIndex cls);

}  // namespace hhfuzz::gen
