// OpenCL C's scalar types, and its vectors of four with their operators.

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
// A plain char has no sign on Arm.
typedef signed char SignedChar;
#define char SignedChar

#define LANEWISE(T, f) Vector<T>(f(a.x), f(a.y), f(a.z), f(a.w))

#define VECTOR_OPERATOR(Result, op)                                        \
  friend Vector<Result> operator op(Vector a, Vector b) {                  \
    return Vector<Result>(a.x op b.x, a.y op b.y, a.z op b.z, a.w op b.w); \
  }

template <class T>
struct alignas(4 * sizeof(T)) Vector {
  T x, y, z, w;

  Vector() = default;
  Vector(T all) : x(all), y(all), z(all), w(all) {}
  Vector(T x, T y, T z, T w) : x(x), y(y), z(z), w(w) {}

  VECTOR_OPERATOR(T, +)
  VECTOR_OPERATOR(T, -)
  VECTOR_OPERATOR(T, *)
  VECTOR_OPERATOR(T, /)
  VECTOR_OPERATOR(int, <)
  VECTOR_OPERATOR(int, >)
  VECTOR_OPERATOR(int, >=)
  friend Vector operator-(Vector a) { return LANEWISE(T, -); }
  void operator+=(Vector other) { *this = *this + other; }
  void operator*=(Vector other) { *this = *this * other; }
};

// CUDA has types of these names, without operators.
#define char4 Vector<char>
#define uchar4 Vector<uchar>
#define short4 Vector<short>
#define int4 Vector<int>
#define uint4 Vector<uint>
#define float4 Vector<float>

#define VECTOR(T, x, y, z, w) T(x, y, z, w)
#define SPLAT(T, x) T(x)
#define CHOOSE chosen

template <class A, class B>
auto chosen(bool condition, A a, B b) {
  return condition ? a : b;
}

template <class A, class B>
auto chosen(int4 is, A first, B second) {
  const decltype(first + second) a = first, b = second;
  return decltype(a + b)(is.x ? a.x : b.x, is.y ? a.y : b.y, is.z ? a.z : b.z, is.w ? a.w : b.w);
}

template <class To, class From>
Vector<To> converted(Vector<From> a) {
  return LANEWISE(To, (To));
}

template <class To, class From>
To reinterpreted(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
Vector<T> vload4(size_t index, const T* from) {
  from += 4 * index;
  return Vector<T>(from[0], from[1], from[2], from[3]);
}

template <class T>
void vstore4(Vector<T> value, size_t index, T* to) {
  to += 4 * index;
  to[0] = value.x, to[1] = value.y, to[2] = value.z, to[3] = value.w;
}
