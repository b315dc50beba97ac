// What only C++ has. All of it holds on a GPU too.
#include "check.h"

#pragma omp begin declare target
struct Counter {
	int n, on_host;
	Counter(int start) : n(start + omp_get_thread_num()), on_host(omp_is_initial_device()) {}
	~Counter() {
		if (!on_host) printf("destroyed on the device: %d\n", n);
	}
};
Counter counter(40), another(0); // the kernel that clang writes skips a lone destructor
#pragma omp end declare target

// This one is destroyed after the runtime has seen the process begin to exit.
struct Late {
	int values[2] = {1, 2};
	bool mapped = false;
	~Late() {
		int *p = values;
		if (!mapped) return;
#pragma omp target
		p[0] += p[1];
#pragma omp target exit data map(from : p[0 : 2])
		printf("unmapped late: %d\n", !PRESENT(p) && p[0] == 3);
	}
} late;

static void constructors() {
	int n = 0, *p = late.values;
#pragma omp target map(from : n)
	n = counter.n += 2;
	CHECK(n == 42 && counter.n == 40);
#pragma omp target enter data map(to : p[0 : 2])
	late.mapped = true;
}

template <class F> static void each(int n, F f) {
#pragma omp target teams distribute parallel for
	for (int i = 0; i < n; i++) f(i);
}

static void lambdas() {
	int a[8] = {}, *p = a, step = 3;
#pragma omp target data map(a, step)
	each(8, [p, &step](int i) { p[i] = i * step; });
	CHECK(a[7] == 21);
}

MAIN(CASE(constructors), CASE(lambdas))
