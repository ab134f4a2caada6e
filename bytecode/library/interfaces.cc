// The methods of the interfaces in system/interfaces.hhas and system/throwables.hhas.

#include <array>

#include "bytecode/library/library.h"

namespace hhfuzz {
namespace {

constexpr auto kSignatures = std::to_array<absl::string_view>({
    "abstract HH\\Iterator::current()",
    "abstract HH\\Iterator::key()",
    "abstract HH\\Iterator::next(): void",
    "abstract HH\\Iterator::rewind(): void",
    "abstract HH\\Iterator::valid(): bool",
    "abstract IteratorAggregate::getIterator(): HH\\Iterator",
    "..4.165 abstract HH\\KeyedIterable::mapWithKey($callback)[ctx $callback]: HH\\KeyedIterable",
    "abstract HH\\KeyedIterable::filterWithKey($callback)[ctx $callback]: HH\\KeyedIterable",
    "abstract HH\\KeyedIterable::keys(): HH\\Iterable",
    "abstract HH\\AsyncIterator::next(): HH\\Awaitable",
    "abstract OuterIterator::getInnerIterator()",
    "abstract RecursiveIterator::getChildren(): ?this",
    "abstract RecursiveIterator::hasChildren(): bool",
    "abstract SeekableIterator::seek($position)",

    "abstract JsonSerializable::jsonSerialize()",
    "abstract Countable::count()[]: int",
    "abstract ArrayAccess::offsetExists($index): bool",
    "abstract ArrayAccess::offsetGet($index)",
    "abstract ArrayAccess::offsetSet($index, $newvalue): void",
    "abstract ArrayAccess::offsetUnset($index): void",
    "abstract Serializable::serialize(): ?string",
    "abstract Serializable::unserialize(string $serialized): void",
    "abstract IDisposable::__dispose(): void",
    "abstract IAsyncDisposable::__disposeAsync(): HH\\Awaitable",
    "abstract HH\\{IMemoizeParam,Rx\\IMemoizeParam}::getInstanceKey(): string",
    "abstract StringishObject::__toString(): string",
    "abstract IZonedStringishObject::__toString()[zoned]: string",
    "abstract ILeakSafeStringishObject::__toString()[leak_safe]: string",
    "abstract IPureStringishObject::__toString()[]: string",

    "abstract Throwable::getMessage(): string",
    "abstract Throwable::getCode()[]: int",
    "abstract Throwable::getFile()[]: string",
    "abstract Throwable::getLine()[]: int",
    "abstract Throwable::getTrace()[]: HH\\Container",
    "abstract Throwable::getTraceAsString()[]: string",
    "abstract Throwable::getPrevious()[]: ?Throwable",
    "abstract Throwable::__toString(): string",
    "abstract IExceptionWithPureGetMessage::getMessage()[]: string",

    "abstract readonly ConstCollection::isEmpty()[]: bool",
    "abstract readonly ConstCollection::count()[]: int",
    "abstract ConstCollection::items()[]: HH\\Iterable",
    "abstract OutputCollection::add($e)[write_props]: this",
    "abstract OutputCollection::addAll($iterable)[write_props]: this",
    "abstract HH\\Collection::clear()[write_props]: this",
    "abstract ConstSetAccess::contains($m)[]: bool",
    "abstract SetAccess::remove($m)[write_props]: this",
    "abstract ConstIndexAccess::at($k)[]",
    "abstract ConstIndexAccess::get($k)[]",
    "abstract readonly ConstIndexAccess::containsKey($k)[]: bool",
    "abstract IndexAccess::set($k, $v)[write_props]: this",
    "abstract IndexAccess::setAll($traversable)[write_props]: this",
    "abstract IndexAccess::removeKey($k)[write_props]: this",
});

constexpr auto kInterfaceRows = [] {
  std::array<NativeDecl, kSignatures.size()> rows{};
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = {kSignatures[i], Effects::kAny};
  return rows;
}();

}  // namespace

absl::Span<const NativeDecl> InterfaceRows() { return kInterfaceRows; }

}  // namespace hhfuzz
