// Much syntax in few bytes. Each paragraph is a seed.

#define JOIN(a, ...) a##__VA_ARGS__
#define TEXT(a) #a
#if defined(JOIN) && (1 << 3) / 2 > 'a' % 7 ? 0 : __has_include("a.h") + 1
const char *JOIN(na, me)() { return TEXT(a + b) "\x41\101\u00e9\n" + __LINE__; }
#elif 0
#undef TEXT
#endif

struct Packet { char kind : 3, : 0; union { short part[2][3]; double whole; }; long last[1]; };
enum Kind { SMALL = 1 << 2, LARGE = sizeof(Packet) / SMALL };
int fill(int n) { Packet p = {.kind = 1}; int a[LARGE] = {[2] = n, 3}; return a[p.kind] + n / -1; }

namespace shop { struct Item { virtual ~Item() {} virtual int price() const = 0; };
struct Cart : Item { int n; Cart(int n) : n(n) {} int price() const override { return n; }
Cart &operator+=(const Cart &c) { n += c.n; return *this; } };
int total() { Item *i = new Cart(2); int p = static_cast<Cart *>(i)->price(); delete i; return p; } }

template <typename T, int N = 2> T most(T (&a)[N]) { T m{}; for (auto &x : a) m = x > m ? x : m; return m; }
int caught(int n) { int a[2] = {n}; try { return [&](int k) { return most(a) + k; }(1); } catch (...) { throw; } }

extern "C" int scanf(const char *, ...), printf(const char *, ...);
int main() { float f; unsigned long n = 0x1fUL; scanf("%f", &f);
again: do { switch (n--) { case 1 ... 3: continue; default: f *= 1e-3f; } } while (n && !(n & 4));
if (({ f > 0; })) goto again; __builtin_memcpy(&n, &f, 4); return printf("%lu\n", n); }
