// What the host front end's generated code is made of: each kernel's entry point and signature, and
// the memory behind `extern __shared__`.
#pragma once

#include <kiln/host_abi.h>
#include <kiln/host_work_item.h>

// Its mangled name records the types of a row's kernel.
template <int, typename Kernel>
__attribute__((used)) void kiln_parameters(Kernel*) {}

namespace kiln_host {

// Binds to a reference to any array. Every such array of a group starts at the same address.
struct DynamicLds {
  static void* Memory() {
    alignas(256) static thread_local char memory[kDynamicLdsBytes];
    return memory;
  }
  template <typename Array>
  operator Array&() const {
    return *static_cast<Array*>(Memory());
  }
};

template <unsigned... Values>
struct Indices {};
template <unsigned Count, unsigned... Values>
struct MakeIndices : MakeIndices<Count - 1, Count - 1, Values...> {};
template <unsigned... Values>
struct MakeIndices<0, Values...> : Indices<Values...> {};

template <typename T>
struct Argument {
  explicit Argument(const void* source) { __builtin_memcpy(bytes, source, sizeof(T)); }
  T& Value() { return *reinterpret_cast<T*>(bytes); }
  alignas(T) unsigned char bytes[sizeof(T)];
};

template <typename... Parameters, unsigned... Positions>
void Call(void (*kernel)(Parameters...), void* const* arguments, Indices<Positions...>) {
  (void)arguments;
  kernel(Argument<Parameters>(arguments[Positions]).Value()...);
}

template <typename... Parameters>
void Run(void (*kernel)(Parameters...), WorkItem* item, void* const* arguments) {
  Start(item);
  Call(kernel, arguments, MakeIndices<sizeof...(Parameters)>());
}

// The size of each parameter, then a zero.
template <unsigned Count>
struct Signature {
  unsigned sizes[Count + 1];
};

template <typename... Parameters>
constexpr Signature<sizeof...(Parameters)> SignatureOf(void (*)(Parameters...)) {
  return {{sizeof(Parameters)..., 0}};
}

// A name expression may be a variable's address. The compiler must then keep it, and writable.
template <typename Variable>
void Run(Variable* variable, WorkItem*, void* const*) {
  __asm__ volatile("" : : "r"(variable) : "memory");
}

template <typename Variable>
constexpr Signature<1> SignatureOf(Variable*) {
  return {{kSignatureOfVariable, 0}};
}

}  // namespace kiln_host
